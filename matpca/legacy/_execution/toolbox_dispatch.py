"""Dispatch a call to a toolbox function. A form that matpca lacks never falls back to Octave."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np

from matpca._calling.errors import MatpcaError
from matpca._calling.options import OptionValidator
from matpca._functions.registry import FUNCTIONS, to_matlab_value
from matpca._functions.toolbox.arguments import make_unsupported_error
from matpca._functions.toolbox.fitcknn import ClassificationKNN, fitcknn
from matpca.legacy._errors import make_legacy_error
from matpca.legacy._values import OpaqueValue, Table, is_numeric_array

# MATLAB rejects these calls too, so a script may catch the error and continue.
_MATLAB_ERROR_KINDS = ("NotRgb", "Singular")
# The position of the class labels among the inputs.
_LABEL_INDEX_BY_FUNCTION = {"classify": 2, "fitcknn": 1}
_MODEL_OPTIONS = ("NumNeighbors", "Distance", "DistanceWeight", "BreakTies")


def call_toolbox_function(name: str, output_count: int, inputs: Sequence[Any]) -> list[Any]:
    """Return the first `output_count` outputs of function `name`, in MATLAB's shapes."""
    function = FUNCTIONS[name]
    try:
        _validate_call(name, output_count, inputs)
        arguments = [_convert_argument(name, value, index) for index, value in enumerate(inputs)]
        result = function.call(*arguments, **({"nargout": output_count} if function.result else {}))
    except MatpcaError as error:
        if error.identifier.rpartition(":")[2] in _MATLAB_ERROR_KINDS:
            raise
        raise make_legacy_error(
            "Unsupported",
            f"{name}: this form is not supported; run the script in MATLAB with matpca "
            f"instrument. Cause: {error.message}",
        ) from error
    outputs = zip(function.outputs, [result] if output_count == 1 else result, strict=False)
    return [_convert_output(name, output, value, arguments[0]) for output, value in outputs]


def _validate_call(name: str, output_count: int, inputs: Sequence[Any]) -> None:
    function, validator = FUNCTIONS[name], OptionValidator(name)
    if output_count > len(function.outputs):
        remedy = f"request at most {len(function.outputs)}"
        raise make_unsupported_error(validator, f"a call with {output_count} outputs", remedy)
    for index, value in enumerate(inputs):
        if isinstance(value, Table | OpaqueValue):
            matlab_class = "table" if isinstance(value, Table) else value.matlab_class
            form = f"a {matlab_class} as input {index + 1}"
            raise make_unsupported_error(validator, form, "pass an array")
    try:
        inspect.signature(function.call).bind(*inputs)
    except TypeError:
        form = f"a call with {len(inputs)} inputs"
        raise make_unsupported_error(validator, form, f"see help(matpca.{name})") from None


def _convert_argument(name: str, value: Any, index: int) -> Any:
    if name == "predict" and index == 0 and isinstance(value, dict):
        return _rebuild_model(value)
    if isinstance(value, str) and index == _LABEL_INDEX_BY_FUNCTION.get(name):
        return [value]
    return value


def _rebuild_model(fields: dict[str, Any]) -> Any:
    """Fit the model of a ``matpca_knn_model`` again, with its current options."""
    if not {"X", "Y", *_MODEL_OPTIONS} <= fields.keys() <= set(ClassificationKNN._fields):
        return fields
    options = {option: fields[option] for option in _MODEL_OPTIONS}
    return fitcknn(fields["X"], fields["Y"], Standardize=fields["Mu"].size > 0, **options)


def _convert_output(name: str, output: str, value: Any, data: Any) -> Any:
    function = FUNCTIONS[name]
    if isinstance(value, ClassificationKNN):
        fields = value._asdict()
        del fields["PredictorNames"]
        return {key: to_matlab_value(field, key, function.rows) for key, field in fields.items()}
    if function.reduces:  # MATLAB's limits have leading singleton dimensions.
        return np.asarray(value)[(None,) * (np.ndim(data) - np.ndim(value))]
    if output == "Idx" and is_numeric_array(value):
        return value.astype(float)
    return to_matlab_value(value, output, function.rows)
