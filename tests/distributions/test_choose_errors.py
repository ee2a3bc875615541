"""What `cuplus_choose` does with bad rows, and which calls it refuses."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from choosing import (
    DISTINCT,
    INDEPENDENT,
    METHODS,
    STRATIFIED,
    Choice,
    Options,
    as_type,
    call,
)
from library import ERRORS, Refused, Rng, assert_same, lib
from numpy.lib.stride_tricks import as_strided

pytestmark = pytest.mark.parametrize("device", [False, True], ids=["host", "device"])


def assert_only_marked(good, row, elements, words, device):
    """`elements` replace one row of a good choice."""
    weights, expected = good.weights.copy(), good.draw()
    weights[row], expected[row] = elements, -1
    bad = replace(good, weights=weights)
    dst, rng = np.full(good.shape, -7, "i8"), Rng(1)
    with pytest.raises(Refused, match=f"row {row}\\b.*{words}") as refusal:
        bad.into(dst, rng, device=device)
    assert refusal.value.status == ERRORS["invalid_argument"]
    assert_same(dst, expected, bad)
    assert rng.position == dst.size
    # It is reported once.
    lib.stream_synchronize(0)


@pytest.mark.parametrize("method", [INDEPENDENT, DISTINCT])
def test_a_bad_row_is_marked_and_the_others_are_not(method, device):
    faults = [(0, x) for x in (np.nan, -np.nan, np.inf, -np.inf, -1, -1e-7)]
    faults += [(1, x) for x in (np.nan, -np.nan, np.inf)]
    sizes, types = (
        [(5, 1), (40, 30), (700, 1), (9000, 3)],
        ["f16", "bf16", "f32", "f64"],
    )
    for i, ((temperature, x), (n, k)) in enumerate(product(faults, sizes)):
        type, row = types[(i + i // 4) % 4], np.ones(n)
        row[[0, n // 2, n - 1][i % 3]] = x
        good = Choice(as_type(np.ones((2, n)), type), (2, k), method, temperature)
        words = "logit that is NaN" if temperature else "weight that is negative"
        assert_only_marked(good, i % 2, as_type(row, type), words, device)


@pytest.mark.parametrize("method", METHODS)
def test_a_row_with_nothing_to_choose_is_marked(method, device):
    for (n, k), temperature in product([(3, 1), (3, 2), (5000, 1100)], (0, 1)):
        good = Choice(np.ones((3, n), "f4"), (3, k), method, temperature)
        assert_only_marked(good, 1, -np.inf if temperature else 0, "too few", device)
        assert_only_marked(good, 2, np.nan, "NaN", device)


@pytest.mark.parametrize("method", METHODS)
def test_first_is_not_added_to_a_mark(method, device):
    for n, k in [(3, 1), (3, 2), (5000, 1400)]:
        good = Choice(np.ones((2, n), "f4"), (2, k), method, first=1)
        assert_only_marked(good, 1, np.nan, "NaN", device)


def test_distinct_needs_as_many_positive_weights_as_indices(device):
    good = Choice(np.ones((2, 4), "f4"), (2, 3), DISTINCT)
    assert_only_marked(good, 1, [0, 5, 0, 2], "too few", device)
    good = Choice(np.ones((2, 9000), "f4"), (2, 10), DISTINCT)
    assert_only_marked(good, 0, np.arange(9000) % 1000 == 0, "too few", device)
    enough = Choice((np.arange(9000) % 900 == 0).astype("f4"), 10, DISTINCT)
    assert sorted(enough.draw(device=device)) == list(range(0, 9000, 900))


def test_each_row_that_a_bad_row_serves_is_marked(device):
    weights = np.array([[1, 2], [1, np.nan]], "f4")
    for k in (1, 40):
        indices = Choice(weights, (3, 2, k), STRATIFIED).draw_with_marks(device=device)
        assert (indices[:, 1] == -1).all() and (indices[:, 0] >= 0).all()


def test_bad_calls_are_refused_and_change_nothing(device):
    def dst(*shape, dtype="i4"):
        return np.full(shape, 77, dtype)

    def logits(temperature):
        return Options(logits=1, temperature=temperature)

    w = np.ones((2, 5), "f4")
    refused = [
        (dst(2, 1), w, Options(method=4), "method is 4"),
        (dst(2, 1), w, Options(method=-1), "method is -1"),
        (dst(2, 1), w, Options(logits=2, temperature=1), "logits is 2"),
        (dst(2, 1), w, Options(temperature=1), "unless logits"),
        (dst(2, 1), w, Options(temperature=np.nan), "unless logits"),
        *((dst(2, 1), w, logits(t), "above 0") for t in (0, -1, np.nan, np.inf)),
        (dst(2, 1), w, Options(spare=(0, 0, 1)), "spare"),
        (dst(2, 1), w, Options(first=-1), "first is -1"),
        (dst(2, 1), w, Options(first=2**31 - 4), "I32"),
        (dst(2, 1, dtype="i8"), w, Options(first=2**63 - 4), "I64"),
        (dst(2), None, Options(population=2**31, first=1), "I32"),
        (dst(2, 1), w, Options(population=5), "population is 5"),
        (dst(2), None, None, "nothing to choose"),
        (dst(2), None, Options(population=-1), "population is -1"),
        (dst(2, dtype="i8"), None, Options(population=2**62 + 1), "2\\^62"),
        (dst(2), None, Options(population=2**31 + 1), "I32"),
        (dst(2), None, Options(0, 1, 1, 5), "weights are NULL"),
        (dst(6), None, Options(DISTINCT, population=5), "6 distinct"),
        (dst(2, 6), w, Options(DISTINCT), "6 distinct"),
        (dst(2, 1), np.ones((2, 0), "f4"), None, "nothing to choose"),
        (dst(3, 1), w, None, "broadcast"),
        (dst(2), w, None, "broadcast"),
        (dst(), w[0], None, "rank 0"),
        (dst(1), np.ones((), "f4"), None, "rank 0"),
        (dst(2, 1, dtype="f4"), w, None, "destination.*type"),
        (dst(2, 1), w.astype("i4"), None, "weights.*type"),
        (dst(1), np.broadcast_to(np.ones(1, "f4"), 2**31 + 1), None, "2\\^31"),
        (as_strided(dst(2), (2, 2), (0, 4)), w, None, "overlap"),
        (None, w, None, "NULL"),
    ]
    if not device:
        refused.append((w.view("i4")[:, :1], w, None, "overlaps the weights"))
    for indices, weights, options, words in refused:
        rng, before = Rng(1, 9), None if indices is None else indices.copy()
        with pytest.raises(Refused, match=words) as refusal:
            call(indices, weights, options, rng, device)
        assert refusal.value.status == ERRORS["invalid_argument"]
        assert rng.position == 9 and np.array_equal(indices, before), words

    for rng, words in [
        (Rng(1, 2**64 - 2), "end of the sequence"),
        (Rng(1, 0, 0, 1), "reserved"),
    ]:
        with pytest.raises(Refused, match=words):
            call(indices := dst(2, 1), w, None, rng, device)
        assert (indices == 77).all()


def test_no_indices_take_no_positions(device):
    rng, w = Rng(1, 9), np.ones((1, 5), "f4")
    for shape, method in product([(3, 0), (0, 3)], METHODS):
        Choice(w, shape, method).draw(rng, device=device)
    assert rng.position == 9


def test_the_options_and_the_generator_may_be_null(device):
    w = np.arange(20, dtype="f4")
    expected = Choice(w, 60).draw(Rng(3))
    lib.seed(3)
    parts = [call(np.empty(30, "i8"), w, None, None, device) for _ in range(2)]
    assert_same(np.concatenate(parts), expected, "the process-wide generator")
