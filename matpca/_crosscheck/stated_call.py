"""Verify outputs against one call that the user states, with no search."""

import ast
from collections.abc import Mapping
from typing import Any

import numpy as np

from matpca._calling.options import OptionValidator, read_pairs
from matpca._crosscheck.api import read_input, read_pca_options, search_calls
from matpca._crosscheck.candidates import FUNCTIONS, PreprocessedInput, ReferenceSolution
from matpca._crosscheck.methods import PCA, PCACOV
from matpca._crosscheck.report import Report, make_failed_check
from matpca._crosscheck.results import CandidateResult
from matpca._crosscheck.steps import SearchContext
from matpca._crosscheck.variables import Variable, is_integer_valued
from matpca._crosscheck.verdict import build_report
from matpca._crosscheck.work_limit import WorkLimit
from matpca._verification import Precision
from matpca._verification.expressions import format_expression

_validator = OptionValidator("assert_matches")
_SHAPE_OPTIONS = ("Algorithm", "Economy", "NumComponents")
_OPTIONS = (*_SHAPE_OPTIONS, "Centered", "Rows", "Weights", "VariableWeights")


def _parse_call(call: Any) -> ast.Call:
    try:
        tree = ast.parse(call.strip(), mode="eval").body if isinstance(call, str) else None
    except SyntaxError, ValueError:
        tree = None
    if not (isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name) and tree.args):
        raise _validator.make_value_error("call", call, "a call in X, as text: 'pca(zscore(X))'")
    return tree


def _evaluate_argument(node: ast.expr, X: Any) -> Any:
    """Evaluate one argument of the user's own `call`, with X, np and `FUNCTIONS` in scope."""
    try:
        return eval(ast.unparse(node), {"np": np, "X": X, **FUNCTIONS})
    except NameError as error:
        names = ", ".join(FUNCTIONS)
        message = f"call uses the undefined name {error.name!r}; defined names are X, np, {names}."
        raise _validator.make_error("BadCall", message) from None


def _read_call_options(tree: ast.Call, X: Any) -> dict[str, Any]:
    pairs = [_evaluate_argument(node, X) for node in tree.args[1:]]
    if ast.unparse(tree.func) == "princomp":
        pairs = ["Economy", bool(pairs)]
    for keyword in tree.keywords:
        pairs += [keyword.arg, _evaluate_argument(keyword.value, X)] * (keyword.arg != "nargout")
    return dict(read_pairs("assert_matches", pairs, _OPTIONS))


def _fail_count(report: Report, name: str, expected_count: int) -> None:
    check = report.outputs[name]
    reason = f"the call returns {expected_count} components, not {len(check.errors)}"
    report.outputs[name] = make_failed_check(reason, check.precision)
    report.verdict, report.causes = "mismatch", []


def _check_stated_count(report: Report, count: int | None) -> None:
    for name, check in report.outputs.items():
        if count and check.passed and name in ("coeff", "score") and len(check.errors) != count:
            _fail_count(report, name, count)


def _check_component_counts(
    report: Report, solution: ReferenceSolution, options: Mapping[str, Any]
) -> None:
    """Fail outputs with more components than the call returns, or other than NumComponents."""
    is_economy = _validator.validate_flag("Economy", options.get("Economy", True))
    max_count = len(solution.latent) if is_economy else solution.p
    if (count := options.get("NumComponents")) is not None:
        count = _validator.validate_integer("NumComponents", count, 1, solution.p)
        _check_stated_count(report, min(count, max_count))
    for name, check in report.outputs.items():
        if check.passed and len(check.errors) > max_count:
            _fail_count(report, name, max_count)


def verify_stated_call(
    source: Variable, outputs: list[Variable], call: Any, user_options: Mapping[str, Any]
) -> tuple[Report, str]:
    """Return the report on `call` alone, and the call as it is printed."""
    tree = _parse_call(call)
    function = ast.unparse(tree.func)
    for output in outputs:  # A port's whole numbers are not a printout with no decimals.
        if output.stated_precision is None and is_integer_valued(np.nan_to_num(output.stored)):
            output.stated_precision = Precision(output.stored.dtype == np.float32)
    if function not in ("pca", "princomp", "pcacov"):
        # Calls of eig and svd differ only by their signs, which the search compares.
        stated_call = str(format_expression(call.strip(), {}))
        report = search_calls(source, outputs, {}, stated_call)
        if report.call != stated_call:
            report.verdict, report.causes = "mismatch", []
        _check_stated_count(report, user_options.get("NumComponents"))
        return report, stated_call
    options = _read_call_options(tree, source.values) | dict(user_options)
    algorithm = options.get("Algorithm", "svd")
    if _validator.validate_choice("Algorithm", algorithm, ("svd", "eig", "als")) == "als":
        reason = "MATLAB starts it at random"
        raise _validator.make_value_error("Algorithm", "als", "'svd' or 'eig'", reason)
    matrix = PreprocessedInput(
        source,
        read_input(_evaluate_argument(tree.args[0], source.values)).values,
        name=format_expression(ast.unparse(tree.args[0]), {}),
        stated_steps=lambda X: _evaluate_argument(tree.args[0], X),
    )
    pca_options = read_pca_options(**{k: v for k, v in options.items() if k not in _SHAPE_OPTIONS})
    solution = ReferenceSolution(matrix, PCACOV if function == "pcacov" else PCA, pca_options)
    if not len(solution.latent):
        message = "the call returns no components; pass at least two rows."
        raise _validator.make_error("NoComponents", message)
    result = CandidateResult(solution, SearchContext(WorkLimit(source.stored.nbytes), []))
    report = build_report(result, outputs, stated_call="").report
    _check_component_counts(report, solution, options)
    return report, report.brief_call or ""
