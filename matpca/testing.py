"""The cross-check as an assertion, for users' own test suites."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from matpca._calling.options import OptionValidator, bind_matlab_arguments, is_unset
from matpca._crosscheck.api import crosscheck, read_input, read_outputs, read_stated_precision
from matpca._crosscheck.names import OUTPUTS
from matpca._crosscheck.report import Report
from matpca._crosscheck.stated_call import verify_stated_call
from matpca._crosscheck.verdict import CAUSES
from matpca._crosscheck.work_limit import configure_search
from matpca.legacy import assert_port_matches, assert_script_matches

__all__ = ["assert_matches", "assert_port_matches", "assert_script_matches"]

_validator = OptionValidator("assert_matches")


def _read_allowed_causes(allow: Any) -> set[str]:
    names = [allow] if isinstance(allow, str) or not isinstance(allow, Iterable) else allow
    return {_validator.validate_choice("allow", name, CAUSES) for name in names}


@bind_matlab_arguments
def assert_matches(
    X: Any,
    *pairs: Any,
    call: str = "pca(X)",
    allow: Iterable[str] = (),
    coeff: Any = None,
    score: Any = None,
    latent: Any = None,
    tsquared: Any = None,
    explained: Any = None,
    mu: Any = None,
    Algorithm: str | None = None,
    Centered: bool | str | None = None,
    Economy: bool | str | None = None,
    NumComponents: int | None = None,
    Rows: str | None = None,
    Weights: Any = None,
    VariableWeights: Any = None,
    precision: str | None = None,
    atol: float | None = None,
    rtol: float | None = None,
) -> Report:
    """Fail, with the report as the message, unless one stated call gives the outputs.

    Parameters
    ----------
    X : (n, p) array_like or None
        Without it, outputs pass if each was compared with the others, which mu cannot be.
    *pairs
        The keywords below as ``'Name', value`` pairs.
    call : str
        Python in X, such as ``"pca(zscore(X))"``, or a call that a report named.
    allow : list of str
        Causes that may set the outputs apart from the call's, such as ``["signs"]``.
    coeff, score, latent, tsquared, explained, mu : array_like, optional
        At least one, as for `matpca.crosscheck`.
    Algorithm, Centered, Economy, NumComponents, Rows, Weights, VariableWeights : optional
        Options of `matpca.pca`, added to the call. With NumComponents, coeff and score must have
        that many columns.
    precision, atol, rtol : optional
        As for `matpca.crosscheck`. By default, an output of whole numbers is taken as exact.

    Returns
    -------
    Report

    Examples
    --------
    >>> from matpca import datasets
    >>> assert_matches(datasets.hald(), explained=[86.5974, 11.2882]).call
    'pca(X)'
    >>> assert_matches(datasets.hald(), call="pca(zscore(X))", latent=[2.2357, 1.5761]).verdict
    'match'
    """
    __tracebackhide__ = True
    allowed_causes = _read_allowed_causes(allow)
    values = dict(zip(OUTPUTS, (coeff, score, latent, tsquared, explained, mu), strict=True))
    options = {"Centered": Centered, "Rows": Rows, "Weights": Weights}
    options["VariableWeights"] = VariableWeights
    tolerance: dict[str, Any] = {"precision": precision, "atol": atol, "rtol": rtol}
    if X is None:
        report, message = crosscheck(None, **values, **options, **tolerance), ""
        stated = (
            np.shape(v) for v in (coeff, score) if v is not None and NumComponents is not None
        )
        if any(NumComponents not in (*shape, *[1] * (len(shape) == 1)) for shape in stated):
            raise AssertionError(
                f"coeff and score must have NumComponents={NumComponents} columns."
            )
    else:
        options |= {"Algorithm": Algorithm, "Economy": Economy, "NumComponents": NumComponents}
        options = {name: value for name, value in options.items() if not is_unset(value)}
        source, outputs = read_input(X), read_outputs(X, values, read_stated_precision(**tolerance))
        with configure_search(source.stored.size):
            report, stated_call = verify_stated_call(source, outputs, call, options)
        message = f"The outputs are not those of {stated_call}.\n\n"
    is_allowed = report.verdict == "explained" and allowed_causes >= set(report.causes)
    if (report.ok or is_allowed) and all(check.passed for check in report.outputs.values()):
        return report
    skipped = [name for name, check in report.outputs.items() if not check.compared]
    if X is None and skipped:
        message = f"Without X, {', '.join(skipped)} could not be compared; leave that out.\n\n"
    message += str(report)
    if X is not None and report.verdict == "mismatch":
        other = crosscheck(X, **values, **tolerance, Weights=Weights)
        if other.verdict in ("match", "explained") and other.call != report.call:
            message += f"\n\nA search of other calls finds this:\n\n{other}"
    raise AssertionError(message)
