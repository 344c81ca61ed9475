"""An array that keeps the labels of the data frame that it was computed from."""

from typing import Any, Self

import numpy as np

from matpca._calling.public import set_public_module

_ELEMENTWISE_FUNCTIONS = {np.around, np.copy, np.nan_to_num, np.round}


def _select_labels(labels: Any, key: Any) -> Any:
    if labels is None or isinstance(key, slice):
        return labels if labels is None else labels[key]
    indices = np.arange(len(labels))[key,]
    return [labels[index] for index in indices] if isinstance(labels, list) else labels[indices]


@set_public_module
class LabelledArray(np.ndarray[Any, Any]):
    """The ndarray subclass that ``zscore(frame)`` returns, with labels that matpca reads.

    Labels propagate through copies, elementwise arithmetic and row or column selection. Every other
    operation drops them, because it may reorder the elements.
    """

    row_labels: Any = None
    column_labels: Any = None

    @classmethod
    def of(cls, array: Any, row_labels: Any, column_labels: Any) -> Self:
        """Create a labelled view of ``array``. Stored pickles refer to this method by name."""
        view = np.asarray(array).view(cls)
        view.row_labels, view.column_labels = row_labels, column_labels
        return view

    def _copy_labels_to(self, array: Any) -> Any:
        return self.of(array, self.row_labels, self.column_labels)

    def __getitem__(self, key: Any) -> Any:
        selection = self.view(np.ndarray)[key]
        keys = list(key) if isinstance(key, tuple) else [key]
        keys = [slice(None) if axis_key is ... else axis_key for axis_key in keys[: self.ndim + 1]]
        keys += [slice(None)] * (self.ndim - len(keys))
        # As in a pandas Series, a vector's labels are those of its rows.
        retained_axes = [
            (labels, axis_key)
            for labels, axis_key in zip((self.row_labels, self.column_labels), keys, strict=False)
            if not isinstance(axis_key, int | np.integer)
        ]
        is_axis_selection = all(
            isinstance(axis_key, slice) or np.ndim(axis_key) == 1 for _, axis_key in retained_axes
        )
        if not (
            is_axis_selection
            and len(keys) == self.ndim
            and 0 < len(retained_axes) == np.ndim(selection)
        ):
            return selection
        row_labels, column_labels, *_ = (
            *(_select_labels(labels, axis_key) for labels, axis_key in retained_axes),
            None,
        )
        return self.of(selection, row_labels, column_labels)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        result = super().__array_function__(function, types, args, options)
        return self._copy_labels_to(result) if function in _ELEMENTWISE_FUNCTIONS else result

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if context is not None and context[0].signature is None and array.shape == self.shape:
            return array if array is self else self._copy_labels_to(array)
        return array[()] if return_scalar else array.view(np.ndarray)

    def copy(self, *args: Any, **options: Any) -> Any:
        return self._copy_labels_to(super().copy(*args, **options))

    def astype(self, *args: Any, **options: Any) -> Any:
        return self._copy_labels_to(super().astype(*args, **options))

    def round(self, *args: Any, **options: Any) -> Any:
        return self._copy_labels_to(super().round(*args, **options))

    def sort(self, *args: Any, **options: Any) -> None:
        self.row_labels = self.column_labels = None
        super().sort(*args, **options)

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, _: Any) -> Any:
        return self.copy("K")

    def __reduce_ex__(self, _: Any) -> Any:
        return self.of, (np.asarray(self), self.row_labels, self.column_labels)

    def __repr__(self) -> str:
        return repr(np.asarray(self))
