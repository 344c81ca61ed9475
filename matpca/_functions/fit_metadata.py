"""What the methods of a ``pca`` or ``princomp`` result need in addition to its outputs."""

from typing import Any, NamedTuple, Self

import numpy as np

from matpca._calling.arrays import Array, get_epsilon, get_working_dtype, is_single
from matpca._calling.options import OptionValidator
from matpca._kernel.imputation import ImputationModel
from matpca._kernel.moments import compute_gram_matrix, compute_squared_magnitudes
from matpca._kernel.scaling import scale_rows

# The key of each field in a pickle's state. Stored files depend on these keys.
_STATE_KEY_BY_FIELD = {
    "variable_scale": "_scale",
    "dof": "_dof",
    "has_row_weights": "_weighted",
    "rank": "_rank",
    "all_variances": "_all_latent",
    "residual_squares": "_beyond",
    "imputation_model": "_gap_model",
    "row_labels": "_index",
    "column_labels": "_columns",
    "mean": "_mu",
    "explained": "_explained",
}


class FitMetadata(NamedTuple):
    """The properties of a fit that its MATLAB outputs do not contain."""

    variable_scale: Array | None = None  # The square roots of the variable weights.
    dof: int | None = None  # None in pickles of version 0.1.0.
    has_row_weights: bool = False
    rank: int | None = None  # None if no component is null.
    all_variances: Array | None = None  # Set if latent is truncated, as by 'als'.
    residual_squares: Any = None  # Each row's squared norm outside the retained components.
    imputation_model: ImputationModel | None = None  # Set by 'als'.
    row_labels: Any = None
    column_labels: Any = None
    mean: Array | None = None  # Set if mu is not an output.
    explained: Array | None = None  # Set if explained is not an output.

    def to_state(self) -> dict[str, Any]:
        """Convert to a pickle state that refers to no class of this package."""
        model = None if self.imputation_model is None else tuple(self.imputation_model)
        fields = self._asdict() | {"imputation_model": model}
        return {_STATE_KEY_BY_FIELD[field]: value for field, value in fields.items()}

    @classmethod
    def pop_from_state(cls, state: dict[str, Any]) -> Self:
        """Remove the metadata from the pickle state of any version, and return it."""
        fields = {
            field: state.pop(key) for field, key in _STATE_KEY_BY_FIELD.items() if key in state
        }
        if (model := fields.get("imputation_model")) is not None:
            fields["imputation_model"] = ImputationModel(*model)
        return cls(**fields)


def infer_unweighted_dof(score: Array, latent: Array, complete_count: int) -> int | None:
    """Recover dof from ‖score₁‖² = dof·latent₁. Return None if row weights break that identity."""
    estimate = float(np.nansum(compute_squared_magnitudes(score[:, 0] / np.sqrt(latent[0]))))
    tolerance = 1e3 * get_epsilon(score.dtype) * complete_count
    candidates = complete_count - 1, complete_count
    return next((dof for dof in candidates if abs(estimate - dof) < tolerance), None)


def infer_variable_scale(validator: OptionValidator, coeff: Array) -> Array | None:
    """Recover the scale that makes ``coeff`` orthonormal, or None if it already is.

    The row norms of a square ``coeff`` determine the scale. Otherwise raise MatpcaError.
    """
    tolerance = 1e-5 if is_single(coeff.dtype) else 1e-9
    coeff = coeff.astype(get_working_dtype(coeff.dtype))
    candidates: list[Array | None] = [None]
    if coeff.shape[0] == coeff.shape[1]:
        candidates.append(1 / np.hypot.reduce(np.abs(coeff), axis=1, initial=0))
    for scale in candidates:
        errors = compute_gram_matrix(scale_rows(coeff, scale)) - np.eye(coeff.shape[1])
        if np.abs(errors).max(initial=0) < tolerance:
            return scale
    raise validator.make_error(
        "UnknownWeights",
        "this result was rebuilt from its outputs, and has lost its VariableWeights; use the "
        "result that pca returned, or change it with _replace.",
    )
