"""MATLAB's ``RandStream``: the random functions, on a stream of their own."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix, is_single
from matpca._calling.options import OptionValidator, read_pairs
from matpca._calling.public import set_public_module
from matpca._functions.random.arguments import (
    FLOAT_CLASSES,
    INTEGER_CLASSES,
    MAX_EXACT_INTEGER,
    Shape,
    check_result_size,
    factor_covariance,
    read_integer_range,
    read_parameters,
    read_shape,
    split_class,
)
from matpca._functions.random.evidence import warn_not_established
from matpca._functions.random.generator_pair import (
    LEGACY_GENERATORS,
    Distribution,
    GeneratorPair,
    RngSettings,
)
from matpca._functions.random.permutations import sample_without_replacement

_LARGEST_SINGLE_BELOW_ONE = 1 - 2.0**-24


@set_public_module
class RandStream:
    """A stream of MATLAB's random numbers that is independent of the global one.

    Its methods take the arguments of the functions of the same names. It can be pickled and copied.

    Parameters
    ----------
    seed : int, 'shuffle' or RngSettings, default 0
        As for `rng`. MATLAB's form ``RandStream('mt19937ar', 'Seed', seed)`` is accepted too.

    Examples
    --------
    >>> from matpca import RandStream
    >>> RandStream(1).randn(1, 3).round(4)
    array([[-0.649 ,  1.1812, -0.7585]])
    """

    def __init__(self, seed: Any = 0, *pairs: Any, Seed: Any = None) -> None:
        Seed = dict(read_pairs("RandStream", pairs, ["Seed"])).get("Seed", Seed)
        arguments = (seed,) if Seed is None else (Seed, seed or None)
        self._pair = GeneratorPair.from_arguments(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rng()._asdict(),)

    def __repr__(self) -> str:
        return f"<RandStream: {'Legacy' if self._pair.is_legacy else f'seed {self._pair.seed}'}>"

    def rng(self, seed: Any = None, generator: str | None = None) -> RngSettings:
        """Seed or restore this stream, and return its previous settings. See `matpca.rng`."""
        previous_settings = self._pair.get_settings()
        if seed is not None or generator is not None:
            self._pair = GeneratorPair.from_arguments(0 if seed is None else seed, generator)
        return previous_settings

    def rand(self, *size: Any) -> Any:
        """Draw uniform values between 0 and 1. See `matpca.rand`."""
        return self._call_generator("rand", size)

    def randn(self, *size: Any) -> Any:
        """Draw standard normal values. See `matpca.randn`."""
        return self._call_generator("randn", size)

    def randi(self, imax: Any, *size: Any) -> Any:
        """Draw uniform integers. See `matpca.randi`."""
        validator = OptionValidator("randi")
        sizes, dtype = split_class(validator, size, INTEGER_CLASSES)
        low, high = read_integer_range(validator, imax, dtype or "int64")
        shape = read_shape(validator, sizes)
        if high - low >= 2**31:
            warn_not_established("randi over a range above 2^31")
        offsets = self._draw_array("rand", shape) * (high - low + 1)
        return _finish_result(offsets.astype(np.int64) + low, dtype or "int64")

    def randperm(self, n: Any, k: Any = None) -> Array:
        """Draw a permutation of 1 to n, or k of its values. See `matpca.randperm`."""
        validator = OptionValidator("randperm")
        n = validator.validate_integer("n", n, 0, MAX_EXACT_INTEGER)
        if k is None:
            check_result_size((1, n), copy_count=3)
            return np.argsort(self._pair.draw_values("rand", n), kind="stable") + 1
        k = validator.validate_integer("k", k, 0, n, f"n is {n}")
        check_result_size((1, k), copy_count=16)  # Python's lists and integers.
        sample = sample_without_replacement(lambda count: self._draw_array("rand", (count,)), n, k)
        return np.array(sample, np.int64)

    @np.errstate(all="ignore")
    def normrnd(self, mu: Any, sigma: Any, *size: Any) -> Any:
        """Draw normal values. See `matpca.normrnd`."""
        parameters = {"mu": mu, "sigma": sigma}
        (mu, sigma), shape, dtype = read_parameters(OptionValidator("normrnd"), parameters, size)
        normals = self._draw_array("randn", shape, dtype)
        return _finish_result(normals * np.where(sigma < 0, np.nan, sigma) + mu, dtype)

    @np.errstate(all="ignore")
    def unifrnd(self, a: Any, b: Any, *size: Any) -> Any:
        """Draw uniform values between a and b. See `matpca.unifrnd`."""
        (a, b), shape, dtype = read_parameters(OptionValidator("unifrnd"), {"a": a, "b": b}, size)
        widths = np.where(a > b, np.nan, b - a)
        return _finish_result(a + widths * self._draw_array("rand", shape), dtype)

    def mvnrnd(self, mu: Any, Sigma: Any, n: Any = None) -> Array:
        """Draw rows from a multivariate normal distribution. See `matpca.mvnrnd`."""
        validator = OptionValidator("mvnrnd")
        means = as_local_matrix(mu, "mu", allow_nan=True)
        if means.shape[1] == 1 and np.size(Sigma) > 1:
            means = means.T
        row_count = len(means) if n is None else validator.validate_integer("n", n, 0)
        if len(means) not in (1, row_count):
            reason = f"mu has {len(means)} rows"
            raise validator.make_value_error("n", n, "that number, or one row in mu", reason)
        check_result_size((row_count, means.shape[1]), copy_count=2)
        factor = factor_covariance(validator, Sigma, means.shape[1])
        has_single = is_single(means.dtype) or is_single(np.asarray(Sigma).dtype)
        dtype = "float32" if has_single else "float64"
        rows = self._draw_array("randn", (row_count, len(factor)), dtype) @ factor + means
        is_one_vector = n is None and row_count == 1 and np.ndim(mu) < 2
        return np.asarray(rows[0] if is_one_vector else rows, dtype)

    def _call_generator(self, distribution: Distribution, arguments: Sequence[Any]) -> Any:
        validator = OptionValidator(distribution)
        if keyword := get_legacy_keyword(distribution, arguments):
            if len(arguments) == 1:
                return self._pair.get_legacy_state(distribution, keyword)
            return self._pair.seed_legacy_generator(distribution, keyword, arguments[1])
        sizes, dtype = split_class(validator, arguments, FLOAT_CLASSES)
        values = self._draw_array(distribution, read_shape(validator, sizes), dtype)
        if distribution == "rand" and dtype == "float32":
            values = np.minimum(values, _LARGEST_SINGLE_BELOW_ONE)
        return _finish_result(values, dtype or "float64")

    def _draw_array(
        self, distribution: Distribution, shape: Shape, dtype: str | None = None
    ) -> Array:
        """Draw float64 values in column-major order, for a result of `dtype`."""
        if distribution == "randn" and dtype == "float32":
            warn_not_established("the method for normal values in single precision")
        return self._pair.draw_values(distribution, math.prod(shape)).reshape(shape, order="F")


def get_legacy_keyword(distribution: Distribution, arguments: Sequence[Any]) -> str | None:
    """Return the keyword of a call such as ``rand('seed', 0)``, or None for a draw."""
    if len(arguments) not in (1, 2) or not isinstance(arguments[0], str):
        return None
    return keyword if (keyword := arguments[0].lower()) in LEGACY_GENERATORS[distribution] else None


def get_generator_pair(stream: RandStream) -> GeneratorPair:
    return stream._pair


def _finish_result(values: Any, dtype: str) -> Any:
    """Convert `values` to `dtype`, and a 0-D array to a NumPy scalar."""
    return np.asarray(values, dtype)[()]
