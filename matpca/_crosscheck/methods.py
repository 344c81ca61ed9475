"""The Method table: the calls that decompose a preprocessed matrix A."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from matpca._crosscheck.names import OUTPUTS
from matpca._crosscheck.steps import COMMON


class InputProperties(NamedTuple):
    """What decides whether a method applies."""

    is_covariance: bool
    is_plain_data: bool  # It is no covariance, and has no weights or missing values.
    is_centered: bool  # By the call.
    is_standardized: bool
    is_transposed: bool
    is_wide: bool


@dataclass(frozen=True, eq=False)
class Method:
    """A call, and an expression in its result ``r`` for each output of pca.

    The search runs `SEARCHED_METHODS`. `SOLVER_METHODS` give the same components with other signs.
    One of those is reported if its signs are the stored ones, and if every other difference from
    pca is `native` to it: the name of an output definition, or the cause of a convention.
    C stands for A after any centring, and B for A before it was scaled.
    """

    expression: str
    outputs: Mapping[str, str]
    options: Mapping[str, Any] = field(default_factory=dict)
    cost: int = 0
    native: frozenset[str] = frozenset()
    is_applicable: Callable[[InputProperties], bool] = lambda a: True


_PCA_OUTPUTS = {name: f"r.{name}" for name in OUTPUTS} | {"projected": "r.project(Y)"}


def _make_pca(cost: int, **options: Any) -> Method:
    return Method("pca(A)", _PCA_OUTPUTS, options, cost)


PCA = _make_pca(0)
PCACOV = Method("pcacov(A)", {name: f"r.{name}" for name in ("coeff", "latent", "explained")})
SEARCHED_METHODS = (
    PCA,
    PCACOV,
    _make_pca(COMMON + 1, VariableWeights="variance"),
    _make_pca(COMMON, Centered=False),
    _make_pca(COMMON, Rows="pairwise"),
    _make_pca(COMMON + 1, Centered=False, VariableWeights="variance"),
    _make_pca(COMMON + 1, VariableWeights="variance", Rows="pairwise"),
    _make_pca(COMMON + 1, Centered=False, Rows="pairwise"),
)


def _make_solver(
    expression: str,
    coeff: str,
    latent: str,
    native: str,
    applies: Callable[[InputProperties], bool],
) -> Method:
    outputs = {
        "coeff": coeff,
        "score": f"C @ ({coeff})",
        "projected": f"(Y - center) @ ({coeff})",
        "latent": latent,
        "explained": f"100 * {latent} / np.sum({latent})",
        "mu": "center",
    }
    common = ("fraction", "cumulative explained", "mean of the input")
    natives = frozenset([*native.split(", "), *common])
    return Method(expression, outputs, native=natives, is_applicable=applies)


def _make_eig(
    matrix: str, factor: str, native: str, applies: Callable[[InputProperties], bool]
) -> Method:
    latent = f"np.diag(r.D)[::-1]{factor}"
    return _make_solver(f"eig({matrix})", "r.V[:, ::-1]", latent, f"ascending, {native}", applies)


def _is_centered_data(a: InputProperties) -> bool:
    return a.is_plain_data and a.is_centered


_SVD_OUTPUTS = "singular values, left vectors, unit scores"
_SVD_LATENT = "np.diag(r.S) ** 2 / dof"

SOLVER_METHODS = (
    _make_solver(
        "pca2(A)",
        "r.eigVect",
        "r.lambda_ * (n - 1) / dof",
        "divisor-n",
        lambda a: a.is_plain_data and not a.is_centered,
    ),
    _make_solver("svd(C, 'econ')", "r.V", _SVD_LATENT, _SVD_OUTPUTS, lambda a: a.is_plain_data),
    _make_solver(
        "svd(C.T, 'econ')",
        "r.U",
        _SVD_LATENT,
        _SVD_OUTPUTS,
        lambda a: a.is_plain_data and (a.is_transposed or a.is_wide),
    ),
    _make_eig("corrcoef(B)", "", "", lambda a: _is_centered_data(a) and a.is_standardized),
    _make_eig("cov(A)", "", "", _is_centered_data),
    _make_eig("cov(A, 1)", " * n / dof", "divisor-n", _is_centered_data),
    _make_eig("C.T @ C", " / dof", "sums of squares", lambda a: a.is_plain_data),
    _make_eig("A", "", "", lambda a: a.is_covariance),
    _make_solver("svd(cov(A))", "r.U", "np.diag(r.S)", "", _is_centered_data),
    _make_solver("svd(cov(A, 1))", "r.U", "np.diag(r.S) * n / dof", "divisor-n", _is_centered_data),
    _make_solver("svd(A)", "r.U", "np.diag(r.S)", "", lambda a: a.is_covariance),
    _make_solver(
        "eig(C @ C.T)",
        "C.T @ r.V[:, ::-1] / np.linalg.norm(C.T @ r.V[:, ::-1], axis=0)",
        "np.diag(r.D)[::-1] / dof",
        "ascending, sums of squares, divisor-n, left vectors, unit scores, eigenfaces, "
        "unit eigenfaces, scores on eigenfaces, scores on unit eigenfaces",
        lambda a: a.is_plain_data and a.is_wide,
    ),
)

# Routines that return one reconstruction, from the components that explain ``percent``. The key is
# the name of the output definition, and whether the data is centred.
DENOISERS = {
    ("reconstruction", True): "denoise(A, percent)",
    ("centered reconstruction", True): "PCA_Filter_Noise(A, percent, 1)",
    ("reconstruction", False): "PCA_Filter_Noise(A, percent, 0)",
}
