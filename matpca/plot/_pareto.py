"""MATLAB's ``pareto``."""

from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import as_local_matrix
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.results import pack_outputs
from matpca.plot._axes import (
    LITERAL_TEXT,
    accept_axes_first,
    as_labels,
    resolve_axes,
    truncate_label,
)

_validator = OptionValidator("pareto")

MAX_BARS = 10
_MAX_HORIZONTAL_CHARACTERS = 50
_SCALAR_TYPES: Any = (int, float, np.number)


class ParetoResult(NamedTuple):
    """The artists of `pareto`: (bars, line), and (left axes, right axes in percent)."""

    charts: tuple[Any, Any]
    ax: tuple[Any, Any]


@accept_axes_first
@bind_matlab_arguments
def pareto(
    y: Any, x: Any = None, threshold: float | None = None, *, ax: Any = None, nargout: int = 2
) -> Any:
    """Draw the largest values as bars, and their cumulative sum as a line.

    Parameters
    ----------
    y : (n,) array_like
        Not negative.
    x : sequence, optional
        Labels; by default the one-based indices in y. A scalar is taken as `threshold`.
    threshold : float, optional
        Bars are added until their fraction exceeds this, 0.95 by default, or there are ten.
    ax : matplotlib axes, optional
        It may also come first, as in MATLAB.
    nargout : int

    Returns
    -------
    charts : (BarContainer, Line2D)
    ax : (Axes, Axes)

    Examples
    --------
    >>> from matpca import pareto
    >>> bars, line = pareto([2, 3, 45, 20, 32]).charts
    >>> line.get_ydata()
    array([45., 77., 97.])
    """
    nargout = _validator.validate_nargout(nargout, 2)
    matrix = as_local_matrix(y, "y").astype(float)
    if 1 not in matrix.shape or matrix.min() < 0 or not 0 < matrix.sum() < 1e300:
        raise _validator.make_value_error(
            "y", y, "a vector with no negative value and a positive sum"
        )
    values = matrix.ravel()
    if threshold is None and isinstance(x, _SCALAR_TYPES):
        x, threshold = None, x
    fraction = 0.95
    if threshold is not None:
        fraction = _validator.validate_number(
            "threshold", threshold, "0 to 1", lambda number: 0 <= number <= 1
        )
    labels = None if is_unset(x) else as_labels(_validator, "x", x, len(values))
    order = np.argsort(-values, kind="stable")[:MAX_BARS]
    cumulative, total = np.cumsum(values[order]), values.sum()
    # Equality with the threshold adds one more bar, so allow for rounding error.
    order = order[: np.count_nonzero(cumulative <= fraction * total * (1 + 1e-14)) + 1]
    positions = np.arange(1, len(order) + 1)

    ax = resolve_axes(_validator, ax)
    bars = ax.bar(positions, values[order])
    (line,) = ax.plot(positions, cumulative[: len(order)], color="C1", marker=".")
    names = [truncate_label(labels[i], 24) if labels else str(i + 1) for i in order]
    needs_rotation = len(names) * max(map(len, names)) > _MAX_HORIZONTAL_CHARACTERS
    rotation_style = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if needs_rotation else {}
    )
    ax.set_xticks(positions, names, **rotation_style, **LITERAL_TEXT)
    ax.set_ylim(0, total)
    percent_axes = ax.twinx()
    percent_axes.set_ylim(0, 100)
    percent_axes.yaxis.set_major_formatter("{x:.0f}%")
    ax.figure.sca(ax)  # Later pyplot calls must apply to the bars, not to the twin.
    return pack_outputs(ParetoResult, nargout, (bars, line), (ax, percent_axes))
