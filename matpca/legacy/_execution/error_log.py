"""Record the errors of a run, merging each one that only follows from an earlier one."""

import dataclasses
from collections import Counter
from collections.abc import Callable

from matpca.legacy._execution.error_messages import find_undefined_name
from matpca.legacy._execution.failure_propagation import Failure


class ErrorLog:
    """`get_variable_failure` returns the failure because of which a variable is undefined."""

    def __init__(self, get_variable_failure: Callable[[str], Failure | None]) -> None:
        self._get_variable_failure = get_variable_failure
        self._origin_by_failure: dict[Failure, Failure] = {}
        self._failure_by_undefined_name: dict[str, Failure] = {}
        self._dependent_counts: Counter[Failure] = Counter()
        self._origins: list[Failure] = []
        self.failures: list[Failure] = []

    def add(self, failure: Failure) -> None:
        self.failures.append(failure)
        cause = None
        if (name := find_undefined_name(failure.message)) is not None:
            cause = self._get_variable_failure(name) or self._failure_by_undefined_name.get(name)
            self._failure_by_undefined_name.setdefault(name, failure)
        # A cause that the script caught is not in the log.
        if cause is not None and (origin := self._origin_by_failure.get(cause)):
            self._origin_by_failure[failure] = origin
            self._dependent_counts[origin] += 1
        else:
            self._origin_by_failure[failure] = failure
            self._origins.append(failure)

    def list_origins(self) -> list[Failure]:
        """List the errors that follow from no other, with the count of those that follow each."""
        return [
            dataclasses.replace(origin, dependent_count=self._dependent_counts[origin])
            for origin in self._origins
        ]
