"""Dirichlet vectors."""

from functools import partial

import numpy as np
from elementary import LOG2E, mlog
from fine import times_exp2
from kinds import beta, exponential, gamma
from library import Case
from reference import f32, f64, fma
from vectors import Vector

dirichlet = partial(Vector, "dirichlet")
TYPES = ("f32", "f64")
DIGESTS = {
    dirichlet("f32", (2, 0.5, 7)): "990ea9f1ed855100e00755e705ffb53a",
    dirichlet("f64", (2, 0.5, 7)): "148adb84e18fdc7e6ee2721298c529e0",
    dirichlet("f32", (0.125, 3) * 150): "ea5ec8a6ae4acf715447da33c694a8be",
}
CASES = [
    *DIGESTS,
    *(
        dirichlet(type, reals)
        for type in TYPES
        for reals in [(4,), (1, 1), (0.002,) * 3, (1e5, 1, 30) * 6]
    ),
    # Gammas on both sides of the least that is not kept as a logarithm, in long vectors too.
    dirichlet("f32", (0.01,) * 5),
    dirichlet("f32", (0.004, 1e-5) * 600),
    dirichlet("f64", (0.0004, 1e-6) * 70),
    dirichlet("f32", (1e-30, 1e25, 1e-30)),
    dirichlet("f64", (1e-300, 1e-300, 1e290)),
]
REFUSED = [
    (dirichlet("f32", (1, 1, bad)), "concentration")
    for bad in (0, -1, np.nan, np.inf, 1e-31, 1e26)
] + [(dirichlet("f64", (1, 1, 1e291)), "concentration")]


def element(shape, rng):
    """The gamma, or else its logarithm, which is negative."""
    rounded = type(shape)
    tag = (204 if shape == 1 else 206 if shape < 1 else 208) + (rounded is not f32)
    if shape == 1:
        return exponential.value(shape, rng, tag)
    value, e = gamma.before_boost(shape, rounded(1), rng, tag)
    boosted = gamma.boost(shape, value, e) if shape < 1 else value
    if boosted > 2.0 ** (-120 if rounded is f32 else -1016):
        return boosted
    power = rounded(LOG2E) * -0.5 / shape
    return fma(mlog(value), -rounded(LOG2E), e * (power + power))


def add(*pairs):
    (total, power), *others = [(f64(s), f64(p)) for s, p in pairs if s] or [(0, 0)]
    for s, p in others:
        (low, p), (high, power) = sorted([(total, power), (s, p)], key=lambda it: it[1])
        total = high + (low if p == power else times_exp2(low, p - power))
    return total, power


def sum_of(group):
    if min(group) < 0:
        return add(*((1, g) if g < 0 else (g, 0) for g in group))
    return sum(group[:2]) + sum(group[2:]), 0


def reference(vector, rng):
    rounded, length = vector.case.dtype.type, len(vector.real)
    size = 4 if rounded is f32 else 2
    with np.errstate(under="ignore", over="ignore"):
        gammas = [
            element(rounded(shape), rng.at(rng.position + j))
            for j, shape in enumerate(vector.real)
        ]
        groups = [sum_of(gammas[j : j + size]) for j in range(0, length, size)]
        lanes = min(256, 1 << (len(groups) - 1).bit_length())
        sums = [add(*groups[lane::lanes]) for lane in range(lanes)]
        while len(sums) > 1:
            sums = [add(*sums[i : i + 2]) for i in range(0, len(sums), 2)]
        r, highest = rounded(1 / sums[0][0]), rounded(sums[0][1])
        values = [times_exp2(r, g - highest) if g < 0 else g * r for g in gammas]
    inside = np.nextafter(rounded([0, 1]), rounded(0.5))
    return np.clip(rounded(values), *inside) if length > 1 else [1]


def marginal(vector, j):
    own, rest = vector.real[j], sum(vector.real) - vector.real[j]
    # There are few long vectors, too few for a law that has nearly all its values at 0.
    least = 1e-10 if len(vector.real) < 100 else 0.01
    is_ordinary = rest > 0 and least < min(vector.real) and max(vector.real) < 1e10
    return beta.law(Case("beta", vector.type, (own, rest))) if is_ordinary else None


def test_vectors_add_up_to_1():
    for vector in CASES:
        values = vector.fill(300, on_device=True)
        assert (
            abs(values.sum(1, dtype="f8") - 1).max()
            < 4 * np.finfo(values.dtype).eps * len(vector.real) ** 0.25
        )


def test_tiny_concentrations_keep_their_law():
    values = dirichlet("f64", (0.002,) * 3).fill(1 << 19)
    assert abs((values < 1e-100).mean(0) - 0.42064).max() < 0.003


def test_elements_are_correlated_as_their_sum_demands():
    a = np.array([2, 0.5, 7])
    p = a / a.sum()
    exact = (np.diag(p) - np.outer(p, p)) / (a.sum() + 1)
    assert abs(np.cov(CASES[0].fill(1 << 19).T) / exact - 1).max() < 0.03
