"""`cuplus_choose` on NumPy arrays, and what docs/methods/choose.md says that it gives."""

import ctypes as c
import math
from bisect import bisect_right
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

import numpy as np
from arrays import describe
from elementary import LN2, LOG2E, exp2, expo, mlog
from kinds import integer, permutation
from library import DTYPES, Case, Refused, Rng, lib
from reference import block, f32, f64, fma, halves

METHODS = INDEPENDENT, DISTINCT, SYSTEMATIC, STRATIFIED = range(4)


def described(array, moved_by=0):
    return describe(array, array.ctypes.data + moved_by)


class Options(c.Structure):
    _fields_ = (
        ("method", c.c_int32),
        ("logits", c.c_int32),
        ("temperature", c.c_double),
        ("population", c.c_int64),
        ("first", c.c_int64),
        ("spare", c.c_uint64 * 3),
    )


def as_type(values, type):
    """A bf16 is held as its bits, and here is rounded towards 0."""
    if type == "bf16":
        return (np.asarray(values, "f4").view("u4") >> 16).astype("u2")
    return np.asarray(values, DTYPES[type])


def owner(array):
    while getattr(array, "base", None) is not None:
        array = array.base
    return array


def call(dst, weights, options, rng, device=False, library=lib):
    """Writes `dst`. For the device, all the memory that the views lie in is copied."""
    arrays, failure = [dst, weights], None
    with ExitStack() as stack:
        for i, array in enumerate(arrays):
            if array is not None:
                whole, moved_by = owner(array), 0
                if device and whole.size:
                    _, address = stack.enter_context(library.on_device(whole))
                    moved_by = address - whole.ctypes.data
                arrays[i] = c.byref(described(array, moved_by))
        arguments = *arrays, options and c.byref(options), rng and c.byref(rng)
        try:
            if device:
                library.choose(*arguments, 0)
                library.stream_synchronize(0)
            else:
                library.choose_host(*arguments)
        except Refused as error:
            failure = error
    if failure:
        raise failure
    return dst


@dataclass
class Choice:
    """`weights` is an array or a population. A temperature makes them logits."""

    weights: object
    shape: object
    method: int = INDEPENDENT
    temperature: float = 0
    first: int = 0

    def __repr__(self):
        w = self.weights
        source = w if isinstance(w, int) else f"{w.dtype}{w.shape}"
        return f"{self.shape} of {source}, method {self.method} at {self.temperature}"

    def into(self, dst, rng=None, **how):
        is_equal = isinstance(self.weights, int)
        weights, n = (None, self.weights) if is_equal else (self.weights, 0)
        logits = self.temperature > 0
        options = Options(self.method, logits, self.temperature, n, self.first)
        return call(dst, weights, options, rng or Rng(1), **how)

    def draw(self, rng=None, dtype="i8", **how):
        return self.into(np.full(self.shape, -7, dtype), rng, **how)

    def draw_with_marks(self, **how):
        dst = np.full(self.shape, -7, "i8")
        with suppress(Refused):
            self.into(dst, **how)
        return dst

    def reference(self, rng):
        dst = np.empty(self.shape, "i8")
        *leading, k = dst.shape
        for number, index in enumerate(np.ndindex(*leading)):
            start = rng.at(rng.position + number * k)
            if isinstance(self.weights, int):
                dst[index] = from_population(self.weights, k, self.method, start)
                continue
            x = np.broadcast_to(self.weights, (*leading, self.weights.shape[-1]))[index]
            x = (x.astype("u4") << 16).view("f4") if x.dtype == "u2" else x
            x = x.astype(f64 if x.dtype == f64 else f32)
            if self.method == DISTINCT:
                dst[index] = ranked(x, self.temperature, start)[:k]
            else:
                sums = list(accumulate(integers(x, self.temperature)))
                targets = (u * sums[-1] >> 128 for u in points(k, self.method, start))
                dst[index] = [bisect_right(sums, t) for t in targets]
        return dst + self.first


def integers(x, temperature):
    largest, real = x.max(), x.dtype.type
    if not temperature:
        scale = Fraction(2) ** (50 - (math.frexp(largest)[1] - 1))
        return [round(Fraction(float(w)) * scale) for w in x]
    with np.errstate(over="ignore", under="ignore"):
        limits = np.finfo(real).smallest_subnormal, np.finfo(real).max
        factor = np.clip(real(LOG2E / f64(temperature)), *limits)
        powers = np.maximum((x - largest) * factor, real(-60))
    return [round(float(exp2(y)) * 2**50) for y in powers]


def points(k, method, rng):
    stratum = -(-(2**128) // k)
    for j in range(k):
        position = rng.position + (0 if method == SYSTEMATIC else j)
        x0, x1 = halves(block(rng, 80 + method, position))
        u = x1 << 64 | x0
        yield u if method == INDEPENDENT else j * stratum + (u * (stratum - k) >> 128)


def own_generator(rng):
    words = block(rng, 81, rng.position)
    return Rng(halves(words)[0], 0, words[2])


def ranked(x, temperature, rng):
    own, records = own_generator(rng), []
    for i, value in enumerate(x.astype(f64)):
        if value == (-np.inf if temperature else 0):
            continue
        a, b = (block(own, tag, i // 4)[i % 4] for tag in (84, 85))
        gumbel = mlog(expo(a << 32 | b))
        if temperature:
            score = fma(min(temperature, 2.0**900), gumbel, value)
        elif value < 2.0**-1022:
            score = gumbel - (mlog(value * 2.0**64) + 64 * LN2)
        else:
            score = gumbel - mlog(value)
        records.append((-score, -a, i))
    return [i for _, _, i in sorted(records)]


def from_population(n, k, method, rng):
    if method == INDEPENDENT:
        case = Case("integer", "i64", integer=(0, n - 1))
        return [integer.reference(case, rng.at(rng.position + j)) for j in range(k)]
    if method == DISTINCT:
        case, own = Case("permutation", "i64", integer=(n,)), own_generator(rng)
        return [permutation.reference(case, own.at(j)) for j in range(k)]
    return [u * n >> 128 for u in points(k, method, rng)]
