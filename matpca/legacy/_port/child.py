"""The process that runs a port: it imports the port's modules instrumented, and pickles a trace."""

import ast
import importlib.util
import os
import pickle
import platform
import sys
import traceback
import types
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

from matpca.legacy._execution.failure_propagation import Failure
from matpca.legacy._port.write_guard import install_write_guard
from matpca.legacy._tracing.python_instrumentation import instrument_module, make_recorder_globals
from matpca.legacy._tracing.python_recorder import Recorder
from matpca.legacy._tracing.trace import MAIN_SCOPE, Kind, Site, Trace

REQUEST_FILE, TRACE_FILE = "request.pickle", "trace.pickle"
_LIBRARY_DIRECTORIES = (Path(os.__file__).parent, Path(__file__).parents[2])


@dataclass(frozen=True)
class PortRequest:
    """`path` is the port's file in the copy of its project, and `original_path` the user's."""

    path: Path
    original_path: Path
    import_root: Path
    package: str
    arguments: Sequence[str]


class _TracingLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, recorder: Recorder, file: str) -> None:
        super().__init__(name, path)
        self._recorder, self._file = recorder, file

    def exec_module(self, module: types.ModuleType) -> None:
        source = self.get_source(self.name) or ""
        self._recorder.trace.sources[self._file] = source
        scope = MAIN_SCOPE if self.name == "__main__" else self._file
        tree = instrument_module(ast.parse(source, self.path), self._recorder, self._file, scope)
        vars(module).update(make_recorder_globals(self._recorder))
        exec(compile(tree, self.path, "exec", dont_inherit=True), vars(module))


class _TracingFinder:
    """Finds modules as Python does, and instruments those that are not installed libraries."""

    def __init__(self, request: PortRequest, session_directory: Path, recorder: Recorder) -> None:
        self._request, self._session_directory = request, session_directory
        self._recorder = recorder

    def get_relative_name(self, path: str) -> str:
        is_copy = Path(path).is_relative_to(self._session_directory)
        port = self._request.path if is_copy else self._request.original_path
        if Path(path).drive != port.drive:
            return path
        return Path(os.path.relpath(path, port.parent)).as_posix()

    def make_loader(self, name: str, path: str) -> _TracingLoader:
        return _TracingLoader(name, path, self._recorder, self.get_relative_name(path))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.origin is None or not isinstance(spec.loader, SourceFileLoader):
            return spec
        origin = Path(spec.origin)
        is_installed = not {"site-packages", "dist-packages"}.isdisjoint(origin.parts)
        if not (is_installed or any(map(origin.is_relative_to, _LIBRARY_DIRECTORIES))):
            spec.loader = self.make_loader(name, spec.origin)
        return spec


def _execute_port(request: PortRequest, finder: _TracingFinder, module: types.ModuleType) -> None:
    sys.argv, sys.path[0] = [str(request.path), *request.arguments], str(request.import_root)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    loader = finder.make_loader("__main__", str(request.path))
    module.__file__ = str(request.path)
    if request.package:
        importlib.import_module(request.package)
        name = f"{request.package}.{request.path.stem}"
        module.__spec__ = importlib.util.spec_from_file_location(name, request.path)
    sys.modules["__main__"] = module
    loader.exec_module(module)


def main() -> None:
    session_directory = Path(sys.argv[2])
    request: PortRequest = pickle.loads((session_directory / REQUEST_FILE).read_bytes())
    trace = Trace(request.path.name, system=f"Python {platform.python_version()}")
    recorder, module = Recorder(trace), types.ModuleType("__main__")
    finder = _TracingFinder(request, session_directory, recorder)
    install_write_guard(session_directory)
    try:
        _execute_port(request, finder, module)
    except BaseException as error:
        if not (isinstance(error, SystemExit) and error.code in (0, None)):
            trace.errors.append(_describe_error(error, finder, trace))
    recorder.record_namespace(
        recorder.add_site(Site(Kind.FINAL, trace.entry_file, 0)), vars(module)
    )
    temporary_path = session_directory / f"{TRACE_FILE}.part"
    with temporary_path.open("wb") as stream:
        pickle.dump(trace, stream, pickle.HIGHEST_PROTOCOL)
    temporary_path.rename(session_directory / TRACE_FILE)


def _describe_error(error: BaseException, finder: _TracingFinder, trace: Trace) -> Failure:
    """Describe `error` by its line in the entry file, and by its innermost line in the port."""
    frames = [
        (finder.get_relative_name(frame.filename), frame.lineno or 0)
        for frame in traceback.extract_tb(error.__traceback__)
    ]
    frames = [(file, line) for file, line in frames if file in trace.sources]
    entry_lines = [line for file, line in frames if file == trace.entry_file]
    message = f"{type(error).__name__}: {error}"
    if frames and frames[-1][0] != trace.entry_file:
        message += " (in {}, line {})".format(*frames[-1])
    return Failure(entry_lines[-1] if entry_lines else 0, message)
