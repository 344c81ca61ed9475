"""The control charts of process monitoring."""

from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._functions.monitor import MonitorResult
from matpca.plot._axes import add_legend, get_scatter_style, resolve_axes, use_integer_ticks

_validator = OptionValidator("monitor")


@bind_matlab_arguments
def monitor(monitored: MonitorResult, *, ax: Any = None) -> list[Any]:
    """Plot Hotelling's T² and the squared prediction error of each row, against their limits.

    Parameters
    ----------
    monitored : MonitorResult
        From ``result.monitor(Xnew, k)``.
    ax : matplotlib axes or a pair of them, optional
        A single one is split into two subplots.

    Returns
    -------
    list of Line2D
        The values, the limit and the rows above it: first for T², then for the SPE.

    Examples
    --------
    >>> from matpca import datasets, pca, plot
    >>> len(plot.monitor(pca(datasets.hald()).monitor(None, 2)))
    6
    """
    if not isinstance(monitored, MonitorResult):
        raise _validator.make_value_error(
            "monitored", monitored, "the return value of result.monitor(Xnew, k)"
        )
    upper, lower = _resolve_axes_pair(ax)
    artists = _draw_chart(upper, "T²", np.asarray(monitored.tsquared), monitored.tsquared_limit)
    artists += _draw_chart(lower, "SPE", np.asarray(monitored.spe), monitored.spe_limit)
    lower.set_xlabel("Observation")
    return artists


def _resolve_axes_pair(ax: Any) -> tuple[Any, Any]:
    if isinstance(ax, list | tuple | np.ndarray) and len(ax) == 2:
        return resolve_axes(_validator, ax[0]), resolve_axes(_validator, ax[1])
    upper = resolve_axes(_validator, ax)
    if upper.get_subplotspec() is None:
        raise _validator.make_value_error("ax", ax, "a subplot, or a pair of axes")
    grid = upper.get_subplotspec().subgridspec(2, 1)
    upper.set_subplotspec(grid[0])
    upper.tick_params(labelbottom=False)
    return upper, upper.figure.add_subplot(grid[1], sharex=upper)


def _draw_chart(ax: Any, name: str, values: Array, limit: float) -> list[Any]:
    row_numbers, exceeds_limit = np.arange(1, len(values) + 1), values > limit
    artists = ax.plot(
        row_numbers, values, color="C0", lw=0.8, marker="." if len(row_numbers) <= 100 else ""
    )
    artists.append(ax.axhline(limit, color="C3", ls="--", lw=1))
    artists += ax.plot(
        row_numbers[exceeds_limit],
        values[exceeds_limit],
        color="C3",
        marker="o",
        **get_scatter_style(len(row_numbers)),
    )
    ax.set_ylabel(name)
    ax.set_ylim(bottom=0)
    use_integer_ticks(ax.xaxis)
    labels = [
        f"limit {limit:.4g}",
        f"{np.count_nonzero(exceeds_limit):,} of {len(row_numbers):,} above it",
    ]
    # Outside the axes, so that it cannot obscure a point above the limit.
    legend_position = {
        "loc": "lower right",
        "bbox_to_anchor": (1, 1),
        "borderpad": 0,
        "borderaxespad": 0.2,
    }
    add_legend(ax, artists[1:], labels, ncols=2, frameon=False, fontsize="small", **legend_position)
    return list(artists)
