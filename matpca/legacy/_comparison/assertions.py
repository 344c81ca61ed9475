"""Hold a ported script or function to its original, in a user's test suite."""

import copy
import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from matpca._calling.options import OptionValidator
from matpca._functions.random.functions import use_default_stream
from matpca._functions.registry import get_fields
from matpca.legacy._api import PathLike, make_settings, raise_first_error, run_calls
from matpca.legacy._comparison.api import compare
from matpca.legacy._comparison.equivalence import CONVENTIONAL, EQUAL
from matpca.legacy._comparison.names import get_pairing_key
from matpca.legacy._comparison.options import ANY_NAME, Declarations, make_declarations
from matpca.legacy._comparison.report import Comparison
from matpca.legacy._comparison.reporting import compare_traces
from matpca.legacy._execution.program import FunctionTarget, read_function
from matpca.legacy._tracing.snapshots import make_snapshot_trace
from matpca.legacy._tracing.trace import OUTPUT_KINDS, Trace
from matpca.legacy._values import OpaqueValue

_validator = OptionValidator("assert_port_matches")


def assert_script_matches(
    script: PathLike, port: PathLike | Mapping[str, Any], **options: Any
) -> Comparison:
    """Fail, with the report, unless every result of a script equals a final value of its port.

    Parameters
    ----------
    script : path-like
        A .m file; or its trace, which needs no Octave.
    port : path-like or mapping
    **options
        As in `matpca.legacy.compare`.

    Returns
    -------
    Comparison
    """
    __tracebackhide__ = True
    report = compare(script, port, **options)
    if not report.ok:
        raise AssertionError(str(report))
    return report


def assert_port_matches(
    path: PathLike,
    port: Callable[..., Any],
    *arguments: Any,
    cases: Iterable[Sequence[Any]] | None = None,
    nargout: int | None = None,
    allow: Iterable[str] = (),
    atol: float | None = None,
    rtol: float | None = None,
    search_path: Iterable[PathLike] = (),
    timeout: float | None = None,
) -> Comparison:
    """Fail, with a report, unless a Python function returns what a MATLAB function does.

    Parameters
    ----------
    path : path-like
        The original: a function file, or a local function as ``"file.m::name"``.
    port : callable
        It gets copies of the arguments. It returns one output, or a tuple or dataclass of several.
    *arguments
    cases : iterable of tuple, optional
        Several argument tuples in place of `arguments`. They run in one Octave.
    nargout : int, optional
        Compare only this many outputs. By default the port must return all of the original's.
    allow : iterable of {'signs', 'order', 'transposed-output', 'axis-order'}
        What the outputs may differ in. Scores and eigenvalues must follow their eigenvectors.
    atol, rtol, search_path, timeout
        As in `matpca.legacy.compare`.

    Returns
    -------
    Comparison
        The report on the last case.
    """
    __tracebackhide__ = True
    if not callable(port):
        raise _validator.make_value_error("port", port, "the ported function itself")
    argument_lists = [arguments] if cases is None else list(cases)
    if cases is not None and (
        arguments
        or not argument_lists
        or not all(isinstance(case, tuple) for case in argument_lists)
    ):
        remedy = "a non-empty list of argument tuples, such as [(X,), (Y,)], and no other arguments"
        raise _validator.make_value_error("cases", cases, remedy)
    declarations = make_declarations(allow=allow, atol=atol, rtol=rtol)
    allowed = declarations.conventions.pop(ANY_NAME, frozenset())
    target = read_function(os.fspath(path))
    if nargout is not None:
        nargout = _validator.validate_integer("nargout", nargout, 1, 1000)
    outputs = []
    for case in argument_lists:
        with use_default_stream():
            outputs.append(_name_outputs(target, port(*copy.deepcopy(case)), nargout))
    settings = make_settings(timeout=timeout, search_path=search_path)
    workspace, stored = run_calls(
        target, argument_lists, list(outputs[0]), settings, is_traced=True
    )
    raise_first_error(workspace)
    assert stored is not None
    for step, variables in enumerate(outputs):
        report = _compare_call(stored.decoded, step, variables, declarations)
        is_allowed = report.verdict == "explained" and all(
            variable.status == EQUAL
            or (variable.status == CONVENTIONAL and allowed >= {*variable.causes})
            for variable in report.variables.values()
        )
        if not (report.ok or is_allowed):
            raise AssertionError(f"cases[{step}]: " * (cases is not None) + str(report))
    return report


def _name_outputs(target: FunctionTarget, returned: Any, nargout: int | None) -> dict[str, Any]:
    """Return the port's outputs under the original's names."""
    names = [name for name in target.output_names if name != "varargout"]
    outputs = list(returned) if isinstance(returned, tuple) else [returned]
    # A dataclass is the struct of a single output, or else holds the outputs.
    if dataclasses.is_dataclass(returned) and (fields := get_fields(returned)):
        keys = {get_pairing_key(f".{name}"): value for name, value in fields.items()}
        by_name = [keys.get(get_pairing_key(f".{name}"), fields) for name in names[:nargout]]
        if by_name and not any(value is fields for value in by_name):
            outputs = by_name
        elif len(target.output_names) > 1:
            outputs = list(fields.values())
    count = nargout or (
        len(names) if names == target.output_names else max(len(names), len(outputs))
    )
    if len(outputs) < count or (nargout is None and len(outputs) > count):
        raise AssertionError(
            f"{target.name} has {count} outputs ({', '.join(target.output_names)}), but the port "
            f"returned {len(outputs)}; return them all, or compare the first few with nargout=."
        )
    names += [f"output{number}" for number in range(len(names) + 1, count + 1)]
    return dict(zip(names[:count], outputs, strict=False))


def _compare_call(
    trace: Trace, step: int, variables: dict[str, Any], declarations: Declarations
) -> Comparison:
    """Compare the outputs of one call. What the function prints or plots is not compared."""
    events = [e for e in trace.events if e.step == step and e.site.kind not in OUTPUT_KINDS]
    failures = {key: failure for key, failure in trace.failure_by_step.items() if key == step}
    call_trace = dataclasses.replace(
        trace, events=events, failure_by_step=failures, failure_by_variable={}
    )
    variables = {name: OpaqueValue("None") if x is None else x for name, x in variables.items()}
    declarations = dataclasses.replace(declarations, pairs={name: name for name in variables})
    return compare_traces(call_trace, make_snapshot_trace(variables), declarations)
