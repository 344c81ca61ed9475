"""The Octave process and its request-reply protocol.

Octave writes each request to a .mat file, for which Python polls. Python writes the reply to
another, then a byte to Octave's stdin. EOF on stdin tells Octave that Python has exited.
"""

import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from matpca._calling.errors import MatpcaError
from matpca.legacy._errors import make_legacy_error
from matpca.legacy._execution.absence_tests import StackFrame
from matpca.legacy._execution.installation import find_octave, get_octave_environment
from matpca.legacy._execution.interruption import call_with_timeout
from matpca.legacy._execution.shims import OCTAVE_CODE_DIRECTORY
from matpca.legacy._process import ChildProcess
from matpca.legacy._values import Packer, make_cell_row, unpack_value

_MIN_POLL_INTERVAL = 2e-5
_MAX_POLL_INTERVAL = 2e-3


class OctaveStopped(Exception):
    """Octave will send no further request: it exited, or the timeout expired."""


class Octave:
    def __init__(self, child: ChildProcess, timeout: float | None) -> None:
        self._child, self._timeout = child, timeout
        self._request_path = child.directory / "request.mat"
        self._reply_path = child.directory / "reply.mat"
        temporary_directory = child.directory / "temporary"
        temporary_directory.mkdir()
        options = ["--norc", "--no-history", "--quiet", "--no-line-editing"]
        options += ["--path", str(OCTAVE_CODE_DIRECTORY / "runtime"), "--eval", "matpca_main"]
        executable = find_octave()
        environment = {
            **get_octave_environment(executable),
            **dict.fromkeys(("TMPDIR", "TMP"), str(temporary_directory)),
            "MATPCA_SESSION": str(child.directory),
        }
        child.start([str(executable), *options], temporary_directory, environment)
        self._start_time = time.monotonic()

    def receive_request(self) -> tuple[str, list[Any]]:
        """Wait for the next request, and return its service name and arguments."""
        from scipy.io import loadmat

        wait_start_time = time.monotonic()
        while True:
            now = time.monotonic()
            if self._timeout is not None and now - self._start_time > self._timeout:
                raise self._make_timeout_error()
            if self._request_path.exists():
                break
            if (status := self._child.process.poll()) is not None:
                self._child.stop()
                last_output = " ".join(self._child.output.splitlines()[-2:])
                message = f"Octave exited with status {status}. {last_output}"
                raise OctaveStopped(make_legacy_error("OctaveEnded", message))
            time.sleep(
                min(max((now - wait_start_time) / 20, _MIN_POLL_INTERVAL), _MAX_POLL_INTERVAL)
            )
        request = loadmat(str(self._request_path), mat_dtype=True)
        self._request_path.unlink()
        return str(request["service"][0]), list(unpack_value(request["request"]).ravel())

    def call_within_timeout[T](self, function: Callable[[], T]) -> T:
        """Return the result of `function`, unless the timeout of the run expires first."""
        if self._timeout is None:
            return function()
        future = call_with_timeout(function, self._start_time + self._timeout - time.monotonic())
        if future is None:
            raise self._make_timeout_error()
        return future.result()

    def _make_timeout_error(self) -> OctaveStopped:
        message = f"the timeout of {self._timeout:g} s expired; increase timeout=."
        return OctaveStopped(make_legacy_error("Timeout", message))

    def send_reply(
        self,
        outputs: Sequence[Any],
        matpca_warnings: Sequence[warnings.WarningMessage] = (),
        error: MatpcaError | None = None,
    ) -> None:
        reply: dict[str, Any] = {"outputs": make_cell_row(outputs)}
        if matpca_warnings:
            reply["warnings"] = make_cell_row(
                [_pack_exception(warning.message) for warning in matpca_warnings]
            )
        if error is not None:
            reply["error"] = _pack_exception(error)
        self._write_reply(reply)

    def request_call_stack(self) -> list[StackFrame]:
        """Return the frames of the user's code that made the pending request, innermost first."""
        self._write_reply({"needs_call_stack": np.True_})
        _, (files, lines, columns) = self.receive_request()
        return [
            StackFrame(Path(file), int(line), int(column))
            for file, line, column in zip(files.flat, lines.flat, columns.flat, strict=True)
            if Path(file).is_relative_to(self._child.directory)
        ]

    def _write_reply(self, reply: dict[str, Any]) -> None:
        from scipy.io import savemat

        packer = Packer()
        reply = packer.pack(reply)
        reply["needs_unpacking"] = np.bool_(packer.needs_unpacking)
        savemat(str(self._reply_path), reply, long_field_names=True)
        self._child.send_wakeup_byte()


def _pack_exception(exception: Any) -> Any:
    return make_cell_row([exception.identifier, exception.message])
