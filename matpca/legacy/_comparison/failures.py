"""The statements of a script that did not do what they do in MATLAB."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from matpca.legacy._execution.failure_propagation import Failure
from matpca.legacy._tracing.trace import MAIN_SCOPE, Kind, Site, Trace

# MATLAB raises these errors too, so a script that catches one takes the same branch there.
_SHARED_ERROR_IDENTIFIERS = (
    "Octave:index-out-of-bounds",
    "Octave:bad-index",
    "Octave:nonconformant-args",
    "matpca:legacy:NoSuchFile",
    "matpca:legacy:NoSuchFolder",
)
_UNSUPPORTED_IDENTIFIERS = (
    "Octave:undefined-function",
    "matpca:legacy:Refused",
    "matpca:legacy:Unsupported",
)


class FailedStatement(NamedTuple):
    """A statement that failed, or could not be traced.

    Attributes
    ----------
    names : list of str
        What the user may ignore it by; the first is the name to report.
    is_script_error : bool
        Whether MATLAB may stop there too, in which case no result of the script is valid.
    """

    names: list[str]
    file: str
    line: int
    failure: Failure
    is_script_error: bool


def list_failed_statements(trace: Trace) -> list[FailedStatement]:
    statements = []
    for failure in trace.errors:
        is_unsupported = failure.identifier in _UNSUPPORTED_IDENTIFIERS
        statements.append(_describe_failure(trace, trace.entry_file, failure, not is_unsupported))
    for site, _, failure in find_caught_failures(trace):
        statements.append(_describe_failure(trace, site.file, failure, is_script_error=False))
    for file in trace.untraced_files:
        failure = Failure(1, f"{file} has syntax that matpca cannot parse, so it was not traced.")
        statements.append(FailedStatement([file], file, 1, failure, is_script_error=False))
    return statements


def find_caught_failures(trace: Trace) -> Iterator[tuple[Site, int, Failure]]:
    """Yield the site, the step and the error wherever the script caught an error of Octave's."""
    variables = {name.partition(".")[0] for site in trace.sites for name in site.targets}
    seen = set()
    for previous, event in zip([None, *trace.events], trace.events, strict=False):
        if event.site.kind is not Kind.CATCH or (previous and previous.site.kind is Kind.RAISE):
            continue
        texts = event.leaves[""].value
        message, identifier = texts.ravel() if hasattr(texts, "ravel") else ("too many errors", "")
        undefined = re.match(r"'(\w+)' undefined", message)
        is_shared = identifier in _SHARED_ERROR_IDENTIFIERS or message.startswith("assert")
        if not (is_shared or (undefined and undefined[1] in variables) or event.site in seen):
            seen.add(event.site)
            message = f"the script caught an error that MATLAB may not raise: {message}"
            yield event.site, event.step, Failure(event.site.line, message, identifier)


def _describe_failure(
    trace: Trace, file: str, failure: Failure, is_script_error: bool
) -> FailedStatement:
    sites = [site for site in trace.sites if (site.file, site.line) == (file, failure.line)]
    targets = [
        name.partition(".")[0]
        for site in sites
        if site.kind is Kind.ASSIGNMENT and site.scope == MAIN_SCOPE
        for name in site.targets
        if name != "~"
    ]
    # Without a target, ignoring the function or the variable that it names settles it.
    reads = [] if targets else [name for site in sites for name in site.reads]
    names = list(dict.fromkeys([*targets, f"{file}:{failure.line}", *reads]))
    return FailedStatement(names, file, failure.line, failure, is_script_error)
