"""Hiding of overlapping labels. Importing this module loads matplotlib."""

from typing import Any

import numpy as np
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

_LABEL_PADDING = 1.0  # In points.
MAX_VISIBLE_LABELS = 50  # More would obscure the markers.


class LabelCuller(Text):
    """Hides each label that overlaps an earlier one, and displays the number of visible labels.

    Visibility is computed on every draw, so a larger figure or a zoom shows more labels.
    """

    def __init__(self, ax: Any, labels: list[Any]) -> None:
        # The lower corner of 3-D axes holds an axis label.
        super().__init__(
            0.99,
            0.96 if ax.name == "3d" else 0.01,
            ha="right",
            va="bottom",
            size="x-small",
            color="0.35",
        )
        self.set(transform=ax.transAxes, zorder=0, in_layout=False, clip_on=False)
        self._labels = labels
        outline = withStroke(linewidth=2, foreground=ax.get_facecolor())
        for label in labels:
            label.set(in_layout=False, path_effects=[outline])

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        frame, padding = ax.bbox, renderer.points_to_pixels(_LABEL_PADDING)
        visible_boxes = np.empty((0, 4))  # Left, bottom, right, top.
        for label, (x, y) in zip(self._labels, self._get_anchor_positions(ax), strict=True):
            label.set_visible(False)
            if (
                len(visible_boxes) == MAX_VISIBLE_LABELS
                or not frame.contains(x, y)
                or _has_overlap(visible_boxes, (x, y, x, y))
            ):
                continue
            font = label.get_fontproperties()
            width = renderer.get_text_width_height_descent(label.get_text(), font, False)[0]
            height = renderer.points_to_pixels(1.2 * font.get_size_in_points())
            left = x - width * {"left": 0, "center": 0.5, "right": 1}[label.get_ha()]
            bottom = y - height * {"top": 1, "center": 0.5}.get(label.get_va(), 0)
            box = (left - padding, bottom, left + width + padding, bottom + height)
            if (
                frame.contains(*box[:2])
                and frame.contains(*box[2:])
                and not _has_overlap(visible_boxes, box)
            ):
                visible_boxes = np.vstack([visible_boxes, box])
                label.set_visible(True)
        if len(visible_boxes) < len(self._labels):
            self.set_text(f"{len(visible_boxes):,} of {len(self._labels):,} labels shown")
            super().draw(renderer)

    def _get_anchor_positions(self, ax: Any) -> Any:
        if ax.name != "3d":
            return ax.transData.transform([label.get_position() for label in self._labels])
        from mpl_toolkits.mplot3d.proj3d import proj_transform

        positions = np.array([label.get_position_3d() for label in self._labels])
        return ax.transData.transform(np.column_stack(proj_transform(*positions.T, ax.M)[:2]))


def _has_overlap(boxes: Any, box: tuple[float, ...]) -> bool:
    return bool(((boxes[:, :2] < box[2:]) & (boxes[:, 2:] > box[:2])).all(axis=1).any())
