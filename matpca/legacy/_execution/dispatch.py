"""Dispatch a call to one of matpca's functions, converting from and to MATLAB's shapes."""

import functools
import inspect
import typing
from collections.abc import Sequence
from typing import Any

import numpy as np

from matpca._calling.errors import MatpcaError
from matpca._calling.options import is_unset
from matpca._functions.registry import FUNCTIONS, TOOLBOX_FUNCTIONS, FunctionSpec, to_matlab_value
from matpca.legacy._errors import make_legacy_error
from matpca.legacy._execution.toolbox_dispatch import call_toolbox_function
from matpca.legacy._values import OpaqueValue, Table, is_numeric_array, to_python

# MATLAB's versions of these accept any data; matpca's only finite, dense data.
_GENERAL_IN_MATLAB = {"corr", "corrcoef", "cov", "detrend", "eig", "prctile", "quantile", "rescale"}
_GENERAL_IN_MATLAB |= {"normalize", "std", "svd", "var", "zscore"}
# The forms that Octave computes instead: the kinds of data, and the most inputs and outputs.
_OCTAVE_FORMS = {
    "corr": (("infinite",), 1, 1),
    "corrcoef": (("infinite",), 1, 1),
    "eig": (("empty", "sparse"), 1, 1),
    "svd": (("empty",), 1, 1),
    "zscore": (("infinite", "complex"), 3, 3),
}
_QUANTILES = ("prctile", "quantile")


def call_function(name: str, output_count: int, inputs: Sequence[Any]) -> list[Any]:
    """Return the first `output_count` outputs of function `name`, and at least one."""
    function, output_count = FUNCTIONS[name], max(output_count, 1)
    if name in TOOLBOX_FUNCTIONS:
        return call_toolbox_function(name, output_count, inputs)
    if output_count > len(function.outputs):
        raise MatpcaError(
            "MATLAB:TooManyOutputs",
            f"{name} has {len(function.outputs)} outputs, not {output_count}.",
        )
    arguments = [_convert_argument(name, value, index) for index, value in enumerate(inputs)]
    if len(arguments) < _count_required_inputs(name):
        raise MatpcaError(
            "MATLAB:minrhs", f"{name} needs {_count_required_inputs(name)} inputs or more."
        )
    result = function.call(*arguments, **({"nargout": output_count} if function.result else {}))
    outputs = zip(function.outputs, [result] if output_count == 1 else result, strict=False)
    return [_convert_output(function, output, value, arguments) for output, value in outputs]


@functools.cache
def _count_required_inputs(name: str) -> int:
    parameters = inspect.signature(FUNCTIONS[name].call).parameters.values()
    return sum(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters)


def is_octave_fallback(name: str, output_count: int, inputs: Sequence[Any]) -> bool:
    """Test whether Octave gives MATLAB's value for special data, which matpca rejects."""
    if not inputs or (kind := _find_special_kind(inputs[0])) is None:
        return False
    kinds, max_input_count, max_output_count = _OCTAVE_FORMS.get(name, ((), 0, 0))
    return kind in kinds and len(inputs) <= max_input_count and output_count <= max_output_count


def reject_special_data(name: str, inputs: Sequence[Any]) -> None:
    """Raise if `inputs` have data that MATLAB's function accepts and matpca's does not."""
    kinds = [_find_special_kind(value) for value in inputs[:1]]
    if name in ("corr", "corrcoef", "cov"):
        kinds += [_find_special_kind(value) for value in inputs[1:2]]
    if name in ("eig", "svd"):  # MATLAB rejects Inf too.
        kinds = [kind for kind in kinds if kind not in ("infinite", "complex")]
        kinds += [
            "unbalanced" for value in inputs if isinstance(value, str) and value == "nobalance"
        ]
    if name in _GENERAL_IN_MATLAB and (kind := next(filter(None, kinds), None)):
        raise make_legacy_error("Unsupported", f"this form of {name} does not support {kind} data.")


def _find_special_kind(data: Any) -> str | None:
    if not is_numeric_array(data):
        return "sparse" if hasattr(data, "toarray") else None
    if data.size == 0:
        return "empty"
    if np.isinf(data).any():
        return "infinite"
    return "complex" if data.dtype.kind == "c" else None


def _convert_argument(name: str, octave_value: Any, index: int) -> Any:
    if isinstance(octave_value, OpaqueValue):
        raise make_legacy_error(
            "Unsupported", f"a {octave_value.matlab_class} cannot be passed to matpca's {name}."
        )
    if isinstance(octave_value, Table) and (matrix := octave_value.as_matrix()) is not None:
        return matrix
    if isinstance(octave_value, dict):
        return _convert_struct(to_python(octave_value))
    if is_numeric_array(octave_value) and (octave_value.size != 1 or index == 0):
        return octave_value
    value = to_python(octave_value)
    return value.item() if isinstance(value, np.generic) else value


def _convert_struct(struct: dict[str, Any]) -> Any:
    for function in FUNCTIONS.values():
        if function.model is not None and set(struct) <= set(function.model._fields) and struct:
            return _rebuild_model(function.model, struct)
    return struct


def _rebuild_model(model: Any, struct: dict[str, Any]) -> Any:
    """Rebuild the named tuple `model` from `struct`, restoring integers and 2-D shapes."""
    fields = {}
    for name, field_type in typing.get_type_hints(model).items():
        value = struct.get(name)
        if hasattr(field_type, "_fields") and value is not None:
            value = _rebuild_model(field_type, value)
        elif field_type in (int, float, bool):
            value = field_type(value)
        fields[name] = value
    if "TransformWeights" in struct:
        shape = (int(struct["NumPredictors"]), int(struct["NumLearnedFeatures"]))
        fields["TransformWeights"] = np.reshape(struct["TransformWeights"], shape)
    return model(**fields)


def _convert_output(function: FunctionSpec, name: str, value: Any, arguments: Sequence[Any]) -> Any:
    if function.reduces and name in function.rows:
        if function.call.__name__ in _QUANTILES and _is_column_of_quantiles(value, *arguments):
            return to_matlab_value(value)
        # It broadcasts against the input, so MATLAB's shape has leading singleton dimensions.
        missing_dimension_count = max(np.ndim(arguments[0]), 2) - np.ndim(value)
        return np.asarray(value)[(None,) * missing_dimension_count]
    return to_matlab_value(value, name, function.rows)


def _is_column_of_quantiles(value: Any, data: Any, levels: Any, dim: Any = None, *_: Any) -> bool:
    """Test the orientation of one sample's quantiles: along `dim`, or else as `levels`."""
    if np.ndim(value) != 1:
        return False
    if isinstance(dim, str) and dim.lower() == "all":
        return True
    if isinstance(dim, str) or is_unset(dim):
        return bool(np.size(data) == max(np.shape(data)) and np.shape(levels)[1:] == (1,))
    return bool(np.size(dim) > 1 or (np.shape(data)[1:] == (1,) and dim == 1))
