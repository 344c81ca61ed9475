"""Methods for projecting, reconstructing and monitoring with ``pca`` and ``princomp`` results."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from matpca._calling.arrays import Array, get_epsilon, get_result_dtype, get_working_dtype
from matpca._calling.errors import MatpcaError
from matpca._calling.frames import get_column_labels
from matpca._calling.new_rows import read_new_rows
from matpca._calling.options import OptionValidator, bind_matlab_arguments
from matpca._calling.results import Table, make_loadings_table, make_variance_table
from matpca._functions.fit_metadata import FitMetadata, infer_unweighted_dof, infer_variable_scale
from matpca._functions.monitor import MonitorResult, compute_spe_limit, compute_tsquared_limit
from matpca._kernel.imputation import impute_missing
from matpca._kernel.moments import compute_squared_magnitudes
from matpca._kernel.projection import (
    Projection,
    compute_model_distances,
    compute_squared_distances,
    project_rows,
    reconstruct_rows,
)
from matpca._kernel.scaling import scale_rows
from matpca._kernel.sources import as_blocks
from matpca._kernel.types import Centring
from matpca._rules import (
    compute_explained_percent,
    compute_null_threshold,
    count_components_to_reach,
)

_project_validator = OptionValidator("project")
_reconstruct_validator = OptionValidator("reconstruct")
_monitor_validator = OptionValidator("monitor")
_num_components_validator = OptionValidator("num_components")

_NO_METADATA = FitMetadata()


class ComponentModel:
    """The methods of a named tuple that starts with coeff, score, latent and tsquared.

    The metadata is an attribute and not a field, so that the tuple unpacks as in MATLAB. A result
    that was rebuilt from its outputs, as by ``dask.compute``, has `_NO_METADATA`.
    """

    _metadata = _NO_METADATA

    if TYPE_CHECKING:

        @property
        def coeff(self) -> Array: ...
        @property
        def score(self) -> Array: ...
        @property
        def latent(self) -> Array: ...
        @property
        def tsquared(self) -> Array: ...

    def _replace(self, **changes: Any) -> Self:
        replaced: Self = super()._replace(**changes)  # type: ignore[misc]
        vars(replaced).update(vars(self))
        return replaced

    __replace__ = _replace

    def __getstate__(self) -> dict[str, Any] | None:
        state = vars(self).copy()
        if (metadata := state.pop("_metadata", None)) is not None:
            state |= metadata.to_state()
        return state or None

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = state.copy()
        metadata = FitMetadata.pop_from_state(attributes)
        if len(attributes) < len(state):
            self._metadata = metadata
        vars(self).update(attributes)  # Any that the user has set.

    @bind_matlab_arguments
    def project(self, Xnew: Any) -> Array:
        """Return the scores of new observations, centred and weighted like the fitted ones.

        Parameters
        ----------
        Xnew : (m, p) or (p,) array_like
            If it and X both have column names, columns are matched by name.

        Returns
        -------
        (m, k) or (k,) array
            NaN in rows that have a NaN, except after 'als', which fits the present values.

        Examples
        --------
        >>> from matpca import datasets, pca
        >>> pca(datasets.hald(), NumComponents=2).project([7, 26, 6, 60]).round(4)
        array([36.8218, -6.8709])
        """
        component_count = self.coeff.shape[1]
        blocks, is_single_row, dtype = self._read_new_blocks(_project_validator, Xnew, "Xnew")
        projection = self._make_projection(_project_validator, component_count, dtype)
        scores: Array = project_rows(blocks, projection, component_count, component_count, dtype)[0]
        return scores[0] if is_single_row else scores

    @bind_matlab_arguments
    def reconstruct(self, k: int | None = None, X: Any = None) -> Array:
        """Reconstruct data from its first ``k`` components, in X's units and with the mean.

        Parameters
        ----------
        k : int, optional
            From 0 (the mean alone) to the number of columns of ``coeff``, the default.
        X : (m, p) or (p,) array_like, optional
            New rows, as for `project`. By default, the rows that were fitted.

        Returns
        -------
        (m, p) or (p,) array

        Examples
        --------
        >>> from matpca import datasets, pca
        >>> pca(datasets.hald()).reconstruct(2)[0].round(1)
        array([ 9.4, 23.3,  7.6, 57.7])
        """
        validator, (column_count, retained_count) = _reconstruct_validator, self.coeff.shape
        if k is not None:
            retained_count = validator.validate_integer(
                "k", k, 0, retained_count, f"{retained_count} components were kept"
            )
        loadings, mean = self.coeff[:, :retained_count], self._get_mean(validator)
        if X is None:
            scores = as_blocks(
                self.score[:, :retained_count], "score", elements_per_row=column_count
            )
            dtype = np.promote_types(self.score.dtype, loadings.dtype)
            fitted: Array = reconstruct_rows(scores, None, loadings, mean, dtype)[0]
            return fitted
        blocks, is_single_row, dtype = self._read_new_blocks(validator, X, "X")
        projection = self._make_projection(validator, retained_count, dtype)
        loadings = loadings.astype(projection.basis.dtype)
        fitted = reconstruct_rows(blocks, projection, loadings, mean, dtype)[0]
        return np.asarray(fitted[0]) if is_single_row else fitted

    @bind_matlab_arguments
    def num_components(self, percent: float) -> int:
        """Count the leading components needed to explain ``percent`` of the variance.

        Parameters
        ----------
        percent : float
            From 1 to 100, of the total variance; 100 selects all components. After 'als' the result
            may exceed the number of fitted components.

        Examples
        --------
        >>> from matpca import datasets, pca
        >>> pca(datasets.hald()).num_components(95)
        2
        """
        return count_components_to_reach(
            self._compute_explained_percent(),
            _num_components_validator.validate_percent("percent", percent),
        )

    @bind_matlab_arguments
    def monitor(self, Xnew: Any, k: int, confidence: float = 0.99) -> MonitorResult:
        """Compute Hotelling's T² within ``k`` components, the squared residual, and limits.

        Parameters
        ----------
        Xnew : (m, p) or (p,) array_like, or None
            New rows, as for `project`. None selects the fitted rows, whose T² has a different
            limit.
        k : int
            The number of components in the model.
        confidence : float
            The expected fraction of normal rows below each limit.

        Returns
        -------
        tsquared, spe : (m,) array
            spe is in the units that the variable weights give the columns.
        tsquared_limit, spe_limit : float

        Examples
        --------
        >>> from matpca import datasets, pca
        >>> chart = pca(datasets.hald()).monitor([[7, 26, 6, 60], [7, 26, 30, 60]], 2)
        >>> (chart.spe > chart.spe_limit).tolist()
        [False, True]
        """
        validator, (column_count, retained_count) = _monitor_validator, self.coeff.shape
        confidence_level = validator.validate_number(
            "confidence", confidence, "a fraction, such as 0.99", lambda v: 0 < v < 1
        )
        latent = self._get_all_variances(validator).astype(float)
        complete_count = self._count_complete_rows()
        largest = float(latent.max(initial=0))
        if not 0 < largest < np.inf:
            raise validator.make_error(
                "NoVariance", f"the first variance is {largest:g}; rescale X."
            )
        dof = self._get_unweighted_dof(complete_count)
        if self._metadata.dof is None:
            null_threshold = compute_null_threshold(largest, dof, column_count, self.coeff.dtype)
        else:  # The rank is known from T², but coeff is too inaccurate for much smaller components.
            null_threshold = 1e-24 * largest
        max_count = int(
            min(
                retained_count,
                self._metadata.rank or retained_count,
                np.count_nonzero(latent > null_threshold),
                dof - (Xnew is None),
            )
        )
        component_count = validator.validate_integer(
            "k", k, 1, max_count, f"the fit has {max_count} components to monitor with"
        )
        inverses = 1 / latent[:component_count]
        if Xnew is None:
            tsquared, spe = self._compute_fitted_distances(
                inverses, len(latent), complete_count, dof
            )
        else:
            blocks, is_single_row, dtype = self._read_new_blocks(validator, Xnew, "Xnew")
            projection = self._make_projection(validator, component_count, dtype)
            scale = self._get_variable_scale(validator)
            loadings = self.coeff[:, :component_count].astype(projection.basis.dtype)
            distances = compute_model_distances(
                blocks, projection, loadings, inverses, scale, dtype
            )
            tsquared, spe = (values[0] if is_single_row else values for values in distances)
        # If the components explain all variance, rounding errors must not exceed the limit.
        offset = scale_rows(
            self._get_mean(validator)[:, None].astype(complex), self._get_variable_scale(validator)
        )
        rounding_error = (100 * get_epsilon(self.coeff.dtype)) ** 2 * (
            latent.sum() + compute_squared_magnitudes(offset).sum() / 1000
        )
        tsquared_limit = compute_tsquared_limit(
            component_count, complete_count, dof, confidence_level, fitted=Xnew is None
        )
        spe_limit = compute_spe_limit(latent[component_count:], confidence_level)
        return MonitorResult(tsquared, spe, tsquared_limit, max(spe_limit, float(rounding_error)))

    def _compute_fitted_distances(
        self, inverses: Array, total_count: int, complete_count: int, dof: int
    ) -> list[Array]:
        column_count, retained_count = self.coeff.shape
        # Complete rows are centred by the mean of all rows, so a few of them span one more
        # dimension.
        off_centre = dof < complete_count < len(self.score) and dof < column_count
        if off_centre or (retained_count < total_count and self._metadata.residual_squares is None):
            raise _monitor_validator.make_error(
                "NoScores", "the scores do not determine the fitted rows; pass X as Xnew."
            )
        metric = np.pad(inverses, (0, retained_count - len(inverses)))
        distances = compute_squared_distances(self.score, [metric, (metric == 0).astype(float)])
        if self._metadata.residual_squares is not None:
            distances[1] = distances[1] + self._metadata.residual_squares
        incomplete = np.isnan(self.tsquared)
        return [
            np.where(incomplete, self.tsquared, values.astype(self.tsquared.dtype))
            for values in distances
        ]

    def _get_unweighted_dof(self, complete_count: int) -> int:
        dof = self._metadata.dof
        if dof is None:
            dof = infer_unweighted_dof(self.score, self.latent, complete_count)
        if dof is None or self._metadata.has_row_weights:
            raise _monitor_validator.make_error(
                "Weights",
                "the limits assume equally weighted rows; use the result of a fit without Weights.",
            )
        return dof

    def _lacks_metadata(self) -> bool:
        return self._metadata is _NO_METADATA

    def _count_complete_rows(self) -> int:
        return int((~np.isnan(self.tsquared)).sum())

    def _get_mean(self, validator: OptionValidator) -> Array:
        mean: Array | None = getattr(self, "mu", self._metadata.mean)
        if mean is None:
            raise validator.make_error(
                "NoMean", "this result does not store X's mean; use pca's result."
            )
        return mean

    def _get_all_variances(self, validator: OptionValidator) -> Array:
        """Return the variances of all components. After 'als', latent has only the leading ones."""
        if self._metadata.all_variances is not None:
            return self._metadata.all_variances
        component_count = len(self.latent)
        may_be_truncated = self._lacks_metadata() or self._metadata.imputation_model is not None
        if (
            may_be_truncated
            and component_count < len(self.coeff)
            and component_count < self._count_complete_rows() - 1
        ):
            raise validator.make_error(
                "CutFit",
                f"this result stores the variances of only {component_count} components, not the "
                "data's total; fit again, or without NumComponents.",
            )
        return self.latent

    def _compute_explained_percent(self) -> Array:
        """Return every component's percentage of the total variance."""
        spectrum = self._get_all_variances(_num_components_validator)
        # explained is valid even if latent overflows.
        explained = getattr(self, "explained", self._metadata.explained)
        if spectrum is self.latent and explained is not None:
            return np.asarray(explained)
        return compute_explained_percent(spectrum)

    def _get_variable_scale(self, validator: OptionValidator) -> Array | None:
        if self._lacks_metadata():
            return infer_variable_scale(validator, self.coeff)
        return self._metadata.variable_scale

    def _make_projection(
        self, validator: OptionValidator, component_count: int, dtype: np.dtype[Any]
    ) -> Projection:
        working_dtype = get_working_dtype(dtype)
        scale = self._get_variable_scale(validator)
        basis = self.coeff[:, :component_count].astype(working_dtype, copy=False)
        if scale is not None:
            basis = basis * scale[:, None] * scale[:, None]  # The square may overflow.
        return Projection(
            Centring(self._get_mean(validator).astype(working_dtype, copy=False)), basis
        )

    def _read_new_blocks(
        self, validator: OptionValidator, data: Any, name: str
    ) -> tuple[Any, bool, np.dtype[Any]]:
        """Return blocks of ``data`` in fitted column order, whether it is 1-D, and the dtype."""
        if self._lacks_metadata() and get_column_labels(data) is not None:
            raise validator.make_error(
                "UnknownColumns",
                "this result was rebuilt from its outputs, and has lost X's column names; pass "
                f"{name} as an array with X's columns, in X's order.",
            )
        matrix, is_single_row = read_new_rows(
            validator, data, name, len(self.coeff), self._metadata.column_labels
        )
        dtype = np.promote_types(get_result_dtype(matrix.dtype), self.coeff.dtype)
        blocks = as_blocks(matrix, name)
        if (model := self._metadata.imputation_model) is not None and dtype.kind != "c":
            blocks = as_blocks(impute_missing(blocks, model)[0], name)
        return blocks, is_single_row, dtype

    def _iterate_summary_tables(self) -> Iterator[Table]:
        try:
            percentages = self._compute_explained_percent()
        except MatpcaError:  # For a truncated fit, use the fitted components' total.
            percentages = compute_explained_percent(self.latent)
        yield make_variance_table(self.latent, percentages)
        if self._metadata.column_labels is not None:
            yield make_loadings_table(self.coeff, self._metadata.column_labels)
