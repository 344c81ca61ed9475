"""``crosscheck``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from matpca._calling.arrays import Array, as_matrix, as_weights, is_dask
from matpca._calling.frames import get_labels
from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._crosscheck.consistency import check_consistency
from matpca._crosscheck.layout import remove_masked_rows, reorder_by_labels
from matpca._crosscheck.names import OUTPUTS
from matpca._crosscheck.report import Report
from matpca._crosscheck.search import Search, select_nearest
from matpca._crosscheck.steps import SearchContext
from matpca._crosscheck.variables import Variable
from matpca._crosscheck.verdict import INCOMPLETE_NOTE, build_report
from matpca._crosscheck.work_limit import WorkLimit, configure_search
from matpca._verification.precision import PRECISIONS, Precision

_validator = OptionValidator("crosscheck")


def read_stated_precision(precision: Any, atol: Any, rtol: Any) -> Precision | None:
    """Return the precision, or the tolerance, that the user stated."""
    stated = None
    if precision is not None:
        stated = PRECISIONS[_validator.validate_choice("precision", precision, list(PRECISIONS))]
    if atol is None and rtol is None:
        return stated
    return Precision(
        stated is not None and stated.is_single,
        atol=None if atol is None else _validator.validate_number("atol", atol),
        rtol=None if rtol is None else _validator.validate_number("rtol", rtol),
    )


def read_pca_options(**user_options: Any) -> dict[str, Any]:
    """Validate the options of pca that the user set."""
    options = {name: value for name, value in user_options.items() if not is_unset(value)}
    for name, value in options.items():
        if name == "Centered":
            options[name] = _validator.validate_flag(name, value)
        elif name == "Rows":
            options[name] = _validator.validate_choice(name, value, ("complete", "pairwise", "all"))
        elif name == "VariableWeights" and isinstance(value, str):
            options[name] = _validator.validate_choice(name, value, ["variance"])
        else:
            weights = _read_matrix(value, name)
            options[name] = as_weights(_validator, name, weights, weights.size)
    return options


def _read_matrix(value: Any, name: str) -> Array:
    if is_dask(value) and name == "X":
        raise _validator.make_error(
            "NeedsMemory", "X must be in memory or mapped; pass X.compute()."
        )
    return np.asarray(as_matrix(value, name))


def read_input(X: Any) -> Variable:
    return Variable("X", _read_matrix(X, "X"), "X", is_forced=True)


def read_outputs(X: Any, outputs: Mapping[str, Any], precision: Precision | None) -> list[Variable]:
    variables = []
    for name, value in outputs.items():
        if value is None:
            continue
        matrix = reorder_by_labels(
            _read_matrix(value, name), get_labels(value), get_labels(X)[::-1]
        )
        is_flat = matrix.shape[1] == 1 and np.ndim(value) <= 1
        variables.append(Variable(name, matrix, name, True, precision, is_flat))
        if name not in ("coeff", "score") and not variables[-1].is_vector:
            message = "{} is {}×{}; pass a vector.".format(name, *matrix.shape)
            raise _validator.make_error("NotVector", message)
    if not variables:
        raise _validator.make_error("NothingToCheck", f"pass at least one of {', '.join(OUTPUTS)}.")
    return variables


def search_calls(
    source: Variable,
    outputs: list[Variable],
    options: Mapping[str, Any],
    stated_call: str | None = None,
) -> Report:
    """Report on the call that gives all `outputs` from `source`, or on the nearest one."""
    group = tuple(remove_masked_rows(outputs, source))
    limit = WorkLimit(sum(variable.stored.nbytes for variable in (source, *group)))
    search = Search(SearchContext(limit, [source]), options, [group])
    results = search.run()
    if search.error and not any(r.solution.cost == 0 or r.covers(group) for r in results):
        raise search.error
    if not results:
        message = "X has no components; pass at least two different rows of finite values."
        raise _validator.make_error("NoComponents", message)
    report = build_report(select_nearest(results, group), group, stated_call).report
    report.notes += [variable.removal_note for variable in group if variable.removal_note]
    if report.verdict == "mismatch" and not search.is_complete:
        report.mark_unverified(INCOMPLETE_NOTE)
    return report


@bind_matlab_arguments
def crosscheck(
    X: Any = None,
    *pairs: Any,
    coeff: Any = None,
    score: Any = None,
    latent: Any = None,
    tsquared: Any = None,
    explained: Any = None,
    mu: Any = None,
    Weights: Any = None,
    VariableWeights: Any = None,
    Centered: bool | str | None = None,
    Rows: str | None = None,
    precision: str | None = None,
    atol: float | None = None,
    rtol: float | None = None,
) -> Report:
    """Say whether stored PCA outputs reproduce from X and, if they do not, why.

    Parameters
    ----------
    X : (n, p) array_like or None
        The input, in either orientation, or a covariance matrix. Without it, the outputs are
        checked against one another.
    *pairs
        The keywords below as ``'Name', value`` pairs.
    coeff, score, latent, tsquared, explained, mu : array_like, optional
        At least one. Vectors may be rows or columns, and outputs may be cut to their first
        components. Labelled outputs are matched to a labelled X by label.
    Weights, VariableWeights, Centered, Rows : optional
        Options of `pca` that are known. The last three are otherwise searched for.
    precision : {'double', 'single', 'printed'}, optional
        How the outputs were stored. By default it is inferred from each output's values.
    atol, rtol : float, optional
        Replace the tolerance with ``atol + rtol·max|output|``.

    Returns
    -------
    Report
        With ``verdict``, ``causes``, ``call`` and ``outputs``. Print it.

    Examples
    --------
    >>> from matpca import crosscheck, datasets
    >>> X = datasets.hald()
    >>> crosscheck(X, latent=[517.7969, 67.4964, 12.4054, 0.2372]).verdict
    'match'
    >>> crosscheck(X, latent=[477.9663, 62.3044, 11.4512, 0.2189]).causes
    ['divisor-n']
    """
    values = dict(zip(OUTPUTS, (coeff, score, latent, tsquared, explained, mu), strict=True))
    outputs = read_outputs(X, values, read_stated_precision(precision, atol, rtol))
    options = read_pca_options(
        Centered=Centered, Weights=Weights, VariableWeights=VariableWeights, Rows=Rows
    )
    source = None if X is None else read_input(X)
    with configure_search((source or outputs[0]).stored.size):
        if source is None:
            return check_consistency({variable: variable.name for variable in outputs}, options)
        return search_calls(source, outputs, options)
