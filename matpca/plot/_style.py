"""Conversion of MATLAB's line properties to matplotlib's."""

from typing import Any

import numpy as np

from matpca._calling.errors import import_optional_module
from matpca._calling.options import OptionValidator

# MATLAB accepts any prefix of these names, so its 'p' and 'h' are stars too.
_MARKERS = {"square": "s", "diamond": "D", "pentagram": "*", "hexagram": (6, 1, 0), "none": "none"}
_JOINS = {"chamfer": "bevel", "miter": "miter", "round": "round"}
_KEYWORDS = {
    "Color": "color",
    "LineStyle": "ls",
    "LineWidth": "lw",
    "LineJoin": "solid_joinstyle",
    "Marker": "marker",
    "MarkerSize": "ms",
    "MarkerEdgeColor": "mec",
    "MarkerFaceColor": "mfc",
    "DisplayName": "label",
    "Tag": "gid",
    "Visible": "visible",
    "Clipping": "clip_on",
}


def convert_line_properties(validator: OptionValidator, **properties: Any) -> dict[str, Any]:
    """Return the keywords of `Axes.plot` for the properties that are not None."""
    return {
        _KEYWORDS[name]: _convert_property(validator, name, value)
        for name, value in properties.items()
        if value is not None
    }


def _convert_property(validator: OptionValidator, name: str, value: Any) -> Any:
    if name.endswith("Color"):
        return _validate_color(validator, name, value)
    if name in ("LineWidth", "MarkerSize"):
        return validator.validate_number(name, value)
    if name in ("Visible", "Clipping"):
        return validator.validate_flag(name, value)
    if name == "LineJoin":
        return _JOINS[validator.validate_choice(name, value, list(_JOINS))]
    if name == "Marker" and isinstance(value, str) and (len(value) > 1 or value.islower()):
        return next(
            (marker for word, marker in _MARKERS.items() if word.startswith(value.lower())), value
        )
    return value.lower() if name == "LineStyle" and isinstance(value, str) else value


def _validate_color(validator: OptionValidator, name: str, value: Any) -> Any:
    color = tuple(value.ravel().tolist()) if isinstance(value, np.ndarray) else value
    if name != "Color" and isinstance(value, str) and value.lower() == "auto":
        return "auto"
    # matplotlib validates a colour only at draw time.
    if not import_optional_module("matplotlib.colors", "plot").is_color_like(color):
        raise validator.make_value_error(
            name, value, "a colour's name, or three numbers from 0 to 1"
        )
    return color
