"""Describe a pair of values for the report: where each is assigned, and where they differ."""

import dataclasses
from typing import Any

import numpy as np

from matpca._calling.arrays import Array
from matpca._verification.array_comparison import compute_differences
from matpca._verification.precision import Precision
from matpca.legacy._comparison.dataflow import Value
from matpca.legacy._comparison.report import Variable
from matpca.legacy._comparison.rounding import Provenance, is_integer_valued, make_bound
from matpca.legacy._tracing.leaves import is_text_array
from matpca.legacy._tracing.trace import Trace
from matpca.legacy._values import is_numeric_array


def add_locations(
    variable: Variable, script: Trace, value: Value | None, port: Trace, port_value: Value | None
) -> Variable:
    """Add the statement that computed the value on each side, where there is one."""
    fields: dict[str, Any] = {}
    for prefix, trace, located in (("", script, value), ("port_", port, port_value)):
        if located is not None and (site := located.origin.site).line:
            fields[f"{prefix}file"], fields[f"{prefix}line"] = site.file, site.line
            fields[f"{prefix}source"] = trace.get_source_line(site.file, site.line)
    return dataclasses.replace(variable, **fields)


@np.errstate(all="ignore")
def describe_difference(actual: Any, expected: Any, provenance: Provenance) -> dict[str, Any]:
    """Return the `detail`, `error` and `bound` of the first element that exceeds its bound."""
    if not (isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray)):
        return {}
    if is_text_array(actual) != is_text_array(expected):
        return {}
    shapes = ["×".join(map(str, array.shape)) or "1" for array in (expected, actual)]
    if actual.ndim == 2 and actual.shape != expected.shape == actual.T.shape:
        actual = actual.T
    if actual.squeeze().shape != expected.squeeze().shape or not actual.size:
        return {"detail": "The script's is {}, and the port's {}.".format(*shapes)}
    actual, fields = actual.reshape(expected.shape), {}
    if is_text_array(expected):
        is_different = actual != expected
    else:
        errors = compute_differences(*(np.atleast_1d(a * 1.0) for a in (actual, expected))).reshape(
            expected.shape
        )
        bounds = np.broadcast_to(
            make_bound(actual, expected, provenance, Precision()).absolute, expected.shape
        )
        is_different = errors > bounds if np.any(errors > bounds) else errors > 0
    # MATLAB's order of elements, and its subscripts.
    index = np.unravel_index(np.argmax(np.ravel(is_different, "F")), expected.shape, order="F")
    if is_numeric_array(expected) and np.isfinite(errors[index]):
        fields = {"error": float(errors[index]), "bound": float(bounds[index])}
    subscripts = [k + 1 for k, length in zip(index, expected.shape, strict=True) if length > 1]
    subject = f"At ({', '.join(map(str, subscripts))}) the" if subscripts else "The"
    expected_text, actual_text = (_format_element(array[index]) for array in (expected, actual))
    return {
        **fields,
        "detail": f"{subject} script has {expected_text}, and the port {actual_text}.",
    }


def counts_from_zero(actual: Array, value: Value) -> bool:
    expected = value.data
    is_integer = (
        is_numeric_array(actual) and is_numeric_array(expected) and is_integer_valued(expected)
    )
    return bool(
        value.is_index and is_integer and np.array_equal(actual.squeeze(), expected.squeeze() - 1.0)
    )


def _format_element(element: Any) -> str:
    if isinstance(element, str):
        return f"{element!r:.60}"
    number = element.item() + 0
    return f"{number:.12g}" if not is_integer_valued(np.asarray(number)) else f"{number:.0f}"
