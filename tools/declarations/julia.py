"""The distributions' constructors for Julia."""

import textwrap

from model import NOTICE, Distribution, Parameter

MANUAL = "bindings/julia/README.md"
PATH = "bindings/julia/src/random/generated.jl"
ELEMENTS = {
    "f16": "Float16",
    "bf16": "BFloat16",
    "f32": "Float32",
    "f64": "Float64",
    "u8": "UInt8",
    "i32": "Int32",
    "i64": "Int64",
}
# The library counts their values from 0, so in Julia the caller says where they start.
INDICES = {"categorical", "permutation"}


def files(distributions: list[Distribution]) -> dict[str, str]:
    types = "".join(library_type(*it) for it in ELEMENTS.items() if it[0] != "bf16")
    kinds = "".join(kind(d) for d in distributions)
    methods = "".join(constructors(d) for d in distributions)
    text = f"""# {NOTICE}

{types}
# The name of each kind, and the places of its parameters among the fields `real` and then `integer`.
const KINDS = Dict{{Int,Tuple{{Symbol,NamedTuple}}}}(
{kinds})
{methods}"""
    return {PATH: text}


def manual_table(distributions: list[Distribution]) -> str:
    rows = ["| `CuPlus.` | Types | Arrays of parameters |", "|---|---|---|"]
    for d in distributions:
        arrays = "yes" * d.takes_arrays + "; a column is one vector" * d.is_vector
        types = ", ".join(f"`{it}`" for it in elements(d))
        rows.append(f"| `{d.name}({signature(d)})` | {types} | {arrays} |")
    return "\n" + "\n".join(rows) + "\n\n"


def wrap(paragraph: str) -> list[str]:
    return textwrap.wrap(paragraph, 100, break_on_hyphens=False)


def elements(d: Distribution) -> list[str]:
    if d.types == ["u8"]:
        return ["Bool", "UInt8"]
    return [name for type, name in ELEMENTS.items() if type in d.types]


def default_type(d: Distribution) -> str | None:
    """None where it follows the parameters."""
    if "f64" not in d.types:
        return "Int" if "i64" in d.types else "Bool"
    return "Float64" if all(p.is_integer for p in d.parameters) else None


def library_type(type: str, name: str) -> str:
    bound = "Union{Bool,UInt8}" if type == "u8" else name
    return f"library_type(::Type{{<:{bound}}}) = C.CUPLUS_TYPE_{type.upper()}\n"


def kind(d: Distribution) -> str:
    places = ", ".join(f"{p.name}={p.place + 1}" for p in d.parameters)
    return f"    C.{d.constant} => (:{d.name}, ({f'; {places}'.strip()})),\n"


def positional(d: Distribution) -> dict[str, str]:
    """The name and the type of each parameter but the keywords."""
    if d.table.get("weights"):
        return {"weights": "Union{AbstractVector,Tuple}"}

    def type(p: Parameter) -> str:
        scalar = "Integer" if p.is_integer else "Real"
        return f"OneOrMany{{{scalar}}}" if d.takes_arrays else scalar

    return {p.name: type(p) for p in d.parameters if not p.is_flag}


def keywords(d: Distribution) -> dict[str, str]:
    """The name of each, and the rest of its declaration."""
    flags = {p.name: "::Bool=true" for p in d.parameters if p.is_flag}
    return flags | ({"first": "=nothing"} if d.name in INDICES else {})


def arguments(before: list[str], after: list[str]) -> str:
    return "; ".join(filter(None, [", ".join(before), ", ".join(after)]))


def signature(d: Distribution) -> str:
    return arguments([*positional(d)], [*keywords(d)])


def docstring(d: Distribution, default: str | None) -> str:
    *others, last = (f"`{it}`" for it in elements(d))
    usage = f"`T` is {', '.join(others)} or {last}, and by default "
    usage += f"`{default}`." if default else "follows the parameters."
    usage += " A parameter may be an array." * d.takes_arrays
    usage += " The table that this prepares serves many draws." * (not d.parameters)
    summary = d.summary.replace("last axis", "first dimension")
    facts = [f"- `{p.name}`: {p.about}" for p in d.parameters if p.about]
    facts += [f"- `{p.name}`: true by default" for p in d.parameters if p.is_flag]
    if d.name in INDICES:
        facts.append("- `first`: added to each value; 1 to index Julia's arrays, or 0")
    parts = [
        [f"    CuPlus.{d.name}([T], {signature(d)}) -> Dist{{T}}"],
        wrap(summary.replace("`", "").replace("*", "×")),
        facts,
        wrap(f"{usage} See [`Dist`](@ref)."),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def constructors(d: Distribution) -> str:
    # Julia 1.10 has no BFloat16 of its own, so it has no name here.
    types = (
        "AbstractFloat" if "bf16" in d.types else f"Union{{{','.join(elements(d))}}}"
    )
    default = default_type(d)
    fields = ["extra=Weights(collect(Float64, weights))"] * (not d.parameters)
    for field, is_integer in (("real", False), ("integer", True)):
        if names := [p.name for p in d.parameters if p.is_integer == is_integer]:
            fields.append(f"{field}=({', '.join(names)}{',' * (len(names) == 1)})")
    fields += ["extra=NO_ARRAYS"] * d.is_vector
    made = f"dist(C.{d.constant}, T, {types}; {', '.join(fields)})"
    if d.name in INDICES:
        made = f"counted_from(first, {made})"
    declared = arguments(
        [f"{name}::{type}" for name, type in positional(d).items()],
        [name + rest for name, rest in keywords(d).items()],
    )
    chosen = default or f"float_type({types}, {', '.join(positional(d))})"
    return f'''
"""
{docstring(d, default)}
"""
@inline function {d.name}(::Type{{T}}, {declared}) where {{T}}
    return {made}
end

@inline function {d.name}({declared})
    return {d.name}({chosen}, {signature(d)})
end
'''
