"""``pca`` as a scikit-learn transformer. Needs ``matpca[sklearn]``."""

import numbers
from typing import Any, Self

import numpy as np

from matpca._calling.arrays import Array, as_numeric
from matpca._calling.errors import import_optional_module
from matpca._calling.frames import are_labels_equal, attach_labels, get_column_labels, is_frame
from matpca._calling.options import OptionValidator
from matpca._functions.fit_metadata import FitMetadata
from matpca._functions.pca import fit_without_scores
from matpca._functions.pca_result import PcaResult
from matpca._rules import count_components_to_reach

import_optional_module("sklearn", "sklearn")

from sklearn.base import (  # noqa: E402
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_array, check_is_fitted, validate_data  # noqa: E402

__all__ = ["MatlabPCA"]

_validator = OptionValidator("MatlabPCA")
# The kernel detects Inf in its first pass, so check_array need not scan the data.
_CHECK_ARRAY_OPTIONS: dict[str, Any] = {
    "dtype": [np.float64, np.float32],
    "ensure_all_finite": False,
}


def _as_array(X: Any, **options: Any) -> Array:
    """Convert X. check_array alone would drop a mask, and read some frames' dates as numbers."""
    converted = as_numeric(X, "X") if isinstance(X, np.ma.MaskedArray) or is_frame(X) else X
    array: Array = check_array(converted, input_name="X", **_CHECK_ARRAY_OPTIONS, **options)
    return array


class MatlabPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer with the numbers of MATLAB's ``pca``.

    Rows that have a NaN are excluded from the fit, and transform to NaN.

    Parameters
    ----------
    n_components : int or float, optional
        The number of components to keep or, between 0 and 1, the fraction of the variance that they
        must explain. By default all are kept.
    centered : bool
    variable_weights : (p,) array_like or 'variance', optional
        `matpca.pca`'s Centered and VariableWeights.

    Attributes
    ----------
    components_ : (k, p) array
        ``coeff.T``.
    explained_variance_, explained_variance_ratio_ : (k,) array
        ``latent`` and ``explained / 100``, truncated to k.
    mean_ : (p,) array
    n_components_ : int

    Examples
    --------
    >>> from matpca import datasets
    >>> MatlabPCA(0.95).fit_transform(datasets.hald())[0].round(4)
    array([36.8218, -6.8709])
    """

    _columns: Any = None

    def __init__(
        self,
        n_components: float | None = None,
        *,
        centered: bool = True,
        variable_weights: Any = None,
    ) -> None:
        self.n_components = n_components
        self.centered = centered
        self.variable_weights = variable_weights

    def fit(self, X: Any, y: Any = None) -> Self:
        """Compute the principal components of X; y is ignored."""
        self._columns = get_column_labels(X)
        X = attach_labels(self._validate_input(X, reset=True, ensure_min_samples=2), like=X)
        requested, component_count = self.n_components, X.shape[1]
        fraction = None
        if isinstance(requested, numbers.Integral):
            component_count = _validator.validate_integer(
                "n_components", requested, 1, component_count, f"X has {component_count} feature(s)"
            )
        elif requested is not None:
            remedy = "an integer, or a fraction between 0 and 1"
            fraction = _validator.validate_number(
                "n_components", requested, remedy, lambda number: 0 < number < 1
            )
        result = fit_without_scores(X, component_count, self.centered, self.variable_weights)
        if fraction is not None:
            retained_count = count_components_to_reach(result.explained, 100 * fraction)
            result = result._replace(coeff=result.coeff[:, :retained_count].copy())
        self._scale = result._metadata.variable_scale
        self.n_components_ = self._n_features_out = result.coeff.shape[1]
        self.components_, self.mean_ = result.coeff.T, result.mu
        self.explained_variance_ = result.latent[: self.n_components_]
        self.explained_variance_ratio_ = result.explained[: self.n_components_] / 100
        return self

    def transform(self, X: Any) -> Array:
        """Return the scores of X."""
        check_is_fitted(self)
        matrix, column_labels = self._validate_input(X, reset=False), get_column_labels(X)
        if not (
            column_labels is None
            or self._columns is None
            or are_labels_equal(column_labels, self._columns)
        ):
            raise _validator.make_error(
                "Columns", "X must have the fitted columns, in the same order."
            )
        return self._as_result().project(matrix)

    def inverse_transform(self, X: Any) -> Array:
        """Reconstruct data from the scores X, including the mean."""
        check_is_fitted(self)
        scores = _as_array(X)
        if scores.shape[1] != self.n_components_:
            raise _validator.make_error(
                "WrongWidth", f"X has {scores.shape[1]} columns; pass {self.n_components_} scores."
            )
        return self._as_result()._replace(score=scores).reconstruct()

    def _validate_input(self, X: Any, reset: bool, **options: Any) -> Array:
        """Convert X to an array, and record or check its feature count and feature names."""
        array = _as_array(X, estimator=self, **options)
        in_memory = isinstance(getattr(X, "shape", [None])[0], int)
        validate_data(self, X if in_memory else array, reset=reset, skip_check_array=True)
        return array

    def _as_result(self) -> PcaResult:
        """Build a PcaResult from the public attributes, in which the caller may flip signs."""
        empty = np.empty(0)
        result = PcaResult(self.components_.T, empty, empty, empty, empty, self.mean_)
        result._metadata = FitMetadata(self._scale)
        return result

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
