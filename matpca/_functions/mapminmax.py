"""MATLAB's ``mapminmax``."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypedDict, Unpack, overload

import numpy as np

from matpca._calling.arrays import Array, as_matrix, ensure_real
from matpca._calling.frames import attach_labels
from matpca._calling.operands import as_local_array, cast_to_input_precision
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs

_validator = OptionValidator("mapminmax")


@set_public_module
@dataclasses.dataclass(eq=False, kw_only=True, slots=True)
class MapminmaxSettings:
    """`mapminmax`'s PS. The mapping is read from xmin, xmax, ymin and ymax, which may be edited."""

    name: str = "mapminmax"
    xrows: int
    xmax: Array
    xmin: Array
    xrange: Array
    yrows: int
    ymax: float
    ymin: float
    yrange: float
    gain: Array
    xoffset: Array
    no_change: bool


@set_public_module
@add_result_methods
class MapminmaxResult(NamedTuple):
    """The outputs of `mapminmax`."""

    Y: Array
    PS: MapminmaxSettings


class _Options(TypedDict, total=False):
    ymin: Any
    ymax: Any


@overload
def mapminmax(
    X: Literal["apply", "reverse"], data: Any, PS: Any, /, *, nargout: Literal[1] = 1
) -> Array: ...
@overload
def mapminmax(
    X: Any, *args: Any, nargout: Literal[2] = 2, **options: Unpack[_Options]
) -> MapminmaxResult: ...
@overload
def mapminmax(X: Any, *args: Any, nargout: Literal[1], **options: Unpack[_Options]) -> Array: ...
@overload
def mapminmax(X: Any, *args: Any, nargout: int, **options: Unpack[_Options]) -> Any: ...
@set_public_module
@bind_matlab_arguments(flags={})
def mapminmax(
    X: Any, ymin: Any = None, ymax: Any = None, *pairs: Any, nargout: int | None = None
) -> Any:
    """Map the extremes of each row, not column, to −1 and 1.

    ``mapminmax("apply", X, PS)`` maps further data in the same way, without clipping, and
    ``mapminmax("reverse", Y, PS)`` maps back. Both return one array. PS may be a mapping.

    Parameters
    ----------
    X : (p, n) array_like
        One variable per row; a 1-D array is one row. NaN is skipped, and stays NaN.
    ymin, ymax : float, optional
        The ends of the interval. In place of both, pass a PS or a mapping that has them.
    *pairs
        ymin and ymax as MATLAB's ``'Name', value`` pairs.
    nargout : int, optional

    Returns
    -------
    Y : array
        Of X's shape. A row that is constant, or contains Inf, is unchanged.
    PS : MapminmaxSettings
        The mapping, with MATLAB's fields.

    Examples
    --------
    >>> from matpca import mapminmax
    >>> Y, PS = mapminmax([1, 2, 5], 0, 1)
    >>> mapminmax("apply", [3, 9], PS)
    array([0.5, 2. ])
    """
    if isinstance(X, str):
        _validator.validate_nargout(1 if nargout is None else nargout, 1)
        reverse = _validator.validate_choice("X", X, ("apply", "reverse")) == "reverse"
        return _apply_settings(ymin, ymax, reverse)
    nargout = _validator.validate_nargout(2 if nargout is None else nargout, 2)
    if is_unset(ymax) and (_has_field(ymin, "ymin") or _has_field(ymin, "ymax")):
        ymin, ymax = _get_field(ymin, "ymin"), _get_field(ymin, "ymax")
    array = as_local_array(X, "X")
    rows = _as_rows(array, 1)
    xmin, xmax = (extreme.reduce(rows, axis=1).astype(float) for extreme in (np.fmin, np.fmax))
    settings = _make_settings(xmin, xmax, *_validate_interval(ymin, ymax))
    Y = _map_rows(rows, settings.xoffset, settings.gain, settings.ymin, reverse=False)
    return pack_outputs(
        MapminmaxResult, nargout, attach_labels(Y.reshape(array.shape), X), settings
    )


def _has_field(struct: Any, name: str) -> bool:
    return name in struct if isinstance(struct, Mapping) else hasattr(struct, name)


def _get_field(struct: Any, name: str) -> Any:
    return struct.get(name) if isinstance(struct, Mapping) else getattr(struct, name, None)


def _as_rows(array: Array, variable_count: int) -> Array:
    """Convert to one variable per row. A 1-D array is a row if ``variable_count`` is 1."""
    ensure_real(array, "X")
    matrix: Array = as_matrix(array, "X")
    return matrix.T if array.ndim == 1 and variable_count == 1 else matrix


def _validate_interval(ymin: Any, ymax: Any) -> tuple[float, float]:
    low = (
        -1.0
        if is_unset(ymin)
        else _validator.validate_number("ymin", ymin, "a number", lambda _: True)
    )
    high = 1.0 if is_unset(ymax) else ymax
    return low, _validator.validate_number(
        "ymax", high, f"a number above ymin, {low:g}", lambda y: y > low
    )


def _make_settings(xmin: Array, xmax: Array, ymin: float, ymax: float) -> MapminmaxSettings:
    xrange = xmax - xmin
    gain = (ymax - ymin) / xrange
    is_mapped = np.isfinite(xrange) & np.isfinite(gain)
    gain, xoffset = np.where(is_mapped, gain, 1), np.where(is_mapped, xmin, ymin)
    return MapminmaxSettings(
        xrows=len(xmin),
        xmax=xmax,
        xmin=xmin,
        xrange=xrange,
        yrows=len(xmin),
        ymax=ymax,
        ymin=ymin,
        yrange=ymax - ymin,
        gain=gain,
        xoffset=xoffset,
        no_change=bool(((gain == 1) & (xoffset == ymin)).all()),
    )


def _map_rows(rows: Array, xoffset: Array, gain: Array, ymin: float, reverse: bool) -> Array:
    if reverse:
        mapped = np.subtract(rows, ymin, dtype=float)
        mapped /= gain[:, None]
        mapped += xoffset[:, None]
    else:
        mapped = rows - xoffset[:, None]
        mapped *= gain[:, None]
        mapped += ymin
    unchanged = (gain == 1) & (xoffset == ymin)
    mapped[unchanged] = rows[unchanged]  # Copied, to avoid rounding errors.
    return cast_to_input_precision(mapped, rows)


def _apply_settings(data: Any, PS: Any, reverse: bool) -> Array:
    def read_vector(name: str) -> Array:
        values = as_local_array(_get_field(PS, name), f"PS.{name}")
        ensure_real(values, f"PS.{name}")
        return values.astype(float).reshape(-1)

    has_extremes = all(_has_field(PS, name) for name in ("xmin", "xmax", "ymin", "ymax"))
    if not (has_extremes or all(_has_field(PS, name) for name in ("xoffset", "gain", "ymin"))):
        raise _validator.make_value_error(
            "PS", PS, "mapminmax's second output, or a mapping with its fields"
        )
    names = ("xmin", "xmax") if has_extremes else ("xoffset", "gain")
    first, second = map(read_vector, names)
    if len(first) != len(second):
        raise _validator.make_error(
            "BadPS", "PS.{} and PS.{} differ in length; give one value per row.".format(*names)
        )
    if has_extremes:
        settings = _make_settings(
            first, second, *_validate_interval(_get_field(PS, "ymin"), _get_field(PS, "ymax"))
        )
        xoffset, gain, ymin = settings.xoffset, settings.gain, settings.ymin
    else:  # Code generated from a network stores only these fields.
        xoffset, gain = first, second
        ymin = _validator.validate_number(
            "ymin", _get_field(PS, "ymin"), "a number", lambda _: True
        )

    array = as_local_array(data, "X")
    rows = _as_rows(array, len(gain))
    if len(gain) not in (1, len(rows)):
        raise _validator.make_error(
            "UnequalRows",
            f"the data has {len(rows)} rows, but PS is for {len(gain)}; pass one variable per row.",
        )
    xoffset, gain = (np.broadcast_to(values, len(rows)) for values in (xoffset, gain))
    mapped: Array = attach_labels(
        _map_rows(rows, xoffset, gain, ymin, reverse).reshape(array.shape), data
    )
    return mapped
