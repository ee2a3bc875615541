"""Multinomial vectors."""

from bisect import bisect_right
from functools import partial, reduce
from itertools import accumulate
from operator import add

import arrays
import numpy as np
import pytest
from kinds import binomial
from library import Case, Refused, Rng
from reference import attempt, f64, halves, uniform_f64
from vectors import Vector


def multinomial(trials, weights, type="i32"):
    return Vector("multinomial", type, weights, (trials,))


DIGESTS = {
    multinomial(100, (1, 2.5, 4)): "f576add23cae9c96e54a973f2dbb29ee",
    multinomial(10**15, (1, 0, 2.5, 4) * 9, "i64"): "ad508af4b84bb15e2a9a3af75c4231b3",
    multinomial(3000, (1, 0.25, 8) * 1400): "cfd1ecb04fb7d54af395ede3768b2208",
}
CASES = [
    *DIGESTS,
    *(multinomial(50, (1,) * length) for length in (1, 2, 16, 17)),
    # On both sides of the most trials that are drawn one by one.
    *(multinomial(trials, (1, 0, 2.5, 4)) for trials in (1, 24, 25)),
    *(multinomial(trials, (1, 3) * 8, "i64") for trials in (120, 121)),
    multinomial(0, (0, 0, 0)),
    multinomial(2**31 - 1, (1e-9, 1, 1e-9)),
    multinomial(2**62, (1e290, 1e272, 1e290), "i64"),
    multinomial(9, (5e-324, 0, 1e-323)),
]
REFUSED = [
    *((multinomial(5, (1, 1, bad)), "weights") for bad in (-1, np.nan, np.inf, 1e291)),
    (multinomial(5, (0, 0, 0)), "all weights"),
    *((multinomial(bad, (1, 1, 1)), "trials") for bad in (-1, 2**31)),
    (multinomial(2**62 + 1, (1, 1, 1), "i64"), "trials"),
]


def one_by_one(weights, trials, rng):
    sums, counts = list(accumulate(map(f64, weights))), [0] * 16
    for t in range(trials):
        u = uniform_f64(halves(attempt(rng, 211, 1 + t // 2))[t % 2])
        counts[bisect_right(sums, u * sums[-1])] += 1
    return counts


def reference(vector, rng):
    length = len(vector.real)
    size = 1 << (length - 1).bit_length()

    def weight(first, count):
        if count <= max(16, size // 256):
            return reduce(add, vector.real[first : first + count], f64(0))
        return weight(first, count // 2) + weight(first + count // 2, count // 2)

    def counts(first, count, trials):
        if count == 1 or trials == 0:
            return [trials] * count
        weights = vector.real[first : first + count]
        is_few = count == min(16, size) and trials <= 8 * (len(weights) - 1)
        if is_few and weight(first, count) >= 2.0**-900:
            return one_by_one(weights, trials, rng.at(rng.position + first))[:count]
        half = count // 2
        left, right = weight(first, half), weight(first + half, half)
        more = partial(attempt, rng.at(rng.position + first + half), 210)
        taken = trials if right else 0
        if left and right:
            taken = binomial.from_block(
                trials, right / (left + right), left / (left + right), more(0), more
            )
        return counts(first, half, trials - taken) + counts(first + half, half, taken)

    return counts(0, size, vector.integer[0])[:length]


def marginal(vector, j):
    p = vector.real[j] and vector.real[j] / sum(vector.real)
    return (
        binomial.law(Case("binomial", vector.type, (p,), vector.integer))
        if 0 < p < 1
        else None
    )


def test_rows_add_up_to_their_trials_and_a_weight_of_0_gets_none():
    tenths = tuple(np.float32([0.1] * 10).tolist())
    for vector in [
        *CASES,
        multinomial(7, (1, 0, 0)),
        multinomial(1000, (0.2, 0.2, 0)),
        multinomial(1000, tenths),
    ]:
        values = vector.fill(20_000 // len(vector.real), on_device=True)
        assert (
            values.sum(1, dtype="i8") == vector.integer[0]
        ).all() and values.min() >= 0
        assert not values[:, np.array(vector.real) == 0].any()


def test_counts_are_correlated_as_their_sum_demands():
    p = np.arange(1, 20) / 190
    exact = 100 * (np.diag(p) - np.outer(p, p))
    found = np.cov(multinomial(100, tuple(p)).fill(1 << 17).T)
    assert (
        abs(
            (found - exact) / np.sqrt(np.outer(exact.diagonal(), exact.diagonal()))
        ).max()
        < 0.016
    )


def test_trials_may_not_vary_along_a_vector_or_be_the_destination():
    dst = np.ones((4, 1), "i4")
    for values, trials, words in [
        (np.zeros((4, 3), "i4"), np.ones(3, "i4"), "last axis of 1"),
        (dst, dst, "must not be the destination"),
    ]:
        with pytest.raises(Refused, match=words):
            arrays.fill(
                values,
                Case("multinomial", "i32", (1,), (trials,)),
                Rng(1),
                on_device=False,
            )
