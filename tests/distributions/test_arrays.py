"""`cuplus_fill_array` in any layout, and what it refuses."""

import ctypes as c
import random

import arrays
import numpy as np
import pytest
from arrays import Array, Options, numbers
from library import ERRORS, GUARD, TYPES, Case, Refused, Rng, assert_same, lib

PLACES = pytest.mark.parametrize("on_device", [False, True], ids=["host", "device"])
# A distribution, its types, and for each parameter the values that an array of it has.
# All are exact in 16 bits, and they lie on both sides of the switches of method.
VARYING = [
    ("uniform", ["f32", "f16", "bf16", "f64"], [(-1, 0.5), (1, 3)], []),
    ("normal", ["f32", "bf16", "f64"], [(-2, 5), (0, 1.5)], []),
    ("truncated_normal", ["f32", "f16"], [(0, -6), (1,), (-1, 0), (2,)], []),
    ("gamma", ["f32", "f64"], [(0.25, 1, 7), (2,)], []),
    ("poisson", ["i32", "i64"], [(0, 3, 320)], []),
    ("bernoulli", ["u8"], [(0, 0.375, 1)], []),
    ("integer", ["i32", "i64"], [], [(-5, 0), (7, 1_610_612_735)]),
]
TABLES = [
    Case("categorical", "i32", weights=lambda: [1, 0, 2.5]),
    Case("sobol", "f32", (), (1, 1)),
    Case("sobol_normal", "f64", (), (1, 1)),
]


def random_view(pick, shape, dtype, is_plain):
    """A view of that shape into an array of guards: sliced, flipped and transposed."""
    order = list(range(len(shape)))
    if is_plain:
        return np.full(shape, GUARD, "u1").astype(dtype)
    if pick.random() < 0.4:
        pick.shuffle(order)
    steps = [pick.choice([1, 1, 1, 1, -1, 2]) for _ in shape]
    skips = [pick.choice([0, 0, 0, 1]) for _ in shape]
    sizes = [shape[k] * abs(steps[k]) + skips[k] for k in order]
    whole = np.full(int(np.prod(sizes)) + 1, GUARD, dtype)
    base = whole[pick.randrange(2) :][: whole.size - 1].reshape(sizes)
    cuts = tuple(slice(skip, None, abs(step)) for skip, step in zip(skips, steps))
    view = base.transpose(np.argsort(order).astype(int))[(*cuts, ...)]
    return view[(*(slice(None, None, np.sign(step)) for step in steps), ...)]


def random_shape(pick):
    rank = pick.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 8])
    longest = [1, 3000, 70, 17, 8, 0, 0, 0, 3][rank]
    return [
        pick.choice([pick.randint(1, longest), longest // 4 * 4 or 2])
        for _ in range(rank)
    ]


def random_parameter(pick, choices, shape, dtypes, is_plain):
    """A number or a view, and which of the choices each element has."""
    if pick.random() < 0.3:
        return choices[-1], np.full(shape, len(choices) - 1)
    own = [1 if not is_plain and pick.random() < 0.3 else n for n in shape]
    own = own[pick.choice([0, 0, len(own) // 2]) * (not is_plain) :]
    which = np.random.default_rng(pick.getrandbits(32)).integers(len(choices), size=own)
    dtype = pick.choice(dtypes)
    view, values = random_view(pick, own, dtype, is_plain), np.array(choices)[which]
    view[...] = np.float32(values).view("u4") >> 16 if dtype == "u2" else values
    return view, np.broadcast_to(which, shape)


def assert_only_the_view_changed(view, expected, before, what):
    assert_same(np.array(view), np.array(expected), what)
    view[...] = GUARD
    assert_same(arrays.owner(view), before, (what, "its surroundings"))


@PLACES
def test_each_element_equals_a_single_fill_with_its_parameters(on_device):
    for seed in range(400):
        pick = random.Random(seed)
        name, types, reals, integers = pick.choice(VARYING)
        type, shape, is_plain = (
            pick.choice(types),
            random_shape(pick),
            pick.random() < 0.2,
        )
        given = [
            random_parameter(pick, it, shape, ["f4", "f4", "f8", "f2", "u2"], is_plain)
            for it in reals
        ]
        given += [
            random_parameter(pick, it, shape, ["i4", "i8"], is_plain) for it in integers
        ]
        is_shard = not is_plain and pick.random() < 0.4
        start = [pick.randrange(2) * is_shard for _ in shape]
        whole = [n + s + pick.randrange(2) * is_shard for n, s in zip(shape, start)]
        part = (*(slice(s, s + n) for n, s in zip(shape, start)), ...)
        position, size = pick.choice([0, 8, 3, 2**35 - 77]), int(np.prod(whole))

        def case_of(values, name=name, type=type, reals=reals):
            count = len(reals)
            return Case(name, type, tuple(values[:count]), tuple(values[count:]))

        case, choices = case_of([it[0] for it in given]), reals + integers
        expected = np.zeros(shape, case.dtype)
        for indices in np.ndindex(*map(len, choices)):
            one = case_of([values[i] for values, i in zip(choices, indices)])
            has = np.logical_and.reduce([it[1] == i for it, i in zip(given, indices)])
            np.copyto(
                expected,
                lib.host(one, size, Rng(seed, position)).reshape(whole)[part],
                where=has,
            )

        dst, rng = random_view(pick, shape, case.dtype, is_plain), Rng(seed, position)
        before = arrays.owner(dst).copy()
        shard = {"whole": whole, "start": start} if is_shard else {}
        assert arrays.fill(dst, case, rng, on_device=on_device, **shard) is None
        assert_only_the_view_changed(dst, expected, before, (seed, name, type, shape))
        assert rng.position == position + size


@PLACES
def test_distributions_with_tables_take_any_layout(on_device):
    for seed in range(60):
        pick = random.Random(seed)
        case, shape = pick.choice(TABLES), random_shape(pick)
        dst, whole = random_view(pick, shape, case.dtype, False), [n + 1 for n in shape]
        before = arrays.owner(dst).copy()
        arrays.fill(
            dst,
            case,
            Rng(seed),
            on_device=on_device,
            whole=whole,
            start=[1] * len(shape),
        )
        values = lib.host(case, int(np.prod(whole)), Rng(seed)).reshape(whole)
        assert_only_the_view_changed(
            dst, values[(*[slice(1, None)] * len(shape), ...)], before, seed
        )


@PLACES
@pytest.mark.parametrize("columns, first", [(256, 256), (255, 3), (3, 1)])
def test_a_large_shard_of_four_axes_is_part_of_the_whole(on_device, columns, first):
    """These take the kernels for large fills: aligned, off alignment, and with narrow rows."""
    case, whole, start = (
        Case("normal", "f32", (0, 1)),
        (7, 21, 33, 512),
        (1, 2, 3, first),
    )
    dst = np.zeros((6, 18, 29, columns), "f4")
    arrays.fill(dst, case, Rng(1), on_device=on_device, whole=whole, start=start)
    values = lib.host(case, int(np.prod(whole))).reshape(whole)
    assert_same(dst, values[1:, 2:20, 3:32, first : first + columns].copy(), columns)


@PLACES
def test_very_many_narrow_rows_of_four_axes_are_part_of_the_whole(on_device):
    """A GPU's thread then writes several rows, a whole number of outermost steps apart."""
    case, whole = Case("uniform", "f32", (0, 1)), (14, 41, 43, 128)
    dst = np.zeros((13, 42, 41, 123), "f4")[::-1, :40]
    start = (1, 1, 2, 3)
    arrays.fill(dst, case, Rng(1), on_device=on_device, whole=whole, start=start)
    values = lib.host(case, int(np.prod(whole))).reshape(whole)
    assert_same(dst.copy(), values[1:, 1:, 2:, 3:126].copy(), "narrow rows")


@PLACES
def test_shards_of_a_shuffle_and_empty_shards_stay_in_step(on_device):
    case, parts = Case("permutation", "i32", (), (1000,)), []
    for start, length in [(0, 100), (100, 0), (100, 150), (250, 0)]:
        dst, rng = np.zeros((4, length), "i4"), Rng(1, 2000)
        arrays.fill(
            dst, case, rng, on_device=on_device, whole=(4, 250), start=(0, start)
        )
        parts.append(dst)
        assert rng.position == 3000
    assert_same(np.hstack(parts).ravel(), lib.host(case, 1000, Rng(1, 2000)), case)
    with pytest.raises(Refused, match="different shuffles"):
        arrays.fill(parts[0], case, Rng(1, 500), on_device=on_device, whole=(4, 250))


@PLACES
def test_a_sigma_of_0_gives_each_element_its_own_mean(on_device):
    means = np.arange(12 * 34, dtype="f4").reshape(12, 34)
    for name, mean in [
        ("plain", means),
        ("transposed", means.T.copy().T),
        ("broadcast", means[:1]),
    ]:
        dst = np.zeros((34, 12), "f4").T
        arrays.fill(dst, Case("normal", "f32", (mean, 0)), Rng(1), on_device=on_device)
        assert (dst == mean).all(), name
    same = means.copy()
    arrays.fill(same, Case("normal", "f32", (same, 0)), Rng(1), on_device=on_device)
    assert (same == means).all()
    for type in ("f32", "f64"):
        fill = lib.device if on_device else lib.host
        for case in (
            Case("gamma", type, (0.5, 0)),
            Case("gamma", type, (3, -0.0)),
            Case("exponential", type, (0,)),
        ):
            assert not fill(case, 1 << 16).view("u1").any(), case


@PLACES
def test_a_parameter_may_be_the_destination_or_the_column_beside_it(on_device):
    """Gammas are often retried, and a retry must still find its shape."""
    shapes = np.random.default_rng(1).uniform(0.1, 3, 1_100_000).astype("f4")
    expected, pairs = np.zeros_like(shapes), np.stack([shapes[:999], shapes[:999]], 1)
    arrays.fill(expected, Case("gamma", "f32", (shapes, 1)), Rng(1), on_device=False)
    arrays.fill(
        pairs[:, 0], Case("gamma", "f32", (pairs[:, 1], 1)), Rng(1), on_device=on_device
    )
    assert_same(pairs, np.stack([expected[:999], shapes[:999]], 1), "columns")
    arrays.fill(shapes, Case("gamma", "f32", (shapes, 1)), Rng(1), on_device=on_device)
    assert_same(shapes, expected, "in place")


@PLACES
def test_bad_elements_are_marked_and_reported_once(on_device):
    for case, first, words in [
        (
            Case("poisson", "i32", (np.float32([3, np.nan, -1]),)),
            Case("poisson", "i32", (3,)),
            "Poisson: .* index [12] .*mean",
        ),
        (
            Case("uniform", "f16", (0, np.float32([1, np.inf, -2]))),
            Case("uniform", "f16", (0, 1)),
            "uniform: .* index [12] .*high",
        ),
        (
            Case("bernoulli", "u8", (np.float64([1, 2, -1]),)),
            Case("bernoulli", "u8", (1,)),
            "index [12] .*probability",
        ),
    ]:
        values, rng = np.zeros(3, case.dtype), Rng(1)
        error = arrays.fill(values, case, rng, on_device=on_device)
        with pytest.raises(Refused, match=words):
            raise error
        assert error.status == ERRORS["invalid_argument"] and rng.position == 3
        assert (
            values[0] == lib.host(first, 1)[0] and arrays.marks(case, values[1:]).all()
        )
        lib.stream_synchronize(0)
    highs, values = np.float32([1, np.inf, 2]), np.zeros(3, "f4")
    error = arrays.fill(
        values,
        Case("uniform", "f32", (0, highs)),
        Rng(1),
        on_device=on_device,
        whole=[9],
        start=[4],
    )
    assert "index 5 " in str(error) and np.isnan(values[1])
    assert values[2] == lib.host(Case("uniform", "f32", (0, 2)), 7)[6]


def test_a_graph_draws_new_values_from_the_parameters_of_the_moment():
    stream, case = lib.get("stream_create", -1), Case("poisson", "i32", (0,))
    saved = np.frombuffer(bytes(Rng(5, 3)), "u1").copy()
    with (
        lib.on_device(np.float32([2, 900] * 50)) as (_, means),
        lib.on_device(np.zeros(100, "i4")) as (counts, dst),
        lib.on_device(saved) as (_, rng),
    ):
        options = Options()
        options.real[0] = c.pointer(Array(means, TYPES["f32"], 1, numbers([100])))
        lib.graph_begin(stream)
        lib.fill_array(
            c.byref(Array(dst, TYPES["i32"], 1, numbers([100]))),
            lib.describe(case),
            c.byref(options),
            rng,
            stream,
        )
        graph = lib.get("graph_end", stream)
        for new, is_marked in [
            ([7] * 100, False),
            ([7, -1] * 50, True),
            ([300] * 100, False),
        ]:
            new = np.float32(new)
            lib.memcpy(means, new.ctypes.data, new.nbytes, stream)
            lib.graph_launch(graph, stream)
            if is_marked:
                with pytest.raises(Refused, match="Poisson.*mean"):
                    lib.stream_synchronize(stream)
            lib.stream_synchronize(stream)
        lib.graph_destroy(graph), lib.stream_destroy(stream)
    assert_same(
        counts,
        lib.host(Case("poisson", "i32", (300,)), 100, Rng(5, 203)),
        "the third launch",
    )
    assert Rng.from_buffer(saved).position == 303


@PLACES
def test_bad_calls_change_nothing(on_device):
    memory = np.ones(64, "f4")
    with lib.on_device(memory.copy()) as (device, on_gpu):
        at = on_gpu if on_device else memory.ctypes.data

        def array(shape=(4, 4), strides=None, offset=0, type="f32", rank=None):
            rank = len(shape) if rank is None else rank
            return Array(
                at + offset,
                TYPES[type],
                rank,
                numbers(shape),
                strides and numbers(strides),
            )

        def options(real=(), integer=(), **lists):
            made = Options(**{name: numbers(values) for name, values in lists.items()})
            for pointers, given in ((made.real, real), (made.integer, integer)):
                for index, it in enumerate(given):
                    pointers[index] = it and c.pointer(it)
            return made

        normal, other = Case("normal", "f32", (0, 1)), array(offset=128)
        calls = [
            (array(rank=9), normal, options(), "rank"),
            (array(rank=-1), normal, options(), "rank"),
            (array((4, -1)), normal, options(), "negative"),
            (array((2**40, 2**40)), normal, options(), "overflow"),
            (array((2, 2), (2**62, 1)), normal, options(), "overflow"),
            (array(strides=(2, 1)), normal, options(), "overlap"),
            (array(strides=(0, 1)), normal, options(), "overlap"),
            (array(offset=2), normal, options(), "aligned"),
            (array(type="f16"), normal, options(), "destination's type"),
            (Array(0, TYPES["f32"], 0), normal, options(), "NULL"),
            (Array(at, TYPES["f32"], 1), normal, options(), "shape is NULL"),
            (array(), normal, options([array((3,), offset=128)]), "mean has the shape"),
            (array(), normal, options([array((1, 4, 4), offset=128)]), "broadcast"),
            (
                array(),
                normal,
                options([array(offset=128, type="i32")]),
                "mean: the type",
            ),
            (array(), normal, options([array(offset=4)]), "mean overlaps"),
            (array(), normal, options([array(strides=(1, 4))]), "mean overlaps"),
            (array(), normal, options([None, other]), "real.1. must be 0"),
            (array(), normal, options([None, None, other]), "real.2. is not one"),
            (array(), normal, options(integer=[other]), "integer.0. is not one"),
            (array(), Case("normal", "f32", (0, -1)), options([other]), "sigma is -1"),
            (
                array(),
                Case("sobol", "f32"),
                options(integer=[array(offset=128, type="i32")]),
                "cannot be arrays",
            ),
            (array(), normal, options(start=(0, 0)), "no whole"),
            (array(), normal, options(whole=(4, 3)), "does not lie"),
            (array(), normal, options(whole=(9, 9), start=(6, 0)), "does not lie"),
            (array(), normal, options(whole=(9, 9), start=(-1, 0)), "does not lie"),
            (array(), normal, options(whole=(2**40, 2**40)), "end of the sequence"),
            (array(), normal, Options(spare=(0, 1)), "spare"),
        ]
        if on_device:
            elsewhere = Array(memory.ctypes.data, TYPES["f32"], 0)
            calls += [
                (array((65,)), normal, options(), "into an allocation"),
                (
                    array(),
                    normal,
                    options([array(offset=200)]),
                    "mean: .* into an allocation",
                ),
                (array(), normal, options([elsewhere]), "mean: .* not device memory"),
            ]
        for dst, case, given, words in calls:
            rng = Rng(1)
            arguments = c.byref(dst), lib.describe(case), c.byref(given), c.byref(rng)
            with pytest.raises(Refused, match=words):
                lib.fill_array(*arguments, 0) if on_device else lib.fill_array_host(
                    *arguments
                )
            assert rng.position == 0, words
    assert (memory == 1).all() and (device == 1).all()


def large_fills_pass_2_to_the_32_elements():
    """Bytes in rows of 2^16 + 1, with a probability for each row or each column."""
    import torch

    side, chances = 2**16 + 1, (0.25, 0.5, 0.875)
    which = torch.arange(side, device="cuda") % 3
    p = torch.tensor(chances, device="cuda")[which]
    values, single = (
        torch.empty(side, side, dtype=torch.uint8, device="cuda") for _ in "ab"
    )
    for shape, is_transposed in [((side, 1), False), ((side,), False), ((side,), True)]:
        dst, options, rng = values.T if is_transposed else values, Options(), Rng(1)
        options.real[0] = c.pointer(
            Array(p.data_ptr(), TYPES["f32"], len(shape), numbers(shape))
        )
        described = Array(
            dst.data_ptr(), TYPES["u8"], 2, numbers(dst.shape), numbers(dst.stride())
        )
        lib.fill_array(
            c.byref(described),
            lib.describe(Case("bernoulli", "u8")),
            c.byref(options),
            c.byref(rng),
            0,
        )
        assert rng.position == side * side > 2**32
        for n, chance in enumerate(chances):
            lib.fill(
                single.data_ptr(),
                side * side,
                lib.describe(Case("bernoulli", "u8", (chance,))),
                c.byref(Rng(1)),
                0,
            )
            own = (
                (slice(n, None, 3), ...)
                if len(shape) == 2
                else (..., slice(n, None, 3))
            )
            assert torch.equal(dst[own], single[own]), (shape, is_transposed, chance)


def large_host_fills_pass_2_to_the_32_elements():
    side, chances = 2**16 + 1, np.float32([0.25, 0.5, 0.875])
    p, values = (
        chances[np.arange(side) % 3].reshape(side, 1),
        np.empty((side, side), "u1"),
    )
    arrays.fill(values, Case("bernoulli", "u8", (p,)), Rng(1), on_device=False)
    for row in (0, 1, side // 2, side - 2, side - 1):
        single = lib.host(
            Case("bernoulli", "u8", (float(p[row, 0]),)), side, Rng(1, row * side)
        )
        assert_same(values[row], single, row)


def large_pytorch_tensors_are_filled_in_place():
    import torch

    def described(tensor):
        type = {torch.float: "f32", torch.bfloat16: "bf16", torch.int: "i32"}[
            tensor.dtype
        ]
        return Array(
            tensor.data_ptr(),
            TYPES[type],
            tensor.ndim,
            numbers(tensor.shape),
            numbers(tensor.stride()),
        )

    means = torch.linspace(0, 500, 300 * 700, device="cuda").reshape(300, 700)
    sigmas = torch.linspace(0, 2, 700, device="cuda").bfloat16()
    for name, dst, parameters in [
        ("poisson", torch.empty(700, 300, dtype=torch.int, device="cuda").T, [means]),
        ("normal", torch.empty(300, 1400, device="cuda")[:, ::2], [means, sigmas]),
        ("normal", means, [means, sigmas]),
    ]:
        type, options = "i32" if name == "poisson" else "f32", Options()
        on_host = Case(name, type, tuple(it.float().cpu().numpy() for it in parameters))
        for index, tensor in enumerate(parameters):
            options.real[index] = c.pointer(described(tensor))
        lib.fill_array(
            c.byref(described(dst)),
            lib.describe(Case(name, type)),
            c.byref(options),
            c.byref(Rng(1)),
            0,
        )
        expected = np.zeros(dst.shape, on_host.dtype)
        arrays.fill(expected, on_host, Rng(1), on_device=False)
        assert_same(np.ascontiguousarray(dst.cpu().numpy()), expected, name)
