"""A child process with a temporary directory. Both are removed however the parent exits."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Self

from matpca.legacy import _watchdog

OutputCallback = Callable[[str], object]

_MAX_OUTPUT_LINES = 10_000
_MAX_LINE_LENGTH = 10_000


def _get_process_group_options() -> dict[str, Any]:
    """Return the `Popen` options that start a new process group, which Ctrl-C does not reach."""
    if sys.platform == "win32":  # It ignores start_new_session.
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


class ChildProcess:
    """A context manager: populate `directory`, then `start` one process."""

    def __init__(self, on_output: OutputCallback | None = None) -> None:
        self._on_output = on_output
        self._lines: deque[str] = deque(maxlen=_MAX_OUTPUT_LINES)
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            self.directory = Path(tempfile.mkdtemp(prefix="matpca-")).resolve()
            cleanup.callback(shutil.rmtree, self.directory, ignore_errors=True)
            # A separate process group does not receive the signals sent to the parent's.
            self._watchdog = subprocess.Popen(
                [sys.executable, "-I", "-S", _watchdog.__file__, self.directory],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                **_get_process_group_options(),
            )
            cleanup.enter_context(self._watchdog)
            cleanup.callback(self._watchdog.kill)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def start(self, command: Sequence[str], cwd: Path, environment: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            **_get_process_group_options(),
        )
        self._cleanup.enter_context(self.process)
        self._reader = threading.Thread(
            target=self._read_output, args=[self.process.stdout], daemon=True
        )
        self._reader.start()
        self._cleanup.callback(self.stop)
        assert self._watchdog.stdin is not None
        self._watchdog.stdin.write(b"%d\n" % self.process.pid)

    def stop(self) -> None:
        """Kill the process and read its remaining output."""
        if self._reader.is_alive() or self.process.poll() is None:
            _watchdog.kill_process_group(self.process.pid)
        self.process.wait()
        self._reader.join()

    def send_wakeup_byte(self) -> None:
        """Write one byte to stdin, on which the process is blocked."""
        assert self.process.stdin is not None
        with contextlib.suppress(OSError):  # The caller detects termination by polling.
            os.write(self.process.stdin.fileno(), b".")

    def write_input(self, text: str) -> None:
        """Write `text` to stdin and close it."""
        assert self.process.stdin is not None
        with contextlib.suppress(OSError), self.process.stdin as stream:
            stream.write(text.encode())

    @property
    def output(self) -> str:
        """Return the last `_MAX_OUTPUT_LINES` lines of stdout and stderr."""
        return "".join(self._lines)

    def append_output(self, text: str) -> None:
        self._lines.append(text)
        if self._on_output is not None:
            with contextlib.suppress(OSError):  # A closed stdout must not block the child.
                self._on_output(text)

    def _read_output(self, stream: IO[bytes]) -> None:
        while line := stream.readline(_MAX_LINE_LENGTH):
            self.append_output(line.decode("utf-8", "replace").replace("\r\n", "\n"))
