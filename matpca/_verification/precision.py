"""The precision with which an array was computed and stored."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, is_single

_HALF_ULP = 0.5001  # With a margin for the binary representation of a decimal.
_SAMPLE_SIZE = 1024
# Outside this range, scaling by a power of ten overflows or underflows.
_MIN_MAGNITUDE, _MAX_MAGNITUDE = 1e-290, 1e290
# A pattern of digits counts only if unrounded values would show it with a lower probability.
_MAX_COINCIDENCE = 0.02
# An input with fewer decimals or digits holds measurements, which are exact.
_MIN_INPUT_DECIMALS, _MIN_INPUT_DIGITS = 3, 4
# Rounding leaves a nonzero last digit in 90% of values. Small samples get a further margin.
_MIN_LAST_DIGIT_FRACTION = 0.7
_DISPLAY_DIGITS = 4  # MATLAB's `format short`.


@dataclass(frozen=True)
class Precision:
    """`is_single` describes the arithmetic; `decimals` and `digits` describe later rounding.

    If both `decimals` and `digits` are set, each cell gets the coarser of the two. `atol` and
    `rtol` are the user's, and replace every other bound with ``atol + rtol * max|actual|``.
    """

    is_single: bool = False
    decimals: int | None = None
    digits: int | None = None
    atol: float | None = None
    rtol: float | None = None
    label: str = ""

    @property
    def is_overridden(self) -> bool:
        return self.atol is not None or self.rtol is not None

    @property
    def is_rounded(self) -> bool:
        return self.decimals is not None or self.digits is not None

    def __str__(self) -> str:
        if self.is_overridden:
            return "caller's tolerance"
        return self.label or ("single" if self.is_single else "double")

    def compute_rounding_error(self, values: Array) -> Any:
        """Return the largest change that storage made to each value, as a scalar or an array."""
        half_ulp = _HALF_ULP * (2**0.5 if np.iscomplexobj(values) else 1)  # Two parts are rounded.
        decimal_error = 0.0 if self.decimals is None else half_ulp * 10.0**-self.decimals
        if self.digits is None:
            return decimal_error
        magnitudes = np.maximum(np.abs(values.real), np.abs(values.imag))
        in_range = (magnitudes > _MIN_MAGNITUDE) & (magnitudes < np.inf)
        exponents = _compute_exponents(np.where(in_range, magnitudes, _MIN_MAGNITUDE))
        return np.maximum(decimal_error, half_ulp * 10.0 ** (exponents - self.digits))


PRECISIONS = {
    "double": Precision(),
    "single": Precision(is_single=True),
    "printed": Precision(decimals=_DISPLAY_DIGITS, label="4 decimals"),
}


def _compute_exponents(magnitudes: Array, eps: float = 1e-7) -> Array:
    """Count the digits before the point. A power of ten may be stored `eps` too small."""
    exponents: Array = np.floor(np.log10(magnitudes) + eps) + 1
    return exponents


def _sample_magnitudes(values: Array) -> Array:
    """Sample nonzero magnitudes from the whole array. Zeros look rounded in any precision."""
    step = values.size // _SAMPLE_SIZE + 1
    for part in (values.flat[:: step | 1], values):
        magnitudes = np.abs(part.real).ravel().astype(float)
        sample: Array = magnitudes[(magnitudes > _MIN_MAGNITUDE) & (magnitudes < _MAX_MAGNITUDE)]
        if len(sample) ** 2 >= _SAMPLE_SIZE or step == 1:
            break
    return sample[:_SAMPLE_SIZE]


def _count_decimals(sorted_sample: Array, counts: range, eps: float) -> int | None:
    """Return the first of `counts` after which every value's decimal expansion ends."""
    scaled = sorted_sample * 10.0 ** np.array(counts)[:, None]
    is_whole = (np.abs(scaled - np.rint(scaled)) <= eps * scaled).all(axis=1)
    # Beyond the digits of the floating-point type, every number looks rounded.
    is_whole &= scaled[:, len(sorted_sample) // 2] * eps < _MAX_COINCIDENCE
    return counts[int(is_whole.argmax())] if is_whole.any() else None


def infer_precision(values: Array) -> Precision:
    """Infer the precision from the dtype and the digits of `values`."""
    has_single_dtype, sample = is_single(values.dtype), np.sort(_sample_magnitudes(values))
    if len(sample) == 0:
        return Precision(has_single_dtype)
    as_single = np.minimum(sample, 3e38).astype(np.float32)
    fits_single = has_single_dtype or bool(np.array_equal(sample, as_single))
    eps = 2.0**-23 if fits_single else 2.0**-50
    exponents = _compute_exponents(sample, eps)
    digits = _count_decimals(sample / 10.0**exponents, range(2, 15), 2 * eps)
    # MATLAB prints large values under a common factor, which rounds them to tens or more.
    min_decimals = -12 if digits is not None and digits >= _DISPLAY_DIGITS else 0
    decimals = _count_decimals(sample, range(min_decimals, 17), eps)
    if decimals is None and digits is None:
        return Precision(fits_single)
    by_decimals = decimals is not None and (digits is None or decimals <= digits - exponents.mean())
    label = f"{decimals} decimals" if by_decimals else f"{digits} digits"
    precision = Precision(has_single_dtype, decimals, digits, label=label)
    if min(len(sample), digits or 0) <= np.finfo(np.float32).precision + 1:
        return precision
    # Text with more digits than float32 holds shows whether it was printed from float32.
    rounding = precision.compute_rounding_error(sample)
    probability = np.prod(np.fmin(2 * rounding / np.spacing(as_single), 1))
    was_single = probability < _MAX_COINCIDENCE and np.all(np.abs(sample - as_single) <= rounding)
    return replace(precision, is_single=has_single_dtype or bool(was_single))


def infer_input_rounding(values: Array, output_precision: Precision) -> Precision | None:
    """Return the rounding of the input `values` if it equals `output_precision`, or else None."""
    precision, sample = infer_precision(values), _sample_magnitudes(values)
    decimals, digits = precision.decimals or 0, precision.digits or 0
    candidates: list[tuple[Precision, Any]] = []
    if decimals == output_precision.decimals and decimals >= _MIN_INPUT_DECIMALS:
        candidates.append((Precision(decimals=decimals), decimals))
    if digits == output_precision.digits and digits >= _MIN_INPUT_DIGITS:
        candidates.append((Precision(digits=digits), digits - _compute_exponents(sample)))
    for rounding, decimal_counts in candidates:
        last_digits = np.rint(sample * 10.0**decimal_counts) % 10
        if np.mean(last_digits != 0) > _MIN_LAST_DIGIT_FRACTION - 0.5 / np.sqrt(len(sample)):
            return rounding
    return None
