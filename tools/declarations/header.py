"""Writes the C that users compile: each distribution's test and draws, and the tags."""

from model import C_TYPES, NOTICE, Distribution, Family, Method, constant, tags

FOLDER = "include/cuplus/random"


def files(distributions: list[Distribution]) -> dict[str, str]:
    defines = [
        f"#define CUPLUS_TAG_{name} {tag}\n" for name, tag in tags(distributions)
    ]
    includes = [
        f"#include <cuplus/random/{d.name}.h>\n"
        for d in distributions
        if d.has_header and not d.is_vector
    ]
    texts = {"tags": "".join(defines), "distributions": "".join(includes)}
    for d in distributions:
        parts = [part for family in d.families for part in functions(family)]
        texts[d.name] = "\n".join(["#include <cuplus/random/method.h>\n", *parts])
    return {f"{FOLDER}/generated/{n}.h": guarded(n, text) for n, text in texts.items()}


def guarded(name: str, text: str) -> str:
    guard = f"CUPLUS_RANDOM_GENERATED_{name.upper()}_H"
    return f"/* {NOTICE} */\n#ifndef {guard}\n#define {guard}\n\n{text}\n#endif\n"


def element(type: str) -> str:
    return C_TYPES.get(type, f"cuplus_{type}")


def declared(family: Family, type: str | None = None) -> list[str]:
    """The parameters in C: those of a draw of `type`, or else those of its family."""
    found = []
    for p in family.distribution.parameters:
        integer = element(type) if type and p.constraint == "element" else "cuplus_i64"
        found.append(f"{integer if p.is_integer else family.c_real} {p.name}")
    return found if type else [*found, "cuplus_element type"]


def arguments(family: Family, type: str = "type") -> str:
    return ", ".join([*(p.name for p in family.distribution.parameters), type])


def functions(family: Family) -> list[str]:
    signature = ", ".join(declared(family))
    names = [p.name for p in family.distribution.parameters] + ["type"]
    unused = f"    {', '.join(f'(void){name}' for name in names)};\n"
    tests = "".join(
        f"    if (!({rule.holds})) return {number};\n"
        for number, rule in enumerate(family.rules, 1)
    )
    check = f"""\
/* 0 if the parameters are good, and otherwise the number of the first rule that they break. */
CUPLUS_INLINE cuplus_u32 cuplus_check_{family.name}({signature}) {{
{unused}{tests}    return 0;
}}
"""
    if not family.methods:
        return [check]
    choices = "".join(
        f"    if ({method.when}) return {number};\n"
        for number, method in enumerate(family.methods[:-1])
    )
    choice = f"""\
/* The number of the method that good parameters are drawn by. */
CUPLUS_INLINE cuplus_u32 cuplus_method_{family.name}({signature}) {{
{unused}{choices}    return {len(family.methods) - 1};
}}
"""
    if family.distribution.is_vector:
        return [check, choice]
    draws = [draw for type in family.types for draw in draws_of(family, type)]
    return [check, choice, next_values(family), *draws]


def next_values(family: Family) -> str:
    is_lenient = family.distribution.table.get("draws_take_anything")
    mark = "-1" if family.key == "int" else f"cuplus_mark_{family.key}()"
    marks = f"""\
    if (cuplus_check_{family.name}({arguments(family)})) {{
        for (cuplus_u32 i = 0; i < count; i++) out[i] = {mark};
        return;
    }}
"""
    cases = "".join(case(family, *numbered) for numbered in enumerate(family.methods))
    return f"""\
/* The `count` values from the generator's position on, which is left as it is. */
CUPLUS_ALWAYS_INLINE void cuplus_values_{family.name}(
    {family.c_value} *out, cuplus_u32 count, const cuplus_rng *rng, {", ".join(declared(family))}) {{
    const cuplus_tables tables = cuplus_tables_in_place();
    cuplus_share shares[CUPLUS_WIDEST];
{"" if is_lenient else marks}\
    switch (cuplus_method_{family.name}({arguments(family)})) {{
{cases}    }}
}}
"""


def case(family: Family, number: int, method: Method) -> str:
    tag = method.tag_name
    shares = f"cuplus_next_shares(shares, count, rng, {tag}, {method.bits})"
    if method.split:
        shares = (
            f"CUPLUS_NEXT_PAIRS(shares, count, rng, {tag}, {method.split}, &tables)"
        )
    return f"""\
    {f"case {number}" if method.when else "default"}:
        {shares};
        CUPLUS_SAMPLE({family.c_value}, out, count, shares, rng, {tag}, &tables, {method.prepare},
                      {method.first_try}, {method.retry or "CUPLUS_NO_RETRY"});
        break;
"""


def draws_of(family: Family, type: str) -> list[str]:
    name, c_type = f"cuplus_draw_{family.distribution.name}_{type}", element(type)
    signature = ", ".join(["cuplus_rng *rng", *declared(family, type)])

    def values(count: int) -> str:
        call = f"cuplus_values_{family.name}(values, {count}, rng, {arguments(family, constant(type))})"
        if family.distribution.table.get("uses_floats", True):
            call = f"CUPLUS_IN_DEFAULT_MODE(values, {call})"
        return f"    {family.c_value} values[{count}];\n    {call};\n    rng->position += {count};\n"

    start = f"CUPLUS_ALWAYS_INLINE {c_type} {name}({signature}) {{\n"
    if type in ("f16", "bf16"):
        rounding = (
            f"CUPLUS_IN_DEFAULT_MODE(half, half.bits = cuplus_f32_to_{type}(values[0]))"
        )
        return [
            f"{start}    {c_type} half;\n{values(1)}    {rounding};\n    return half;\n}}\n"
        ]
    width = 2 if type == "f64" else max(4, family.width)
    return [
        f"{start}{values(1)}    return ({c_type})values[0];\n}}\n",
        f"""\
CUPLUS_ALWAYS_INLINE void {name}x{width}({c_type} out[{width}], {signature}) {{
{values(width)}    CUPLUS_UNROLL
    for (int i = 0; i < {width}; i++) out[i] = ({c_type})values[i];
}}
""",
    ]
