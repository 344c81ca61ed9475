"""MATLAB's ``biplot``."""

from typing import Any

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._rules import apply_sign_convention
from matpca.plot._axes import (
    LITERAL_TEXT,
    accept_axes_first,
    as_labels,
    format_component_label,
    hide_overlapping_labels,
    resolve_axes,
)
from matpca.plot._style import convert_line_properties

_validator = OptionValidator("biplot")

# Above this count, all observations share one artist.
MAX_SEPARATE_OBSERVATIONS = 1000
# Above this count of labels or variables, lines are thinner and overlapping labels are hidden.
MAX_SPARSE_COUNT = 25


@accept_axes_first
@bind_matlab_arguments
def biplot(
    coefs: Any,
    *pairs: Any,
    Scores: Any = None,
    VarLabels: Any = None,
    ObsLabels: Any = None,
    Positive: bool | str = False,
    Explained: Any = None,
    Color: Any = None,
    LineStyle: str | None = None,
    LineWidth: float | None = None,
    Marker: str | None = None,
    MarkerSize: float | None = None,
    MarkerEdgeColor: Any = None,
    MarkerFaceColor: Any = None,
    LineJoin: str | None = None,
    DisplayName: str | None = None,
    Tag: str | None = None,
    Visible: bool | str | None = None,
    Clipping: bool | str | None = None,
    Parent: Any = None,
    ax: Any = None,
) -> list[Any]:
    """Draw the variables as vectors, and the observations as points, in two or three components.

    Each column of ``coefs`` is flipped so that its largest entry is positive, and the scores
    with it. The scores are scaled so that the largest equals the longest vector.

    Parameters
    ----------
    coefs : (p, 2) or (p, 3) array_like
    *pairs
        MATLAB's ``'Name', value`` pairs.
    Scores : (n, 2) or (n, 3) array_like, optional
    VarLabels, ObsLabels : sequence of str, optional
        With more than 25, a label is hidden if it overlaps one further from the origin.
    Positive : bool
        Show the positive quadrant only.
    Explained : array_like, optional
        `pca`'s explained, for the axis labels.
    Color, LineStyle, LineWidth, Marker, MarkerSize, MarkerEdgeColor, MarkerFaceColor : optional
        Line properties, with MATLAB's values, such as 'square', or matplotlib's.
    LineJoin, DisplayName, Tag, Visible, Clipping : optional
        Further line properties.
    ax, Parent : matplotlib axes, optional
        They may also come first, as in MATLAB.

    Returns
    -------
    list of artists
        The variables' lines, markers and labels; the observations' markers and labels; the axis
        line. Their ``gid`` is MATLAB's tag. Above 1,000 observations, one line holds all their
        markers.

    Examples
    --------
    >>> from matpca import biplot, datasets, pca
    >>> coeff, score = pca(datasets.hald(), NumComponents=2, nargout=2)
    >>> len(biplot(coeff, Scores=score))
    22
    """
    vectors = as_local_matrix(coefs, "coefs").astype(float)
    variable_count, column_count = vectors.shape
    if column_count not in (2, 3):
        raise _validator.make_error(
            "BadCoefs", f"coefs has {column_count} columns; pass coefs[:, :2] or [:, :3]."
        )
    vectors, signs = apply_sign_convention(vectors, np.dtype(float))
    points = np.empty((0, column_count))
    if not is_unset(Scores):
        points = as_local_matrix(Scores, "Scores", allow_nan=True)
        if points.shape[1] != column_count:
            raise _validator.make_error(
                "BadScores", f"Scores has {points.shape[1]} columns; pass {column_count}."
            )
        max_score = np.nanmax(np.abs(points), initial=0) or 1
        points = points / max_score * signs * np.hypot.reduce(vectors, axis=1).max()
    variable_names = (
        [] if is_unset(VarLabels) else as_labels(_validator, "VarLabels", VarLabels, variable_count)
    )
    observation_names = (
        [] if is_unset(ObsLabels) else as_labels(_validator, "ObsLabels", ObsLabels, len(points))
    )
    is_positive = _validator.validate_flag("Positive", Positive)
    explained = None if is_unset(Explained) else as_local_matrix(Explained, "Explained").ravel()
    if explained is not None and len(explained) < column_count:
        raise _validator.make_value_error(
            "Explained", Explained, f"at least {column_count} percentages"
        )
    marker_properties = convert_line_properties(
        _validator,
        Marker=Marker,
        MarkerSize=MarkerSize,
        MarkerEdgeColor=MarkerEdgeColor,
        MarkerFaceColor=MarkerFaceColor,
    )
    line_properties = convert_line_properties(
        _validator, LineStyle=LineStyle, LineWidth=LineWidth, LineJoin=LineJoin
    )
    common_properties = convert_line_properties(
        _validator,
        Color=Color,
        DisplayName=DisplayName,
        Tag=Tag,
        Visible=Visible,
        Clipping=Clipping,
    )
    ax = resolve_axes(_validator, Parent if ax is None else ax, is_3d=column_count == 3)

    marker_style = {"ls": "none", "marker": ".", **common_properties, **marker_properties}
    thin_style = (
        {"lw": 0.5, "alpha": max(0.15, MAX_SPARSE_COUNT / variable_count)}
        if variable_count > MAX_SPARSE_COUNT
        else {}
    )
    segments = np.stack([np.zeros_like(vectors), vectors], axis=1)
    artists = _draw_lines(
        ax,
        "varline",
        segments,
        {"color": "C0", **thin_style, **common_properties, **line_properties},
    )
    artists += _draw_lines(
        ax,
        "varmarker",
        _as_markers(vectors),
        {"color": "C0", **_get_marker_size(variable_count), **marker_style},
    )
    is_dense = len(variable_names) + len(observation_names) > MAX_SPARSE_COUNT
    variable_labels = _draw_labels(
        ax, "varlabel", vectors, variable_names, variable_count > MAX_SPARSE_COUNT
    )
    has_separate_artists = len(points) <= MAX_SEPARATE_OBSERVATIONS
    observations = _as_markers(points) if has_separate_artists else points[None]
    observation_style = {"color": "C3", "zorder": 1.5, **_get_marker_size(len(points))}
    markers = _draw_lines(ax, "obsmarker", observations, {**observation_style, **marker_style})
    observation_labels = _draw_labels(ax, "obslabel", points, observation_names, is_dense)
    artists += [*variable_labels, *markers, *observation_labels]
    if is_dense:
        hide_overlapping_labels(
            ax,
            _sort_by_descending_norm(variable_labels, vectors)
            + _sort_by_descending_norm(observation_labels, points),
        )

    upper_limit = 1.1 * np.abs(vectors).max() or 1
    lower_limit = 0 if is_positive else -upper_limit
    axis_lines = np.zeros((column_count, 3, column_count))
    axis_lines[range(column_count), :2, range(column_count)], axis_lines[:, 2] = (
        (lower_limit, upper_limit),
        np.nan,
    )
    artists += _draw_lines(
        ax, "axisline", axis_lines.reshape(1, -1, column_count)[:, :-1], {"color": "k", "lw": 0.8}
    )
    if column_count == 3:
        ax.locator_params(nbins=4)
    for index, axis_name in enumerate("xyz"[:column_count]):
        ax.set(**{f"{axis_name}label": format_component_label(index, explained)})
        if is_positive:
            getattr(ax, f"set_{axis_name}lim")(0, None)
    return artists


def _draw_lines(ax: Any, tag: str, polylines: Array, style: dict[str, Any]) -> list[Any]:
    try:
        return [ax.plot(*line.T, **{"gid": tag, **style})[0] for line in polylines]
    except (ValueError, TypeError, OverflowError) as error:
        raise _validator.make_error("BadStyle", f"a line property is not valid: {error}") from None


def _draw_labels(
    ax: Any, tag: str, positions: Array, labels: list[str], is_small: bool
) -> list[Any]:
    style = {"gid": tag, "va": "bottom", "clip_on": True, **LITERAL_TEXT}
    if is_small:
        style |= {"size": "x-small", "ha": "center"}
    return [
        ax.text(*position, label, **style)
        for position, label in zip(positions, labels, strict=False)
    ]


def _as_markers(positions: Array) -> Array:
    return np.stack([positions, np.full_like(positions, np.nan)], axis=1)


def _get_marker_size(marker_count: int) -> dict[str, Any]:
    return {"ms": 3} if marker_count > 4 * MAX_SPARSE_COUNT else {}


def _sort_by_descending_norm(labels: list[Any], positions: Array) -> list[Any]:
    return [labels[i] for i in np.argsort(-np.hypot.reduce(positions, axis=1))] if labels else []
