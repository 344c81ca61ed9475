"""MATLAB's ``rotatefactors``."""

from typing import Any, Literal, NamedTuple, TypedDict, Unpack, overload

import numpy as np

from matpca._calling.arrays import Array, as_local_matrix, as_shaped_array
from matpca._calling.frames import get_row_labels
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._calling.public import set_public_module
from matpca._calling.results import add_result_methods, pack_outputs
from matpca._kernel import rotations
from matpca._kernel.orthonormal import compute_polar_factor
from matpca._kernel.scaling import scale_to_unit_magnitude

_validator = OptionValidator("rotatefactors")

METHODS = (
    *("varimax", "quartimax", "equamax", "parsimax", "orthomax"),
    *("promax", "procrustes", "pattern"),
)
DEFAULT_RELTOL = 2.0**-26


@set_public_module
@add_result_methods
class RotatefactorsResult(NamedTuple):
    """The outputs of `rotatefactors`."""

    B: Array
    T: Array


class RotationOptions(TypedDict, total=False):
    Coeff: float
    Normalize: bool | str
    Reltol: float
    Maxit: int
    Power: float
    Target: Any
    Type: str


class _Options(RotationOptions, total=False):
    Method: str


@overload
def rotatefactors(
    A: Any, *pairs: Any, nargout: Literal[1], **options: Unpack[_Options]
) -> Array: ...
@overload
def rotatefactors(
    A: Any, *pairs: Any, nargout: Literal[2] = ..., **options: Unpack[_Options]
) -> RotatefactorsResult: ...
@overload
def rotatefactors(A: Any, *pairs: Any, nargout: int, **options: Unpack[_Options]) -> Any: ...
@set_public_module
@bind_matlab_arguments
def rotatefactors(
    A: Any,
    *pairs: Any,
    Method: str = "varimax",
    Coeff: float = 1,
    Normalize: bool | str = True,
    Reltol: float = DEFAULT_RELTOL,
    Maxit: int = 250,
    Power: float = 4,
    Target: Any = None,
    Type: str = "oblique",
    nargout: int = 2,
) -> Any:
    """Rotate loadings, with MATLAB's iterations and stopping rules.

    Parameters
    ----------
    A : (d, m) array_like
    *pairs
        MATLAB's ``'Name', value`` pairs.
    Method : str
        'varimax', 'quartimax', 'equamax', 'parsimax', 'orthomax', 'promax', 'procrustes' or
        'pattern'.
    Coeff : float
        γ, for 'orthomax' and the first stage of 'promax'.
    Normalize : bool
        Whether rows have unit length during an orthomax rotation.
    Reltol : float
    Maxit : int
        Iteration control. Reaching Maxit is an error.
    Power : float
        The exponent of 'promax', at least 1.
    Target : (d, m) array_like
        The target of 'procrustes'. For 'pattern', its zeros mark the loadings to minimise.
    Type : {'oblique', 'orthogonal'}
        For 'procrustes' and 'pattern'.
    nargout : int

    Returns
    -------
    B : (d, m) array
        ``A @ T``.
    T : (m, m) array
        The factors' correlation is the inverse of ``T.T @ T``.

    Examples
    --------
    >>> from matpca import rotatefactors
    >>> rotatefactors([[0.8, 0.6], [-0.6, 0.8], [0.4, 0.3]]).B.round(3) + 0
    array([[1. , 0. ],
           [0. , 1. ],
           [0.5, 0. ]])
    """
    nargout = _validator.validate_nargout(nargout, 2)
    matrix = as_local_matrix(A, "A")
    row_count, factor_count = matrix.shape
    method = _validator.validate_choice("Method", Method, METHODS)
    gamma = _validator.validate_number(
        "Coeff", Coeff, "a number from -1e6 to 1e6", lambda v: abs(v) <= 1e6
    )
    normalise = _validator.validate_flag("Normalize", Normalize)
    stopping_criteria = (
        _validator.validate_positive("Reltol", Reltol),
        _validator.validate_integer("Maxit", Maxit, 1),
    )
    power = _validator.validate_number(
        "Power", Power, "a number, 1 or more", lambda number: number >= 1
    )
    oblique = _validator.validate_choice("Type", Type, ("oblique", "orthogonal")) == "oblique"
    needs_target = method in ("procrustes", "pattern")
    if needs_target:
        if is_unset(Target):
            raise _validator.make_error(
                "NoTarget", f"{method} needs a {row_count}×{factor_count} Target."
            )
        target = as_shaped_array(
            _validator, "Target", Target, (row_count, factor_count), get_row_labels(A)
        )

    # Rotations are invariant to the overall scale, and fourth powers could overflow.
    loadings = scale_to_unit_magnitude(matrix)[0]
    if factor_count == 1:
        rotation = np.ones((1, 1))
    elif method == "procrustes":
        rotation = _rotate_procrustes(loadings, scale_to_unit_magnitude(target)[0], oblique)
    elif method == "pattern":
        rotation = _rotate_to_pattern(loadings, target == 0, oblique, stopping_criteria)
    else:
        gamma = {
            "varimax": 1,
            "quartimax": 0,
            "equamax": factor_count / 2,
            "parsimax": row_count * (factor_count - 1) / (row_count + factor_count - 2),
        }.get(method, gamma)
        row_norms = np.hypot.reduce(loadings, axis=1, keepdims=True) if normalise else np.ones(1)
        rows = loadings / np.where(row_norms > 0, row_norms, 1)
        rotation = _ensure_converged(
            rotations.rotate_orthomax(rows, gamma, *stopping_criteria), stopping_criteria
        )
        if method == "promax":
            rotated = loadings @ rotation
            sharpened = np.sign(rotated) * np.abs(rotated / np.abs(rotated).max(axis=0)) ** power
            rotation = _rotate_procrustes(loadings, np.nan_to_num(sharpened), oblique=True)
    outputs = (output.astype(matrix.dtype) for output in (matrix @ rotation, rotation))
    return pack_outputs(RotatefactorsResult, nargout, *outputs)


def _ensure_converged(rotation: Array | None, stopping_criteria: tuple[float, int]) -> Array:
    if rotation is None:
        raise _validator.make_error(
            "IterationLimit",
            f"no convergence in {stopping_criteria[1]} iterations; raise Maxit or Reltol.",
        )
    return rotation


def _validate_oblique_transform(transform: Array) -> Array:
    directions = transform / np.abs(transform).max(axis=0)
    if not np.isfinite(directions).all() or np.linalg.matrix_rank(directions) < len(transform):
        raise _validator.make_error(
            "Singular",
            "the oblique factors would coincide; give A and Target independent columns, or use "
            "an orthogonal rotation.",
        )
    return rotations.normalise_oblique_transform(directions)


def _rotate_procrustes(loadings: Array, target: Array, oblique: bool) -> Array:
    if oblique:
        return _validate_oblique_transform(np.linalg.lstsq(loadings, target)[0])
    return compute_polar_factor(loadings.T @ target)[0]


def _rotate_to_pattern(
    loadings: Array, zero_mask: Array, oblique: bool, stopping_criteria: tuple[float, int]
) -> Array:
    if oblique:
        rotation = _validate_oblique_transform(
            rotations.rotate_oblique_pattern(loadings, zero_mask)
        )
    else:
        rotation = _ensure_converged(
            rotations.rotate_orthogonal_pattern(loadings, zero_mask, *stopping_criteria),
            stopping_criteria,
        )
    # A pattern does not determine signs, so make the sum of each column's free loadings positive.
    signs: Array = np.where(np.sum(loadings @ rotation * ~zero_mask, axis=0) < 0, -1, 1)
    return rotation * signs
