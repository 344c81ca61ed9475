"""Known differences between Octave and MATLAB, reported in the notes of a run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from matpca.legacy._execution.error_messages import UNKNOWN
from matpca.legacy._values import OpaqueValue, is_numeric_array

_DIFFERENCE_BY_FUNCTIONS = {
    "kmeans fitgmdist": "its initialization is random, so the clusters and their order may differ",
    "rica ppca": "its initialization is random in MATLAB, so the results agree only once converged",
    "eigs svds null orth": "the signs of its vectors are Octave's, and may differ from MATLAB's",
    "cluster clusterdata": "Octave may number the same clusters differently",
    "dendrogram": "Octave orders the leaves differently",
    "imread": "Octave may return a grey-looking colour image as one channel",
    "toc cputime clock now timeit": "times differ from run to run",
}
_HANDLE_CLASSES = ("matpca_handle", "function_handle")
# The relative asymmetry that rounding can cause in a product such as (1/n)*A*A'.
_SYMMETRY_TOLERANCE = 1e-12


def get_name_warnings(names: set[str]) -> Iterator[str]:
    """Yield one note for each difference that applies to some of the functions `names`."""
    for functions, difference in _DIFFERENCE_BY_FUNCTIONS.items():
        if used_names := [name for name in functions.split() if name in names]:
            yield f"{', '.join(used_names)}: {difference}."


def get_omission_warnings(variables: Mapping[str, Any]) -> Iterator[str]:
    """Yield one note for each class of the `variables` that cannot be returned, except handles."""
    names_by_class = defaultdict(list)
    for name, value in variables.items():
        if isinstance(value, OpaqueValue) and value.matlab_class not in _HANDLE_CLASSES:
            names_by_class[value.matlab_class].append(name)
    for matlab_class, names in names_by_class.items():
        reason = f"a {matlab_class}, or a value over 2 GB, cannot be returned"
        if matlab_class == UNKNOWN:
            reason = "no figure is drawn, so a value that is read from one is unknown"
        yield f"{', '.join(names)} {'are' if len(names) > 1 else 'is'} omitted: {reason}."


def get_call_warnings(name: str, inputs: Sequence[Any]) -> Iterator[str]:
    matrix = inputs[0] if inputs else None
    if name != "eig" or matrix is None or not is_numeric_array(matrix) or matrix.size == 0:
        return
    asymmetry = np.abs(matrix - matrix.conj().T).max(initial=0) if matrix.dtype.kind in "fc" else 0
    if 0 < asymmetry <= _SYMMETRY_TOLERANCE * np.abs(matrix).max(initial=0):
        yield (
            "eig: its matrix is symmetric only up to rounding, so the eigenvalues come unsorted, "
            "and their order and the signs may differ from MATLAB's."
        )
