"""Exponential floats."""

from functools import partial

import numpy as np
from elementary import (
    LN2,
    STEP,
    above_zero,
    assert_error,
    assert_reference_at,
    assert_tails,
    expo,
    fractions,
    further,
    parts,
    tail,
    words,
)
from library import Case, Rng, lib
from reference import M32, attempt, block, f32, fma, real, share
from scipy import stats

exponential = partial(Case, "exponential")
ARGUMENTS = "real[0]"
DIGESTS = {
    exponential("f32", (0.3,)): "339d6eb8bc3cd3e4910197c550794b6e",
    exponential("f64", (0.3,)): "e5e42398479885433b3ee4933a24c53e",
}
STANDARD = [exponential("f32", (1,)), exponential("f64", (1,))]
TINY = [exponential("f32", (1.2e-38,)), exponential("f64", (2.3e-308,))]
CASES = [*DIGESTS, *STANDARD, *TINY, exponential("f32", (5e36,))]
REFUSED = [
    (exponential("f32", (-1e-40,)), "mean"),
    (exponential("f64", (-1,)), "mean"),
    (exponential("f64", (np.nan,)), "mean is NaN"),
    (exponential("f64", (np.inf,)), "mean"),
    (exponential("f32", (6e36,)), "overflow F32"),
    (exponential("f16", (1,)), "type"),
    (exponential("f32", (1, 1)), "real[1]"),
]
# Where `Rng(1)` gives an f32 the words 0 and 2^32 - 1.
ENDS = [0x2905F35C3, 0x3C432F80]


def is_plain(w):
    return (2**18 <= w) & (w < 2**32 - 2**18)


def reference(case, rng):
    return value(*real(case), rng, 8 if case.type == "f32" else 9)


def value(mean, rng, tag):
    if type(mean) is not f32:
        x = share(rng, tag, 64)
        more = 2**31 if is_plain(x >> 32) else attempt(rng, tag, 1)[0]
        return above_zero(expo(x, more) * mean)
    w = share(rng, tag, 32)
    k = 32 - w.bit_length()
    if is_plain(w):
        y = parts(k, fma(f32((w << k) - 2**32), STEP, STEP / 2))
    else:
        y = tail(w, further(rng, tag, 1))
    return above_zero(y * (mean * f32(LN2)))


def law(case):
    mean = float(real(case)[0])
    return stats.expon(0, mean) if mean > 1e-100 else None


def test_tails():
    for case in STANDARD:
        assert_tails(reference, case, law(case))


def test_the_last_words_reach_past_their_step():
    large, small = (lib.host(STANDARD[0], 1, Rng(1, end))[0] for end in ENDS)
    assert [share(Rng(1, end), 8, 32) for end in ENDS] == [0, M32]
    assert large > 32 * LN2 and 0 < small < 2**-32
    assert_reference_at(reference, STANDARD[0], ENDS)
    assert lib.host(TINY[0], 1, Rng(1, ENDS[1]))[0] == 2.0**-149


def test_200_million_floats_are_positive_and_fine_near_0():
    rng, smallest = Rng(1), []
    for _ in range(50):
        values = lib.host(STANDARD[0], 4_000_000, rng)
        assert 0 < values.min() and values.max() < np.inf
        smallest += values[values < 2**-24].tolist()
    # 11.9 are due.
    assert 3 <= len(set(smallest)) == len(smallest) <= 25


def minus_log(u, rest):
    """-ln u, where `rest` is 1 - u."""
    return np.where(u < rest, -np.log(u), -np.log1p(-np.minimum(rest, 0.5)))


def test_error_in_f32():
    w = words(8, 1 << 22)
    fraction = 0.5 ** (33 - np.frexp(w)[1])
    (rare,) = np.nonzero(~is_plain(w))
    fraction[rare] = fractions(8, rare)
    rest = (M32 - w) + np.where(w >> 31, fraction, 1 - fraction)
    exact = minus_log((w + fraction) * STEP, rest * STEP)
    errors = (lib.host(STANDARD[0], len(w)) - exact) / np.spacing(exact.astype("f4"))
    assert_error(STANDARD[0], errors, 3.0)


def test_error_in_f64():
    low, high = words(9, 1 << 22).reshape(-1, 2).T
    more = np.full(len(high), 2**31, "u8")
    (rare,) = np.nonzero(~is_plain(high))
    more[rare] = block(Rng(1), 9 | 1 << 8, rare.astype("u8"))[0]
    part = ((low << 20 | more >> 12).astype("g") + 0.5) * 2.0**-52
    exact = minus_log((high + part) * STEP, (2**32 - high - part) * STEP)
    errors = (lib.host(STANDARD[1], len(high)) - exact) / np.spacing(exact.astype("f8"))
    assert_error(STANDARD[1], errors, 2.9)
