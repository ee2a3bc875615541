"""Long flat arrays of parameters, for which a GPU has a loop and first tries of their own.

The CPU has neither, so its values are the definition's.
"""

import arrays
import numpy as np
import pytest
from library import DTYPES, ROOT, Case, Rng, assert_same

# Good and bad ones, which the quick tries must leave to the methods.
WILD = {
    False: [np.nan, np.inf, -np.inf, -1, -0.0, 0, 1e-40, 1e-7, 1, 256, 7e4, 1e37],
    True: [-(2**31), -1, 0, 2**24, 2**31 - 1],
}


def rows_of(kind):
    """The benchmark's arrays, in each of the distribution's types."""
    declaration = arrays.declaration(kind)
    bench = next((it for it in declaration["bench"] if "arrays" in it), None)
    if bench is None or declaration.get("vector"):
        return []
    # No array of these ranges fits 8 bits.
    types = [it for it in declaration["types"] if (kind, it) != ("integer", "u8")]
    return [(kind, type, bench["usual"], bench["arrays"][-1]) for type in types]


KINDS = sorted(path.stem for path in (ROOT / "src/distributions").glob("*.toml"))
ROWS = [row for kind in KINDS for row in rows_of(kind)]
# Those with a `Quick` in their .hpp file, and one without.
QUICK = ("bernoulli", "gamma", "geometric", "integer", "poisson", "truncated_normal")
QUICK_ROWS = [row for row in ROWS if row[0] in (*QUICK, "uniform", "laplace")]


def each_of(rows):
    ids = [f"{kind}-{type}" for kind, type, *_ in rows]
    return pytest.mark.parametrize("kind, type, usual, ranges", rows, ids=ids)


def parameter(pick, length, is_integer, is_wide, low, high, scale=None):
    values = pick.uniform(low, high, length)
    if scale:
        values = np.exp(pick.uniform(np.log(low), np.log(high), length))
    values = values.astype(("i" if is_integer else "f") + ("8" if is_wide else "4"))
    wild = pick.integers(length, size=length // 4000)
    values[wild] = pick.choice(WILD[is_integer], len(wild))
    return values


def compare(kind, type, usual, ranges, length):
    pick, given = np.random.default_rng(1), {False: [], True: []}
    for declared, fixed in zip(arrays.declaration(kind)["parameters"], usual):
        is_integer, limits = (
            declared.get("integer", False),
            ranges.get(declared["name"]),
        )
        given[is_integer].append(
            parameter(pick, length, is_integer, type[1:] == "64", *limits)
            if limits
            else fixed
        )
    case = Case(kind, type, tuple(given[False]), tuple(given[True]))
    # The position's high word changes within the fill.
    start, expected = Rng(3, 2**32 - 8 * 4321), np.zeros(length, DTYPES[type])
    marked = arrays.fill(expected, case, start.at(start.position), on_device=False)
    assert marked and 0 < arrays.marks(case, expected).mean() < 0.001

    # The last turn is in place, if a parameter has the size of the elements.
    own = [it for it in (*case.real, *case.integer) if isinstance(it, np.ndarray)]
    in_place = [
        it.view(expected.dtype) for it in own if it.itemsize == expected.itemsize
    ]
    for dst in [np.zeros_like(expected), *in_place[:1]]:
        assert arrays.fill(dst, case, start.at(start.position), on_device=True)
        assert_same(dst, expected, (kind, type))


@each_of(QUICK_ROWS)
def test_a_device_gives_the_hosts_values(kind, type, usual, ranges):
    compare(kind, type, usual, ranges, 600_001)


@each_of(ROWS)
def large_arrays_on_a_device_give_the_hosts_values(kind, type, usual, ranges):
    compare(kind, type, usual, ranges, 2**24 + 1)
