"""Gamma floats."""

from functools import partial
from itertools import count

import mpmath as mp
import numpy as np
from elementary import (
    LN2,
    LOG2E,
    above_zero,
    assert_error,
    assert_tails,
    derived,
    exp2,
    expo,
    frac,
    full,
    gamma_accepts,
    tail,
)
from library import Case, Rng, assert_same, lib
from reference import (
    M32,
    attempt,
    block,
    f32,
    fma,
    halves,
    normal_f64,
    real,
    share,
    uniform_f32,
    uniform_f64,
)
from scipy import stats

gamma = partial(Case, "gamma")
ARGUMENTS = "real[0], real[1]"
DIGESTS = {
    gamma("f32", (3, 0.7)): "2791f177546937a8e143f2e93d711231",
    gamma("f64", (3, 0.7)): "ca272ef69e31297cef04467e3f8cebcf",
    gamma("f32", (0.5, 2)): "d722409930818060ab0f072adce56963",
    gamma("f64", (0.5, 2)): "2abee3480bf8488f22b9eec03031e865",
}
TYPES = ("f32", "f64")
SHAPES = (1e-4, 0.03, 1 - 2**-24, 1, 400, 1e6)
CASES = [
    *DIGESTS,
    *(gamma(type, (shape, 1)) for type in TYPES for shape in SHAPES),
    gamma("f32", (0.02, 1e25)),
    gamma("f32", (1.5, 1.2e-38)),
    gamma("f32", (1.2e-38, 1)),
    gamma("f32", (1e38, 1)),
    gamma("f64", (1e300, 1e-300)),
]
REFUSED = [
    (gamma("f32", (0, 1)), "shape"),
    (gamma("f64", (-1, 1)), "shape"),
    (gamma("f32", (1e-39, 1)), "shape"),
    (gamma("f64", (np.inf, 1)), "shape"),
    (gamma("f32", (1, -1e-40)), "scale"),
    (gamma("f64", (1, np.nan)), "scale is NaN"),
    (gamma("f32", (1e20, 1e20)), "overflow F32"),
    (gamma("f64", (1, 1e307)), "overflow F64"),
    (gamma("f16", (1, 1)), "type"),
]


def draws_f32(rng, tag, boosted):
    """E, then the candidates."""
    own = share(rng, tag, 64 << boosted)
    w = [own >> 32 * i & M32 for i in range(4)]
    yield tail(w[3], frac(w[2])) * f32(LN2)
    for n in count():
        w = attempt(rng, tag, 2 * n) if n else w
        yield full(w[0], rng, tag, 2 * n + 1), uniform_f32(w[1])


def draws_f64(rng, tag, _boosted):
    i = rng.position % 2
    w = block(rng, tag, rng.position // 2)
    own = [halves(derived(w, k))[i] for k in (1, 2)]
    yield expo(own[1])
    yield normal_f64(w)[i], uniform_f64(own[0])
    for n in count(1):
        test = halves(attempt(rng, tag, 2 * n + 1))[0]
        yield normal_f64(attempt(rng, tag, 2 * n))[0], uniform_f64(test)


def before_boost(shape, scale, rng, tag):
    """The accepted value, and E."""
    rounded, boosted = type(shape), bool(shape < 1)
    draws = (draws_f32 if rounded is f32 else draws_f64)(rng, tag, boosted)
    exponential, d = next(draws), shape + rounded(2 / 3 if boosted else -1 / 3)
    c = 1 / (np.sqrt(d) * 3)
    t = next(z * c for z, u in draws if gamma_accepts(d, z * c, u))
    value = d * scale
    for _ in range(3):
        value = fma(value, t, value)
    return value, exponential


def boost(shape, value, exponential):
    rounded = type(shape)
    with np.errstate(over="ignore"):
        y = exponential * (rounded(LOG2E) * -0.5 / shape)
    h = 0 if y < (-125 if rounded is f32 else -1021) else exp2(y)
    return value * h * h


def reference(case, rng):
    shape, scale = real(case)
    tag = (16 if case.type == "f32" else 18) + bool(shape < 1)
    value, exponential = before_boost(shape, scale, rng, tag)
    return above_zero(boost(shape, value, exponential) if shape < 1 else value)


def law(case):
    """What underflows goes to the least positive value."""
    shape, scale = map(float, real(case))
    if not 1e-10 < shape < 1e10:
        return None
    exact, least = stats.gamma(shape, scale=scale), above_zero(case.dtype.type(0))
    cdf, sf = exact.cdf, exact.sf
    exact.cdf = lambda x: np.where(x < least, 0, cdf(x))
    exact.sf = lambda x: np.where(x < least, 1, sf(x))
    return exact


def test_tails():
    for type, shape in [("f32", 0.5), ("f32", 1), ("f32", 30), ("f64", 0.5)]:
        case = gamma(type, (shape, 1))
        assert_tails(reference, case, law(case))


def test_rejections_follow_the_docs():
    """These shapes take the full test most often, on both sides of its series."""
    for case in [gamma(type, (shape, 1)) for type in TYPES for shape in (0.01, 1, 4)]:
        expected = np.array([reference(case, Rng(1, i)) for i in range(1000)])
        assert_same(lib.device(case, 1000), expected, case)


def test_underflow_gives_the_least_positive_value():
    for type, stated in [("f32", 0.99), ("f64", 0.93)]:
        case = gamma(type, (1e-4, 1))
        values, least = lib.device(case, 1 << 17), above_zero(case.dtype.type(0))
        assert values.min() == least and np.isfinite(values).all()
        assert round((values == least).mean(), 2) == stated


def test_error_of_the_test():
    """Finds the uniform from which on each candidate is accepted, by bisection."""
    for type, digits, stated in [("f32", 23, 6e-6), ("f64", 52, 3e-14)]:
        rounded, errors = gamma(type).dtype.type, []
        for d in map(rounded, [2 / 3, 2.7, 9, 30, 100, 1e4, 1e9]):
            for z in np.linspace(-2.4 if d < 9 else -8, 8, 23):
                t, low = rounded(z / np.sqrt(9 * d)), 0
                for step in 0.5 ** np.arange(1, digits + 1):
                    u = rounded(low + step - 0.5 ** (digits + 1))
                    low += 0 if gamma_accepts(d, t, u) else step
                with mp.workdps(60):
                    x = mp.mpf(float(t))
                    cost = 3 * (x - x**2 / 2 + x**3 / 3 - mp.log1p(x)) * float(d)
                    errors.append(float(low + mp.expm1(-cost)))
        assert_error(type, errors, stated)
