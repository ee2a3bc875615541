"""`cuplus_choose` gives the documented indices, wherever and in whatever batch it runs."""

import ctypes as c
import hashlib
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from choosing import (
    DISTINCT,
    INDEPENDENT,
    METHODS,
    STRATIFIED,
    SYSTEMATIC,
    Choice,
    as_type,
    points,
)
from library import Case, Rng, assert_same, lib, on_gpu, with_simd

FLOATS = ["f16", "bf16", "f32", "f64"]


def start():
    """Its blocks soon pass a multiple of 2^32."""
    return Rng(0x0123456789ABCDEF, 2**40 - 5, 7)


def elements(shape, type="f32", temperature=0, seed=0, usable=2):
    """Uneven weights or logits. After the first `usable`, a tenth are never chosen.

    They come from the library's own normals, so that no digest depends on NumPy.
    """
    normal = Case("normal", "f32", (0, 2))
    x = lib.host(normal, int(np.prod(shape)), Rng(seed)).reshape(shape).astype("f8")
    is_dropped = (x > 2.5) & (np.arange(x.shape[-1]) >= usable)
    kept = x * 1.1 if temperature else x * x / 3 + 1 / 64
    return as_type(np.where(is_dropped, -np.inf if temperature else 0, kept), type)


def choice(rows, n, k, method, type="f32", temperature=0):
    weights = elements((rows, n), type, temperature, n, k if method == DISTINCT else 1)
    return Choice(weights, (rows, k), method, temperature)


def assert_documented(choice):
    expected = choice.reference(start())
    for device in (False, True):
        assert_same(choice.draw(start(), device=device), expected, f"{choice} {device}")


def assert_device_is_host(choice, dtype="i8"):
    on_host, on_device = start(), start()
    expected = choice.draw(on_host, dtype)
    assert_same(choice.draw(on_device, dtype, device=True), expected, choice)
    assert on_host.position == on_device.position == start().position + expected.size


@pytest.mark.parametrize("method", METHODS)
def test_the_indices_are_those_of_the_docs(method):
    for type, temperature in product(FLOATS, (0, 0.7)):
        for rows, n, k in [(3, 1, 1), (9, 2, 2), (5, 37, 11), (1, 300, 170)]:
            assert_documented(choice(rows, n, k, method, type, temperature))
    # The total of this row passes 2^64.
    assert_documented(Choice(np.full(9000, 1.9, "f4"), 200, method))
    for n, k in [(1, 1), (52, 52), (65, 9), (10**9, 70), (2**62, 5), (2**62 - 3, 1)]:
        assert_documented(Choice(n, (2, k), method))


@pytest.mark.parametrize("method", [INDEPENDENT, DISTINCT])
def test_the_ends_of_each_type_are_as_documented(method):
    for dtype in ("f2", "f4", "f8"):
        least, most = np.finfo(dtype).smallest_subnormal, np.finfo(dtype).max
        weights = [[least, 3 * least, -0.0, 2 * least], [most, most / 3, least, most]]
        assert_documented(Choice(np.array(weights, dtype), (20, 2, 3), method))
        logits = np.array([[most, -most, most, 0], [least, -least, -0.0, 0]], dtype)
        for temperature in (5e-324, 1e-300, 1e-30, 1, 1e30, 1e308):
            assert_documented(Choice(logits, (4, 2, 3), method, temperature))


@pytest.mark.parametrize("method", [INDEPENDENT, SYSTEMATIC, STRATIFIED])
def test_a_point_on_the_edge_of_a_weight_falls_as_documented(method):
    total = 2**51 - 12345
    for k, step in product((2, 400, 1100), (1, 20)):
        # These weights are their own integers. Each point in the first part hits a weight of 1.
        targets = [u * total >> 128 for u in points(k, method, start())]
        edges = sorted(
            t + more for t in targets if t < 2**50 - 2**20 for more in (0, 1)
        )
        weights = np.zeros((len(edges) + 1) * step)
        weights[::step] = np.diff([0, *edges, total])
        it = Choice(weights, k, method)
        assert (weights[it.draw(start())] == 1).sum() == len(edges) // 2
        assert_documented(it)
        # Here each misses its weight of 1 by the least amount.
        weights[0] += 1
        weights[-step] -= 1
        assert not (weights[it.draw(start())] == 1).any()
        assert_documented(it)


@pytest.mark.parametrize("method", METHODS)
def test_first_is_added_to_each_index(method):
    choices = [choice(2, n, k, method) for n, k in [(5, 1), (37, 11), (5000, 1400)]]
    choices += [choice(2, 37, 11, method, "f64"), Choice(1, 1, method)]
    choices += [Choice(n, (2, 52), method) for n in (52, 10**9)]
    for it, dtype, device in product(choices, ("i4", "i8"), (False, True)):
        n = it.weights if isinstance(it.weights, int) else it.weights.shape[-1]
        # With the second, the last index is the largest of its type.
        for first in (1, np.iinfo(dtype).max - (n - 1)):
            indices = replace(it, first=first).draw(start(), dtype, device=device)
            assert_same(indices, it.draw(start(), dtype) + first, f"{it} from {first}")


def digest(method, **how):
    choices = [Choice(n, (3, 1000), method) for n in (1000, 10**9, 10**18)]
    for type, temperature in product(FLOATS, (0, 0.7)):
        for rows, n, k in [(500, 10, 2), (2, 20_000, 3000)]:
            choices.append(choice(rows, n, k, method, type, temperature))
    indices = b"".join(it.draw(start(), **how).tobytes() for it in choices)
    return hashlib.sha256(indices).hexdigest()[:32]


DIGESTS = {
    INDEPENDENT: "36c0153c188f797fe00b8a7e034ed8aa",
    DISTINCT: "0adc3abeda8115ac7ba145610467ef47",
    SYSTEMATIC: "57a99735922a89c08c47ba4d5ad09247",
    STRATIFIED: "955e80a2d9128bacdb0b444ed7726eca",
}


@pytest.mark.parametrize("simd", ["portable", "avx2", "avx512", "neon"])
def test_each_instruction_set_gives_the_pinned_digests(simd):
    if not (library := with_simd(simd)):
        pytest.skip(f"this processor has no {simd}")
    assert {method: digest(method, library=library) for method in METHODS} == DIGESTS


def large_the_device_gives_the_pinned_digests():
    assert {method: digest(method, device=True) for method in METHODS} == DIGESTS


# Rows, n and k on both sides of each switch in src/backend/cuda/choose/.
SEARCHES = [
    # Each size of team, for one index a row and for more.
    *((3, n + more, k) for n in 16 << np.arange(9) for more in (0, 1) for k in (1, 3)),
    (300, 3, 1),
    # A search by the block that scans, and by others.
    (2, 5000, 256),
    (2, 5000, 257),
    # A guide, for one tile and for several.
    (2, 256, 40),
    (2, 257, 33),
    (2, 257, 34),
    (2, 9000, 1126),
    # A search in shared memory, by one block a tile and by more.
    *((2, n, k) for n, k in [(5, 1023), (5, 1024), (4096, 8193), (9000, 1124)]),
]
RANKINGS = [
    # A sort of several rows a block, of one, and of several runs.
    *((40, n, k) for n, k in [(2, 2), (17, 3), (256, 4)]),
    *((2, n, k) for n, k in [(257, 65), (2048, 2000), (2049, 600), (6200, 3000)]),
    # A selection from one span, from several, and after a sample.
    *((2, n, k) for n, k in [(257, 64), (4096, 1024), (4097, 5), (9000, 100)]),
    (1, 33_000, 32),
    (1, 33_000, 33),
]
LARGE_SEARCHES = [
    *((rows, n, 1) for rows, n in [(2**20, 16), (70_000, 1000), (512, 131_072)]),
    (9, 50_257, 7),
    (1, 256 * 4096, 100),
    (1, 256 * 4096 + 1, 100),
    (1, 2**21 + 4097, 2**20 + 3),
    (1, 2**23, 2**23),
    (1, 5, 2**23),
    # More rows than one batch holds.
    (1_500_000, 3, 2),
    (2**23 + 9, 2, 1),
]
LARGE_RANKINGS = [
    *((1, 2**23 + 5, k) for k in (1, 1000, 1024, 1025, 16_384, 16_385)),
    (1, 2**20 + 1, 2**20 * 3 // 4),
    (64, 131_072, 50),
    (600, 5000, 1000),
    (3, 300_000, 1100),
    (1_500_000, 8, 3),
]


def varied(searches, rankings):
    """A choice of each size. The types and the kinds of weight take turns."""
    searching = [INDEPENDENT, SYSTEMATIC, STRATIFIED]
    cases = [(*sizes, method) for sizes in searches for method in searching]
    cases += [(*sizes, DISTINCT) for sizes in rankings]
    for i, case in enumerate(cases):
        yield choice(*map(int, case), FLOATS[i % 7 % 4], 0.7 * (i % 5 % 2))


def test_the_device_agrees_with_the_host_at_each_switch_of_kernel():
    for it in varied(SEARCHES, RANKINGS):
        assert_device_is_host(it)


def large_the_device_agrees_with_the_host_in_long_rows_and_big_batches():
    for it in varied(LARGE_SEARCHES, LARGE_RANKINGS):
        assert_device_is_host(it)
    for method in METHODS:
        assert_device_is_host(Choice(10**9, (3, 2**20 + 1), method), "i4")


@pytest.mark.parametrize("temperature", [0, 1])
def test_one_index_is_exact_where_floats_cannot_tell(temperature):
    for n in (2, 40, 600, 4096):
        rows = 20_000 if on_gpu() else 4000 // n + 20
        u = np.array([u / 2**128 for u in points(rows, INDEPENDENT, start())])
        # The first half of each row ends at its point, or up to 2^-17 from it.
        dice = np.random.default_rng(n)
        u = np.clip(u + dice.uniform(-1, 1, rows) ** 5 * 2.0**-17, 1e-9, 1 - 1e-9)
        halves = dice.random((rows, 2, n // 2)) + 0.1
        halves *= np.stack([u, 1 - u], 1)[..., None] / halves.sum(2, keepdims=True)
        weights = (np.log(halves) if temperature else halves).astype("f4")
        assert_device_is_host(
            Choice(weights.reshape(rows, n), (rows, 1), 0, temperature)
        )


@pytest.mark.parametrize("method", [SYSTEMATIC, STRATIFIED])
def test_resampling_agrees_where_few_weights_take_most_points(method):
    weights = np.ones(14_000, "f4")
    weights[4096:8192], weights[[9000, 13_999]] = 0, [90_000, 30_000]
    assert_device_is_host(Choice(weights, (2, 50_000), method), "i4")


def test_a_selection_in_two_passes_agrees_with_the_host():
    assert_device_is_host(choice(1, 1025 * 256, 1025, DISTINCT))


def test_a_selection_finds_the_best_wherever_they_lie():
    n = 40_000
    rising, in_one_span = np.linspace(0, 3000, n), np.zeros(n)
    in_one_span[20_500:20_600] = 50
    few = np.where(np.arange(n) % 1000 == 999, 0, -np.inf)
    for logits in (rising, in_one_span, few):
        assert_device_is_host(Choice(logits.astype("f4"), 40, DISTINCT, 1))


@pytest.mark.parametrize("method", METHODS)
def test_a_row_alone_gives_what_it_gives_in_a_batch(method):
    # The last is large enough for the host's threads to share.
    for rows, n, k, device in [
        (5, 70, 1, True),
        (3, 5000, 9, True),
        (3, 90_000, 70_000, False),
    ]:
        batch = choice(rows, n, k, method, "f32", 2)
        whole = batch.draw(start(), device=device)
        for row in range(rows):
            rng = start().at(start().position + row * k)
            alone = Choice(batch.weights[row], k, method, 2).draw(rng, device=device)
            assert_same(alone, whole[row], f"row {row} of {batch}")


@pytest.mark.parametrize("device", [False, True])
@pytest.mark.parametrize("method", [INDEPENDENT, DISTINCT, SYSTEMATIC])
def test_strides_and_broadcasting_change_nothing(method, device):
    dice = np.random.default_rng(method)

    def scattered(values):
        """A copy with its axes in any order and direction, amid NaNs or -7s."""
        order, steps = (
            dice.permutation(values.ndim),
            dice.choice([1, 1, 1, -1, 2], values.ndim),
        )
        if dice.random() < 0.5:
            order, steps[-1] = np.arange(values.ndim), 1
        margin = int(dice.integers(0, 4))
        filler = {"f": np.nan, "u": 0x7FC0, "i": -7}[values.dtype.kind]
        shape = [values.shape[axis] * abs(steps[axis]) + margin for axis in order]
        whole = np.full(shape, filler, values.dtype)
        view = whole.transpose(np.argsort(order))[
            tuple(slice(margin, None) for _ in steps)
        ]
        view = view[tuple(slice(None, None, step) for step in steps)]
        view[...] = values
        return view, whole

    for turn in range(24):
        leading = dice.integers(1, 4, dice.integers(0, 4))
        n, k = int(dice.choice([2, 21, 48, 300])), int(dice.choice([1, 2, 2, 20]))
        k = min(k, 2) if method == DISTINCT else k
        own = np.where(dice.random(len(leading)) < 0.4, 1, leading)[
            dice.integers(0, 2) :
        ]
        weights = elements((*own, n), FLOATS[turn % 4], seed=turn)
        plain = np.broadcast_to(weights, (*leading, n)).copy()
        expected = Choice(plain, (*leading, k), method).draw(start())
        dst, whole = scattered(np.full(expected.shape, -7, dice.choice(["i4", "i8"])))
        Choice(scattered(weights)[0], None, method).into(dst, start(), device=device)
        assert_same(dst.astype("i8"), expected, f"turn {turn}")
        assert (whole != -7).sum() == dst.size


def test_the_thread_s_rounding_mode_changes_nothing():
    libm, toward_zero = (
        c.CDLL("libm.so.6"),
        0xC00 if np.finfo("g").nmant == 63 else 0xC00000,
    )
    choices = [choice(50, 300, 100, method, "f32", 0.7) for method in METHODS]
    expected = [it.draw() for it in choices]
    assert libm.fesetround(toward_zero) == 0
    try:
        found = [it.draw() for it in choices]
    finally:
        libm.fesetround(0)
    assert_same(np.array(found), np.array(expected), "towards zero")


@pytest.mark.parametrize("method", METHODS)
def large_one_row_of_two_to_the_31(method):
    if not on_gpu():
        pytest.skip("it needs a GPU")
    weights = as_type(2.0**-24, "bf16").repeat(2**31)
    weights[[5, -1]] = as_type(64, "bf16")
    it = Choice(weights, 1000, method)
    indices = it.draw(start(), "i4", device=True)
    assert_same(indices, it.draw(start(), "i4"), it)
    # The two heavy weights each have a quarter of the total.
    last = (indices == 2**31 - 1).sum()
    assert last == 1 if method == DISTINCT else 180 < last < 320
