"""Helpers for all plots. matplotlib is imported on first use."""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.errors import import_optional_module
from matpca._calling.options import OptionValidator

# Prevents user text from being parsed as mathtext or TeX.
LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

MAX_LEGEND_INSIDE = 10
_MAX_LEGEND_ROWS, _MAX_LEGEND_LABEL_LENGTH = 25, 26
_OUTSIDE_LEGEND_STYLE = {
    "loc": "upper left",
    "bbox_to_anchor": (1, 1),
    "fontsize": "x-small",
    "frameon": False,
    "borderpad": 0,
    "labelspacing": 0.3,
    "columnspacing": 0.6,
    "handlelength": 1,
    "handletextpad": 0.3,
}


def is_axes(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("matplotlib.axes"), "Axes", ()))


def resolve_axes(validator: OptionValidator, ax: Any, is_3d: bool = False) -> Any:
    """Return `ax`, or else the current axes if they are empty, or else those of a new figure."""
    if ax is None:
        return _get_empty_axes(
            import_optional_module("matplotlib.pyplot", "plot"), "3d" if is_3d else "rectilinear"
        )
    if not is_axes(ax) or (ax.name == "3d") != is_3d:
        expected = "axes made with projection='3d'" if is_3d else "2-D matplotlib axes"
        raise validator.make_value_error("ax", ax, expected)
    return ax


def _get_empty_axes(pyplot: Any, projection: str) -> Any:
    figure = pyplot.gcf() if pyplot.get_fignums() else None
    if figure is not None and not figure.axes:
        return figure.add_subplot(projection=projection)
    if figure is not None and _is_empty(current := figure.gca()):
        if current.name == projection:
            return current
        if (subplot_spec := current.get_subplotspec()) is not None:
            parent = current.figure
            current.remove()
            return parent.add_subplot(subplot_spec, projection=projection)
    return pyplot.figure(layout="constrained").add_subplot(projection=projection)


def _is_empty(ax: Any) -> bool:
    """Return whether `ax` and every twin that overlays it, as in `pareto`, have no content."""
    bounds = ax.get_position().bounds
    overlaid_axes = (other for other in ax.figure.axes if other.get_position().bounds == bounds)
    return not any(other.has_data() or other.texts or other.tables for other in overlaid_axes)


def use_integer_ticks(axis: Any) -> None:
    axis.get_major_locator().set_params(integer=True, min_n_ticks=1)


def get_scatter_style(point_count: int) -> dict[str, Any]:
    is_dense = point_count > 2000
    return {
        "ls": "none",
        "ms": 1.5 if is_dense else 4,
        "alpha": 0.7,
        "mew": 0,
        "rasterized": is_dense,
    }


def hide_overlapping_labels(ax: Any, labels: list[Any]) -> None:
    """Hide, at draw time, each label that overlaps an earlier one."""
    from matpca.plot._labels import LabelCuller

    ax.add_artist(LabelCuller(ax, labels))
    ax.margins(0.08)


def truncate_label(label: str, max_length: int) -> str:
    """Remove the middle of a long label, because names often differ only at the end."""
    if len(label) <= max_length:
        return label
    return f"{label[: max_length // 2]}…{label[-((max_length - 1) // 2) :]}"


def format_component_label(index: int, explained: Array | None) -> str:
    if explained is None:
        return f"Component {index + 1}"
    return f"PC{index + 1} ({explained[index]:.1f}% of the variance)"


def as_labels(validator: OptionValidator, name: str, labels: Any, count: int) -> list[str]:
    if getattr(labels, "shape", None) in ((count, 1), (1, count)):
        labels = np.asarray(labels).ravel()
    is_sequence = hasattr(labels, "__len__") and getattr(labels, "ndim", 1) == 1
    if isinstance(labels, str) or not is_sequence or len(labels) != count:
        raise validator.make_value_error(name, labels, f"a list of {count} labels")
    return [str(label) for label in labels]


def add_legend(ax: Any, handles: list[Any], labels: list[str], **options: Any) -> None:
    """Add a legend of literal text. A long one is placed outside the axes, in columns."""
    is_long = len(labels) > MAX_LEGEND_INSIDE
    if is_long:
        labels = [truncate_label(label, _MAX_LEGEND_LABEL_LENGTH) for label in labels]
        options = {
            **options,
            **_OUTSIDE_LEGEND_STYLE,
            "ncols": math.ceil(len(labels) / _MAX_LEGEND_ROWS),
        }
    # Set afterwards, because legend() drops labels that start with an underscore.
    legend = ax.legend(handles, ["-"] * len(labels), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL_TEXT)
    if is_long and ax.figure.get_layout_engine() is None:  # The axes must be resized manually.
        box, legend_width = (
            ax.get_position(),
            legend.get_window_extent().width / ax.figure.bbox.width,
        )
        ax.set_position([box.x0, box.y0, max(box.width - legend_width, box.width / 3), box.height])
        ax.set_in_layout(True)


def accept_axes_first[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Allow the axes as the first positional argument, as MATLAB does."""
    call: Callable[..., R] = function

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        if args and is_axes(args[0]) and "ax" not in kwargs:
            return call(*args[1:], ax=args[0], **kwargs)
        return call(*args, **kwargs)

    return wrapper
