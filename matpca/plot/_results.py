"""Plots of the results of ``pca``, ``denoise`` and ``crosscheck``."""

from typing import Any

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix, as_matrix, ensure_real
from matpca._calling.frames import get_labels
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._crosscheck.report import Report
from matpca._rules import count_components_to_reach
from matpca.plot._axes import (
    LITERAL_TEXT,
    MAX_LEGEND_INSIDE,
    add_legend,
    as_labels,
    format_component_label,
    get_scatter_style,
    hide_overlapping_labels,
    resolve_axes,
    truncate_label,
    use_integer_ticks,
)
from matpca.plot._explained_variance import get_explained_percent

MAX_GROUPS = 50
_MAX_SCREE_BARS = 50
_MARKERS = "os^Dv"


@bind_matlab_arguments
def scree(result: Any, threshold: float | None = 95, *, ax: Any = None) -> list[Any]:
    """Plot the explained variance of each component, its cumulative sum, and a threshold.

    Parameters
    ----------
    result : result
        Of pca, princomp, pcacov, ppca, pca2, factoran, plsregress, eig or svd, or a fitted
        MatlabPCA. Percentages refer to the total variance, including a model's noise.
    threshold : float or None
        In percent. The legend says how many components reach it.
    ax : matplotlib axes, optional

    Returns
    -------
    list
        The bars (one filled step line above 50 components), the cumulative line and, unless it
        is None, the threshold's line.

    Examples
    --------
    >>> from matpca import datasets, pca, plot
    >>> bars, cumulative, level = plot.scree(pca(datasets.hald()))
    """
    validator = OptionValidator("scree")
    explained = get_explained_percent(result)
    if explained is None or len(explained) == 0:
        raise validator.make_value_error(
            "result", result, "a whole result with variances, as pca(X) returns it"
        )
    threshold_percent = (
        None if threshold is None else validator.validate_percent("threshold", threshold)
    )
    ax = resolve_axes(validator, ax)
    positions, uses_bars = np.arange(1, len(explained) + 1), len(explained) <= _MAX_SCREE_BARS
    edges = np.arange(len(explained) + 1) + 0.5
    artists = [
        ax.bar(positions, explained) if uses_bars else ax.stairs(explained, edges, fill=True)
    ]
    artists += ax.plot(
        positions, np.cumsum(explained), color="C1", marker="o" if uses_bars else "", ms=4
    )
    labels = ["each component", "cumulative"]
    if threshold_percent is not None:
        artists.append(ax.axhline(threshold_percent, color="0.4", ls="--", lw=1))
        labels.append(
            f"{threshold_percent:g}%, {_describe_threshold(explained, threshold_percent)}"
        )
    ax.set(xlabel="Component", ylabel="Explained variance (%)", ylim=(0, 104))
    use_integer_ticks(ax.xaxis)
    add_legend(ax, artists, labels, loc="center right")
    return artists


def _describe_threshold(explained: Array, threshold_percent: float) -> str:
    unexplained = 100 - explained.sum()
    percentages = np.append(explained, unexplained) if unexplained > 1e-4 else explained
    count = count_components_to_reach(percentages, threshold_percent)
    return f"reached by {count}" if count <= len(explained) else "not reached"


@bind_matlab_arguments
def scores(result: Any, groups: Any = None, components: Any = None, *, ax: Any = None) -> list[Any]:
    """Plot the observations in two components, coloured by group.

    Parameters
    ----------
    result : result
        Of pca, princomp, ppca or pca2.
    groups : (n,) sequence, optional
        A label for each observation; at most 50 different ones.
    components : sequence of int, optional
        One or two, counted from 1. One is drawn against the observation's number. The default
        is the first two that exist.
    ax : matplotlib axes, optional

    Returns
    -------
    list of Line2D
        One for each group, in order of first appearance.

    Examples
    --------
    >>> from matpca import datasets, pca, plot
    >>> len(plot.scores(pca(datasets.hald()), ["early"] * 6 + ["late"] * 7))
    2
    """
    validator = OptionValidator("scores")
    score: Any = getattr(result, "score", getattr(result, "Score", None))
    if len(getattr(score, "shape", ())) != 2 or score.shape[1] == 0:
        raise validator.make_value_error(
            "result", result, "a whole result with scores, as pca(X) returns it"
        )
    component_count, explained = score.shape[1], get_explained_percent(result)
    requested = [1, 2][:component_count] if components is None else components
    if not isinstance(requested, list | tuple | range) or len(requested) not in (1, 2):
        raise validator.make_value_error(
            "components", components, "one or two numbers, such as (1, 3)"
        )
    indices = [
        validator.validate_integer("components", number, 1, component_count) - 1
        for number in requested
    ]
    points = np.asarray(score[:, indices])
    ensure_real(points, "score")
    axis_labels = [format_component_label(index, explained) for index in indices]
    if len(indices) == 1:
        points = np.column_stack([np.arange(1, len(points) + 1), points])
        axis_labels.insert(0, "Observation")
    group_labels = (
        [""] * len(points)
        if groups is None
        else as_labels(validator, "groups", groups, len(points))
    )
    names, group_array = list(dict.fromkeys(group_labels)), np.array(group_labels)
    if len(names) > MAX_GROUPS:
        raise validator.make_error(
            "TooManyGroups", f"there are {len(names)} groups; use {MAX_GROUPS} at most."
        )
    ax = resolve_axes(validator, ax)
    artists = [
        ax.plot(
            *points[group_array == name].T,
            marker=_MARKERS[i // 10],
            **get_scatter_style(len(points)),
        )[0]
        for i, name in enumerate(names)
    ]
    ax.set(xlabel=axis_labels[0], ylabel=axis_labels[1])
    if groups is not None:
        location = "best" if len(points) <= 2000 else "upper right"
        add_legend(
            ax, artists, names, loc=location, markerscale=6 / get_scatter_style(len(points))["ms"]
        )
    if len(names) > MAX_LEGEND_INSIDE:
        _label_group_centres(ax, artists, names)
    return artists


def _label_group_centres(ax: Any, groups: list[Any], names: list[str]) -> None:
    """Label each group at its median, because a long legend is hard to match with the markers."""
    style = {"ha": "center", "va": "center", "size": "x-small", **LITERAL_TEXT}
    # Remove the leading words that all long names have in common.
    words = [name.split(" ") for name in names]
    while max(map(len, names)) > 12 and all(w[1:] and w[0] == words[0][0] for w in words):
        words = [w[1:] for w in words]
        names = list(map(" ".join, words))
    labels = []
    for group, name in zip(groups, names, strict=True):
        points = group.get_xydata()
        if len(complete_points := points[~np.isnan(points).any(axis=1)]):
            labels.append(
                ax.text(*np.median(complete_points, axis=0), truncate_label(name, 12), **style)
            )
    if labels:
        hide_overlapping_labels(ax, labels)


@bind_matlab_arguments
def reconstruction(
    X: Any, rebuilt: Any, *, names: Any = None, signals: Any = None, ax: Any = None
) -> list[Any]:
    """Plot the data, overlaid with its reconstruction.

    Two columns are drawn as a scatter plot, in which a one-component reconstruction is the
    principal line. More are drawn as signals, one for each column, before and after.

    Parameters
    ----------
    X, rebuilt : (n, p) array_like
        ``rebuilt`` comes from ``denoise(X)`` or ``result.reconstruct(k)``.
    names : sequence of str, optional
        Of the columns; by default a DataFrame's own.
    signals : sequence of int, optional
        The columns to draw as signals, counted from 0. The default is the first three.
    ax : matplotlib axes, optional

    Returns
    -------
    list of Line2D
        The data and then its reconstruction, for the scatter plot or for each signal.

    Examples
    --------
    >>> from matpca import datasets, denoise, plot
    >>> len(plot.reconstruction(datasets.hald(), denoise(datasets.hald())))
    6
    """
    validator = OptionValidator("reconstruction")
    original, reconstructed = as_matrix(X), as_matrix(rebuilt, "rebuilt")
    row_count, column_count = original.shape
    if reconstructed.shape != original.shape:
        raise validator.make_error(
            "BadShape", f"rebuilt is {reconstructed.shape}; pass X's shape, {original.shape}."
        )
    names = get_labels(X)[1] if names is None else names
    names = (
        [f"x{j + 1}" for j in range(column_count)]
        if names is None
        else as_labels(validator, "names", names, column_count)
    )
    is_scatter = column_count == 2 and signals is None
    requested = range(min(column_count, 3)) if signals is None else signals
    if not isinstance(requested, list | tuple | range) or not requested:
        raise validator.make_value_error("signals", signals, "a list of column indices")
    indices = [
        validator.validate_integer("signals", column, 0, column_count - 1) for column in requested
    ]
    original = as_local_matrix(np.asarray(original[:, indices]), "X", allow_nan=True)
    reconstructed = as_local_matrix(
        np.asarray(reconstructed[:, indices]), "rebuilt", allow_nan=True
    )
    ax = resolve_axes(validator, ax)
    if is_scatter:
        artists = ax.plot(*original.T, marker="o", color="0.6", **get_scatter_style(row_count))
        artists += ax.plot(*reconstructed.T, marker="o", color="C3", **get_scatter_style(row_count))
        ax.set_xlabel(names[0], **LITERAL_TEXT)
        ax.set_ylabel(names[1], **LITERAL_TEXT)
        ax.set_aspect("equal", adjustable="datalim")  # Keeps the projection orthogonal.
        add_legend(
            ax,
            artists,
            ["data", f"rebuilt{_format_retained_variance(original, reconstructed)}"],
            loc="upper left",
        )
        return list(artists)
    artists, samples = [], np.arange(1, row_count + 1)
    for i in range(len(indices)):
        artists += ax.plot(samples, original[:, i], color=f"C{i}", lw=0.7, alpha=0.35)
        artists += ax.plot(samples, reconstructed[:, i], color=f"C{i}", lw=1.4)
    ax.set(xlabel="Observation", ylabel="Value (faint: before, solid: after)")
    labels = [
        names[j] + _format_retained_variance(original[:, [i]], reconstructed[:, [i]])
        for i, j in enumerate(indices)
    ]
    if len(labels) > MAX_LEGEND_INSIDE:
        labels = [label.replace(" of the variance)", ")") for label in labels]
    add_legend(ax, artists[1::2], labels, loc="upper right")
    return list(artists)


def _format_retained_variance(original: Array, reconstructed: Array) -> str:
    is_complete = ~np.isnan(original + reconstructed).any(axis=1)
    if is_complete.sum() < 2 or not (total := original[is_complete].var(axis=0).sum()) > 0:
        return ""
    residual = np.square(original - reconstructed)[is_complete].mean(axis=0).sum()
    return f" ({100 * max(1 - residual / total, 0):.1f}% of the variance)"


@bind_matlab_arguments
def errors(report: Report, *, ax: Any = None) -> list[Any]:
    """Plot a cross-check's errors by component, against their tolerances.

    Parameters
    ----------
    report : Report
    ax : matplotlib axes, optional

    Returns
    -------
    list of Line2D
        The errors and then the tolerances, for each output. An output that has no components,
        such as mu, is one point, at 'all'.

    Examples
    --------
    >>> from matpca import crosscheck, datasets, pca, plot
    >>> X = datasets.hald()
    >>> error, tolerance = plot.errors(crosscheck(X, coeff=pca(X).coeff.round(4)))
    """
    validator = OptionValidator("errors")
    if not isinstance(report, Report):
        raise validator.make_value_error("report", report, "the result of crosscheck")
    ax = resolve_axes(validator, ax)
    artists, labels = [], []
    for i, (name, output) in enumerate(report.outputs.items()):
        component_errors, tolerances = output.errors, output.tolerances
        positions = np.arange(1, len(component_errors) + 1)
        if name in ("mu", "tsquared") or len(component_errors) == 0:
            positions, component_errors, tolerances = (
                np.zeros(1, int),
                np.array([output.error]),
                np.array([output.tolerance]),
            )
        # A logarithmic axis cannot show zero.
        floor = np.where(tolerances > 0, tolerances * 1e-4, 1e-17)
        artists += ax.plot(
            positions, np.maximum(component_errors, floor), color=f"C{i}", marker="o", ms=4
        )
        artists += ax.plot(
            positions, np.maximum(tolerances, floor), color=f"C{i}", ls="--", lw=1, marker="_"
        )
        labels.append(name if output.passed else f"{name}: fails")
    ax.set(xlabel="Component", ylabel="Largest error (dashed: tolerance)", yscale="log")
    ax.xaxis.set_major_formatter(lambda position, _: f"{position:.0f}" if position else "all")
    ax.set_title(f"{report.verdict}: {report.brief_call or 'no input'}", **LITERAL_TEXT)
    use_integer_ticks(ax.xaxis)
    add_legend(ax, artists[::2], labels, loc="upper left", bbox_to_anchor=(1, 1))
    return artists
