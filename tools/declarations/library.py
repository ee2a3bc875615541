"""Writes what the library is built from: C++ for kernels and CPU loops, and Rust's table."""

import json

from model import FOLDER, NOTICE, ROOT, Distribution, Family, Method, constant, tags

GENERATED = "src/distributions/generated"
KERNELS = ROOT / "src/backend/cuda/kernels"
# These are compiled once for each tuned sampler, and once for each family.
TUNED_KERNELS, GENERAL_KERNELS, VECTOR_KERNELS = "fill.cu", "general.cu", "vectors.cu"


def files(distributions: list[Distribution]) -> dict[str, str]:
    listed = modules(distributions)
    numbers = {name: number for number, (name, *_) in enumerate(listed)}
    columns = "a module, its source in src/backend/cuda/kernels, its NAME and its DISTRIBUTION"
    lines = [f"# {NOTICE}", f"# Each line has {columns}.", *map(" ".join, listed)]
    return {f"{GENERATED}/{d.name}.hpp": glue(d) for d in distributions} | {
        f"{GENERATED}/modules.txt": "\n".join(lines) + "\n",
        f"{GENERATED}/table.rs": table(distributions, numbers),
    }


def modules(distributions: list[Distribution]) -> list[tuple[str, ...]]:
    """What is compiled for the GPU, each into a file of its own."""
    alone = {*(path.name for path in KERNELS.glob("*.cu"))} - {
        TUNED_KERNELS,
        GENERAL_KERNELS,
        VECTOR_KERNELS,
    }
    found: list[tuple[str, ...]] = [(file[:-3], file) for file in sorted(alone)]
    for d in distributions:
        for family in d.families:
            found += [(name, TUNED_KERNELS, name, d.name) for name in family.tuned]
            own = family.name, d.name
            if family.methods:
                found.append((f"{family.name}_general", GENERAL_KERNELS, *own))
            if d.is_vector:
                found.append((f"{family.name}_vectors", VECTOR_KERNELS, *own))
    return found


def glue(d: Distribution) -> str:
    header = f"#include <cuplus/random/{d.name}.h>\n" if d.has_header else ""
    tuned = (
        f'#include "../{d.name}.hpp"\n' if (FOLDER / f"{d.name}.hpp").exists() else ""
    )
    listings = []
    for family in d.families:
        samplers = [f"tuned_{name}" for name in family.tuned]
        samplers += [f"FromMethod<method_{m.name}>" for m in family.general]
        methods = ", ".join(f"method_{m.name}" for m in family.methods)
        general = " ".join(f"X({m.name})" for m in family.general)
        listings.append(f"""\
using methods_{family.name} = List<{methods}>;
using samplers_{family.name} = List<{", ".join(samplers)}>;
#define GENERAL_{family.name}(X) {general}
""")
    families = " ".join(f"X({family.name})" for family in d.families)
    return f"""\
// {NOTICE}
// build.rs compares the declaration's CRC-32 with {d.checksum:08x}.
#include "method.hpp"
{header}#include <cuplus/random/generated/{d.name}.h>

{"".join(map(family_struct, d.families))}{tuned}
{"".join(listings)}#define FAMILIES(X) {families}
"""


def function(family: Family, signature: str, result: str) -> str:
    """A member that has the parameters, which it is given as `given`, under their names."""
    names = [f"{p.name} = given.{p.field}" for p in family.distribution.parameters]
    lines = [
        f"[[maybe_unused]] const auto {name};" for name in [*names, "type = given.type"]
    ]
    body = "".join(f"        {line}\n" for line in [*lines, f"return {result};"])
    return f"    static INLINE {signature}(const Given &given) {{\n{body}    }}\n"


def family_struct(family: Family) -> str:
    d = family.distribution
    integers = sum(p.is_integer for p in d.parameters)
    counts = f"{len(d.parameters) - integers}, {integers}"
    names = ", ".join([*(p.name for p in d.parameters), "type"])
    broken = [f"!({r.holds}) << {n}" for n, r in enumerate(family.rules) if r.parameter]
    members = function(family, "u32 check", f"cuplus_check_{family.name}({names})")
    members += function(family, "u32 broken_constraints", " | ".join(broken) or "0")
    if family.methods:
        holds = " & ".join(f"(u32)(bool)({rule.holds})" for rule in family.rules)
        members += function(family, "bool is_good", holds)
        members += function(
            family, "u32 method", f"cuplus_method_{family.name}({names})"
        )
    types = " | ".join(f"1 << {constant(type)}" for type in family.types)
    return f"""\
struct family_{family.name} : Family<{family.c_real}, {family.c_value}, {counts}> {{
    static constexpr u32 KIND = {d.number}, WIDTH = {family.width}, TYPES = {types};
{members}}};

""" + "".join(method_struct(family, *it) for it in enumerate(family.methods))


def method_struct(family: Family, number: int, method: Method) -> str:
    tables = " | ".join(table.upper() for table in method.tables) or "0"
    values = "Value *out, const P *p, const cuplus_source *s"
    members = function(family, "auto prepare", method.prepare)
    members += f"    template <class P> static INLINE bool first_try({values}) {{ return {method.first_try}(out, p, s); }}\n"
    if method.retry:
        members += f"    template <class P> static INLINE bool retry({values}, u32 n) {{ return {method.retry}(out, p, s, n); }}\n"
    if method.split:
        members += f"    static INLINE void split(cuplus_share *pair, cuplus_block block, const cuplus_tables *t) {{ {method.split}(pair, block, t); }}\n"
    return f"""\
struct method_{method.name} : family_{family.name} {{
    static constexpr u32 NUMBER = {number}, TAG = {method.tag_name}, BITS = {method.bits}, TABLES = {tables};
    static constexpr bool RETRIES = {json.dumps(bool(method.retry))}, SPLITS = {json.dumps(bool(method.split))};
{members}}};

"""


def table(distributions: list[Distribution], modules: dict[str, int]) -> str:
    text, count = f"// {NOTICE}\n\n", 0
    for d in distributions:
        families = ""
        for family in d.families:
            tuned = [(n, f"Kernels::Tuned({modules[n]})") for n in family.tuned]
            general = [
                (m.name, f"Kernels::General({n})")
                for n, m in enumerate(family.general, 1)
            ]
            samplers = []
            for place, (name, kernels) in enumerate(tuned + general):
                samplers.append(
                    name.upper() + ("" if name in family.tuned else "_GENERAL")
                )
                text += f'pub static {samplers[-1]}: Sampler = Sampler {{ name: "{name}", number: {count}, place: {place}, family: &FAMILY_{family.name.upper()}, kernels: {kernels} }};\n'
                count += 1
            text += family_row(family, samplers, modules, count)
            families += f"&FAMILY_{family.name.upper()}, "
            count += 1
        parameters = "".join(
            f'        Parameter {{ name: "{p.name}", is_integer: {json.dumps(p.is_integer)}, index: {p.index} }},\n'
            for p in d.parameters
        )
        text += f"""\
static DISTRIBUTION_{d.name.upper()}: Distribution = Distribution {{
    kind: {d.number},
    title: "{d.title}",
    types: {rust_types(d.types)},
    takes_weights: {json.dumps(d.table.get("weights", False))},
    is_vector: {json.dumps(d.is_vector)},
    parameters: &[
{parameters}    ],
    families: &[{families[:-2]}],
}};

"""
    by_kind = {d.number: f"Some(&DISTRIBUTION_{d.name.upper()})" for d in distributions}
    rows = "".join(f"    {by_kind.get(n)},\n" for n in range(max(by_kind) + 1))
    constants = "".join(
        f"    pub const {name}: u32 = {tag};\n" for name, tag in tags(distributions)
    )
    return f"""\
{text}static BY_KIND: &[Option<&Distribution>] = &[
{rows}];

/// Above the `number` of each sampler and family.
pub const NUMBERS: usize = {count};

/// The last word of Philox's counter, for each of its uses.
#[allow(dead_code, reason = "Rust needs only some")]
pub mod tag {{
{constants}}}
"""


def rust_types(types: list[str]) -> str:
    return f"&[{', '.join(f'ElementType::{type.upper()}' for type in types)}]"


def family_row(
    family: Family, samplers: list[str], modules: dict[str, int], number: int
) -> str:
    rules = ""
    for rule in family.rules:
        parameters = family.distribution.parameters
        about = (
            f"Some({parameters.index(rule.parameter)})" if rule.parameter else "None"
        )
        rules += f"        Rule {{ parameter: {about}, message: {json.dumps(rule.message)} }},\n"
    general, vectors = (
        f"Some({modules[name]})" if name in modules else "None"
        for name in (f"{family.name}_general", f"{family.name}_vectors")
    )
    return f"""\
static FAMILY_{family.name.upper()}: Family = Family {{
    name: "{family.name}",
    number: {number},
    distribution: &DISTRIBUTION_{family.distribution.name.upper()},
    types: {rust_types(family.types)},
    rules: &[
{rules}    ],
    samplers: &[{", ".join(f"&{name}" for name in samplers)}],
    methods: {len(family.methods)},
    module: {general},
    vectors_module: {vectors},
    compiled: compiled!("{family.name}"),
}};
"""
