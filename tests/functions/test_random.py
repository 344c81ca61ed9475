"""MATLAB's random streams. Literal values are printed in MathWorks' documentation and manuals."""

import copy
import hashlib
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import matpca
from matpca import MatpcaError, MatpcaWarning, RandStream
from matpca._functions.random.functions import RANDOM_FUNCTIONS, use_default_stream
from matpca._functions.random.twister import Twister, compute_edges

SEEDS = st.integers(1, 2**32 - 1)
# With this seed, a tail value that needs a second attempt is among the first 400 normal values.
TAIL_SEED = 65


def assert_printed(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=5.1e-5)


def draw_reference_normal(source):
    """Draw one normal value from the RandomState `source`, one word at a time."""
    edges = compute_edges().tolist()
    while True:
        first, second = source.randint(0, 2**32, 2, np.uint32).tolist()
        layer, mantissa = second >> 24, (first >> 3) * 2**24 + second % 2**24
        value = (mantissa / 2**52 - 1) * edges[layer + 1]
        if abs(value) <= edges[layer]:
            return value
        while layer == 255:
            excess = -math.log(source.random_sample()) * (1 / edges[255])
            if -2 * math.log(source.random_sample()) > excess**2:
                return math.copysign(edges[255] + excess, value)
        upper, lower, density = (math.exp(-x * x / 2) for x in (*edges[layer : layer + 2], value))
        if lower + source.random_sample() * (upper - lower) < density:
            return value


def test_ziggurat_edges_have_the_known_digest():
    digest = hashlib.sha256(compute_edges().astype("<f8").tobytes()).hexdigest()
    assert digest == "0d3e827ab339109ed429f17a9855e6bedcdb166a258ed89b0d231bc9184a29d7"


@given(SEEDS, st.lists(st.integers(0, 200), max_size=8))
def test_randn_equals_scalar_reference_and_consumes_no_extra_pair(seed, counts):
    stream, source = RandStream(seed), np.random.RandomState(seed)
    for count in counts:
        assert stream.randn((count,)).tolist() == [
            draw_reference_normal(source) for _ in range(count)
        ]
        assert stream.rand() == source.random_sample()


@pytest.mark.parametrize(("count", "call_count"), [(1, 400), (2, 200), (70_000, 1)])
def test_randn_is_independent_of_block_boundaries(count, call_count):
    stream, source = RandStream(TAIL_SEED), np.random.RandomState(TAIL_SEED)
    actual = np.concatenate([stream.randn((count,)) for _ in range(call_count)])
    assert np.abs(actual).max() > compute_edges()[255]
    assert actual.tolist() == [draw_reference_normal(source) for _ in actual]
    assert stream.rand() == source.random_sample()


def test_lookahead_equals_a_draw_from_each_position():
    lookahead = Twister(TAIL_SEED).draw_lookahead(500)
    uniforms = np.random.RandomState(TAIL_SEED).random_sample(501)
    for position in range(490):
        source = np.random.RandomState(TAIL_SEED)
        source.random_sample(position)
        assert lookahead.values[position] == draw_reference_normal(source)
        assert uniforms[lookahead.end_positions[position]] == source.random_sample()


def test_randn_has_the_documented_moments():
    values = 5 * RandStream().randn(1000, 1) + 500
    assert_printed([values.mean(), values.var(ddof=1)], [499.8368, 24.9483])


def test_seed_zero_is_the_reference_seed_and_arrays_fill_by_column():
    expected = np.random.RandomState(5489).random_sample(24).reshape((2, 3, 4), order="F")
    for seed in (0, "default", 5489, "twister"):
        assert_array_equal(RandStream(seed).rand(2, 3, 4), expected)


def test_randperm_has_the_documented_values():
    stream = RandStream()
    assert stream.randperm(6).tolist() == [6, 3, 5, 1, 2, 4]
    assert stream.randperm(10, 3).tolist() == [1, 8, 9]
    stream.rng("default")
    assert [stream.randperm(8, 4).tolist() for _ in range(2)] == [[6, 4, 7, 3], [8, 7, 5, 4]]


@given(SEEDS, st.integers(0, 60), st.integers(0, 60))
@pytest.mark.filterwarnings("ignore:matpca.random.NotEstablished")
def test_randperm_selects_distinct_values_in_range(seed, k, extra_count):
    sample = RandStream(seed).randperm(k + extra_count, k).tolist()
    assert len(sample) == len(set(sample) & set(range(1, k + extra_count + 1))) == k


def test_sparse_randperm_equals_selection_from_an_explicit_pool():
    pool, expected = list(range(1, 501)), []
    for uniform in RandStream(3).rand((100,)):
        expected.append(pool[index := int(uniform * len(pool))])
        pool[index] = pool[-1]
        pool.pop()
    assert RandStream(3).randperm(500, 100).tolist() == expected
    assert RandStream().randperm(10**15, 2).shape == (2,)


def test_randi_scales_one_uniform_value_each():
    uniforms = RandStream(2).rand(3, 4)
    assert_array_equal(RandStream(2).randi([-5, 5], 3, 4), np.floor(11 * uniforms) - 5)


def test_unifrnd_and_mvnrnd_have_the_documented_values():
    assert_printed(
        RandStream().unifrnd(0, [1, 2, 3, 4, 5]), [0.8147, 1.8116, 0.381, 3.6535, 3.1618]
    )
    X = RandStream().mvnrnd([[0], [0]], [[1, 0.9], [0.9, 1]], 1000)
    assert_printed(matpca.mahal([[1, 1], [1, -1]], X), [1.1095, 20.3632])


def test_legacy_generators_have_the_documented_values():
    stream = RandStream()
    stream.randn("seed", 0)
    means = np.arange(1, 7)
    assert_printed(stream.normrnd(means, 1 / means), [2.165, 2.3134, 3.025, 4.0879, 4.8607, 6.2827])
    stream.randn("state", 0)
    X = stream.mvnrnd([0, 0], [[1, 0.9], [0.9, 1]], 100)
    assert_printed(matpca.mahal([[1, 1], [1, -1]], X), [1.3592, 21.1013])
    stream.rand("state", 0)
    assert_printed(stream.rand((2,)), [0.9501, 0.2311])
    stream.rand("twister", 0)
    assert stream.rand() == np.random.RandomState(0).random_sample()
    stream.rng(0)
    assert stream.randn() == RandStream().randn()


@pytest.mark.parametrize(
    ("call", "shape", "dtype"),
    [
        ("rand()", (), "float64"),
        ("rand(1)", (1, 1), "float64"),
        ("rand(3.0)", (3, 3), "float64"),
        ("rand((3,))", (3,), "float64"),
        ("rand([2, 3], 'single')", (2, 3), "float32"),
        ("rand(2, 'like', np.float32(1))", (2, 2), "float32"),
        ("randn(np.array([[2, 3, 1]]))", (2, 3, 1), "float64"),
        ("randn(0, 3)", (0, 3), "float64"),
        ("randi(5)", (), "int64"),
        ("randi([0, 255], 1, 4, 'uint8')", (1, 4), "uint8"),
        ("randi([0, 1], 2, 'logical')", (2, 2), "bool"),
        ("randperm(0)", (0,), "int64"),
        ("normrnd(0, 1)", (), "float64"),
        ("normrnd([1, 2, 3], 1, 3, 1)", (3, 1), "float64"),
        ("unifrnd([1, 2], [[3], [4]])", (2, 1), "float64"),
        ("mvnrnd([0, 0], [1, 4])", (2,), "float64"),
        ("mvnrnd(np.zeros((5, 2)), np.eye(2))", (5, 2), "float64"),
        ("mvnrnd([1, 2, 3], 4)", (3, 1), "float64"),
    ],
)
def test_shape_and_dtype(call, shape, dtype):
    result = eval(f"RandStream().{call}")
    assert (result.shape, result.dtype) == (shape, dtype)


def test_invalid_distribution_parameters_give_nan():
    assert np.isnan(RandStream().normrnd(0, [1, -1])).tolist() == [False, True]
    assert np.isnan(RandStream().unifrnd([0, 2], 1)).tolist() == [False, True]


@pytest.mark.parametrize(
    ("call", "identifier"),
    [
        *(
            (f"rand({size})", "rand:BadSize")
            for size in (-1, 2.5, "np.nan", "[]", "None", "[2], 3")
        ),
        ("rand(np.ones((3, 3)))", "rand:BadSize"),
        ("randn(10**7)", "TooLarge"),
        ("randperm(10**14)", "TooLarge"),
        ("rand(2, 'int8')", "rand:BadClass"),
        ("rand(2, 'like', 1j)", "rand:BadPrototype"),
        ("rand('seed', -1)", "rand:BadSeed"),
        ("rand('state', [1, 2])", "rand:BadState"),
        *((f"rng({seed})", "rng:BadSeed") for seed in (-1, 1.5, 2**32, [1, 2], {})),
        ("rng(1, 'philox')", "rng:UnsupportedGenerator"),
        ("rng('v5normal')", "rng:UnsupportedGenerator"),
        ("rng({'Type': 'twister', 'Seed': 0, 'State': [0] * 625})", "rng:BadState"),
        ("randi(0)", "randi:BadImax"),
        ("randi([5, 2])", "randi:BadImax"),
        ("randi(300, 1, 'uint8')", "randi:BadImax"),
        ("randi([0.5, 2])", "randi:BadImin"),
        ("randperm(3, 4)", "randperm:BadK"),
        ("normrnd([1, 2], [1, 2, 3])", "normrnd:SizeMismatch"),
        ("unifrnd(0, [1, 2], 2, 2)", "unifrnd:SizeMismatch"),
        ("mvnrnd([0, 0], np.eye(3))", "mvnrnd:SizeMismatch"),
        ("mvnrnd([0, 0], [[1, 2], [2, 1]])", "mvnrnd:BadSigma"),
        ("mvnrnd([0, 0], [[1, 0.5], [0, 1]])", "mvnrnd:BadSigma"),
        ("mvnrnd(np.zeros((3, 2)), np.eye(2), 4)", "mvnrnd:BadN"),
    ],
)
def test_invalid_arguments_raise_and_leave_the_stream_unchanged(call, identifier):
    stream = RandStream(7)
    with pytest.raises(MatpcaError, match=f"^matpca:{identifier}:"):
        eval(f"stream.{call}")
    assert stream.rand() == RandStream(7).rand()


@pytest.mark.parametrize(
    "code",
    [
        "stream.randperm(100, 25)",
        "stream.randn(2, 'single')",
        "stream.randi(2**31 + 1)",
        "stream.mvnrnd([0, 0], np.ones((2, 2)))",
        "stream.rand('seed', 32768)",
        "stream.rand('state', 1.5)",
        "stream.rand('twister', 1); stream.randn()",
        "stream.randn('state', 0); stream.randn(1, 1063)",
    ],
)
def test_unconfirmed_draws_warn(code):
    with pytest.warns(MatpcaWarning, match="NotEstablished"):
        exec(code, {"stream": RandStream(), "np": np})


def test_state_generator_is_established_before_its_first_tail_value():
    stream = RandStream()
    stream.randn("state", 0)
    assert np.abs(stream.randn(1, 1062)).max() < 2.777


@pytest.mark.parametrize("keyword", [None, "seed", "state"])
def test_settings_pickles_and_copies_continue_the_stream(keyword):
    stream = RandStream(9)
    if keyword:
        stream.rand(keyword, 1)
        stream.randn(keyword, 2)
    stream.randn(3), stream.rand(3)
    settings = pickle.loads(pickle.dumps(stream.rng()))
    copies = [pickle.loads(pickle.dumps(stream)), copy.copy(stream), RandStream(settings)]
    expected = stream.rand(), stream.randn()
    stream.rng(settings)
    assert [(other.rand(), other.randn()) for other in [*copies, stream]] == [expected] * 4
    assert b"_functions" not in pickle.dumps((stream, settings))


def test_stream_accepts_matlab_constructor_arguments():
    streams = [RandStream("mt19937ar", "Seed", 4), RandStream("twister", Seed=4), RandStream(4)]
    assert len({stream.rand() for stream in streams}) == 1


def test_shuffle_reports_a_seed_that_reproduces_it():
    first, second = RandStream("shuffle"), RandStream("shuffle")
    assert RandStream(first.rng().Seed).rand() == first.rand() != second.rand()


def test_functions_share_one_global_stream_that_is_not_numpys():
    arguments = {"mvnrnd": ([0, 0], [1, 2]), "rng": (5,), "randperm": (9,)}
    numpy_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    outer_state, stream = matpca.rng().State, RandStream()
    with use_default_stream():
        for name in RANDOM_FUNCTIONS:
            results = [getattr(x, name)(*arguments.get(name, (2, 3))) for x in (matpca, stream)]
            np.testing.assert_equal(*results)
    assert_array_equal(matpca.rng().State, outer_state)
    assert pickle.dumps(np.random.get_state()) == numpy_state  # noqa: NPY002
