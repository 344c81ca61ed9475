"""The result classes of ``pca``."""

from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.errors import import_optional_module
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods
from matpca._functions.model import ComponentModel


class _Outputs(NamedTuple):
    coeff: Array
    score: Array
    latent: Array
    tsquared: Array
    explained: Array
    mu: Array


OUTPUTS = _Outputs._fields


@set_public_module
@add_result_methods
class PcaResult(ComponentModel, _Outputs):
    """The six outputs of `pca`, as a named tuple."""

    def to_pandas(self) -> Any:
        """Convert the six outputs to DataFrames and Series, with X's labels and PC1, PC2, ….

        Examples
        --------
        >>> from matpca import datasets, pca
        >>> float(pca(datasets.hald()).to_pandas().explained["PC1"].round(1))
        86.6
        """
        pd = import_optional_module("pandas", "pandas")
        names = [f"PC{number + 1}" for number in range(len(self.latent))]
        retained_names = names[: self.coeff.shape[1]]
        row_labels, column_labels = self._metadata.row_labels, self._metadata.column_labels
        return LabelledOutputs(
            pd.DataFrame(self.coeff, column_labels, retained_names),
            pd.DataFrame(np.asarray(self.score), row_labels, retained_names),
            pd.Series(self.latent, names, name="latent"),
            pd.Series(np.asarray(self.tsquared), row_labels, name="tsquared"),
            pd.Series(self.explained, names, name="explained"),
            pd.Series(self.mu, column_labels, name="mu"),
        )


@set_public_module
@add_result_methods
class LabelledOutputs(_Outputs):
    """The six outputs of `pca`, as pandas objects."""
