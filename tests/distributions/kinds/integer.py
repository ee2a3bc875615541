"""Integers between two included bounds."""

from itertools import count
from types import SimpleNamespace

import numpy as np
from library import Case, Rng, assert_same, lib
from reference import attempt, halves, share
from scipy import stats

WHOLE = {"u8": (0, 255), "i32": (-(2**31), 2**31 - 1), "i64": (-(2**63), 2**63 - 1)}
# Of the sizes that take 32 bits, this one rejects most: nearly 1 in 256.
LOSSY = 2**24 + 267366
THREE_QUARTERS = {"i32": (-(2**31), 2**30 - 1), "i64": (-(2**63), 2**62 - 1)}


def integer(type, low, high):
    return Case("integer", type, integer=(low, high))


ARGUMENTS = "integer[0], integer[1]"
DIGESTS = {
    integer("i32", -5, LOSSY - 6): "ca1a47bac79e171c24a0e360514b5524",
    integer("i64", 2**40, 2**40 + LOSSY - 1): "46ef91cfc0d813e7e8b0979f7648be36",
    integer("u8", 0, 99): "85722c982e55ab7c8593a26244628ff8",
    integer("i32", *THREE_QUARTERS["i32"]): "ae4a935cc5cd84a14189dd564cd1559c",
    integer("i64", *THREE_QUARTERS["i64"]): "be154539bead6c7b63a19cafcbeb60a1",
    integer("u8", *WHOLE["u8"]): "b6d2ca9a54b9bef29b3f400f040aed4f",
    integer("i32", *WHOLE["i32"]): "a642c5bb441d1da0001ac7848e8d9896",
    integer("i64", *WHOLE["i64"]): "b554432583d63eeaa59f69c56a5b05ee",
}
CASES = [
    *DIGESTS,
    integer("u8", 1, 255),
    integer("u8", 255, 255),
    integer("i32", 1, 6),
    integer("i32", -(2**31), -(2**31)),
    integer("i32", 1, 2**24),
    # The first size that takes 64 bits, and one that takes 32 beside one that does not.
    integer("i32", 1, 2**32 // 255 + 1),
    integer("i32", 0, 2**31 - 1),
    integer("i32", -1, 2**31 - 1),
    integer("i32", 1 - 2**31, 2**31 - 1),
    integer("i64", -1, 0),
    integer("i64", 0, 2**32 - 1),
    # With AVX-512, doubles make the first product. They would get the second wrong.
    integer("i64", 1, 2**50 - 1),
    integer("i64", 1, 2**53 - 1),
    integer("i64", 0, 10**18),
    integer("i64", -1, 2**63 - 1),
    integer("i64", 1 - 2**63, 2**63 - 1),
    integer("i64", 2**63 - 1, 2**63 - 1),
]
REFUSED = [
    (integer("i32", 2, 1), "low 2 is above high 1"),
    (integer("i64", 2**63 - 1, -(2**63)), "above high"),
    (integer("u8", -1, 5), "low is -1"),
    (integer("u8", 0, 256), "high is 256"),
    (integer("i32", -(2**31) - 1, 0), "low"),
    (integer("i32", 0, 2**31), "high"),
    (integer("f32", 0, 1), "type"),
    (Case("integer", "i32", real=(1, 6)), "real[0]"),
]


def candidates(rng, width):
    tag = 32 if width == 32 else 33
    yield share(rng, tag, width)
    for number in count(1):
        words = attempt(rng, tag, number)
        yield from words[:1] if width == 32 else halves(words)


def reference(case, rng):
    low, high = case.integer
    if case.integer == WHOLE[case.type]:
        tag, width = {"u8": (34, 8), "i32": (0, 32), "i64": (35, 64)}[case.type]
        return (share(rng, tag, width) - low) % 2**width + low
    size = high - low + 1
    width = 32 if size < 2**32 and 2**32 % size < 2**24 else 64
    products = (divmod(x * size, 2**width) for x in candidates(rng, width))
    return low + next(upper for upper, lower in products if lower >= 2**width % size)


def law(case):
    low, high = case.integer
    if high - low < 2**12:
        return stats.randint(low, high + 1) if low < high else None
    # SciPy's own overflows for wide ranges.
    size = float(high - low + 1)
    smooth = stats.uniform(float(low) - 1, size)
    parts = {name: getattr(smooth, name) for name in ("cdf", "sf", "ppf", "isf")}
    moments = {"m": (low + high) / 2, "v": (size**2 - 1) / 12, "s": 0, "k": -1.2}
    return SimpleNamespace(
        **parts, stats=lambda names: np.squeeze([moments[name] for name in names])
    )


def test_rejected_draws_follow_the_docs():
    for type in ("i32", "i64"):
        case = integer(type, 0, LOSSY - 1)
        places = [Rng(1, i) for i in range(8000)]
        assert sum(share(p, 32, 32) * LOSSY % 2**32 < 2**32 % LOSSY for p in places) > 9
        expected = np.array([reference(case, p) for p in places], case.dtype)
        assert_same(lib.device(case, len(places)), expected, case)


def test_three_quarters_of_a_type_are_flat():
    """A remainder would favour the lowest third, and scaling alone each third value."""
    n = 1 << 20
    for type, (low, high) in THREE_QUARTERS.items():
        values = lib.host(integer(type, low, high), n)
        for chosen in values < low + (high - low + 1) // 3, values % 3 == low % 3:
            assert stats.binomtest(int(chosen.sum()), n, 1 / 3).pvalue > 1e-6, type


def test_every_bit_of_a_whole_type_is_fair():
    n = 1 << 16
    for type, bounds in WHOLE.items():
        values = lib.host(integer(type, *bounds), n)
        ones = np.unpackbits(values.view("u1")).reshape(n, -1).sum(axis=0)
        assert abs(ones - n / 2).max() < 5 * np.sqrt(n / 4), type


def test_the_whole_of_i32_is_cuplus_rand_u32():
    with lib.on_device(np.zeros(999, "i4")) as (released, at):
        lib.rand_u32(at, 999, (Rng * 1)(Rng(1)), 0)
    assert_same(lib.host(integer("i32", *WHOLE["i32"]), 999), released, "words")


def test_a_new_range_for_each_value_leaves_them_independent():
    rng, pairs = Rng(3), np.zeros((5, 3))
    cases = integer("u8", 0, 4), integer("i64", 0, 2)
    for _ in range(3000):
        pairs[tuple(lib.host(case, 1, rng)[0] for case in cases)] += 1
    assert stats.chisquare(pairs.ravel()).pvalue > 1e-6
