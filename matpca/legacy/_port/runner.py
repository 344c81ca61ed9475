"""Run a port and return its trace, leaving the user's files as they were."""

import ast
import pickle
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from matpca.legacy._errors import make_legacy_error
from matpca.legacy._execution.failure_propagation import Failure
from matpca.legacy._execution.file_snapshot import FileSnapshot
from matpca.legacy._execution.runner import RunSettings
from matpca.legacy._port.child import REQUEST_FILE, TRACE_FILE, PortRequest
from matpca.legacy._port.project_copy import ProjectCopy
from matpca.legacy._port.write_guard import undo_changes
from matpca.legacy._process import ChildProcess
from matpca.legacy._tracing.trace import Trace
from matpca.legacy._watchdog import back_up_file
from matpca.legacy._written_files import export_written_files

_INSTALLATION_DIRECTORY = str(Path(__file__).parents[3])
_START_CODE = (
    "import sys; sys.path.append(sys.argv[1]); from matpca.legacy._port.child import main; main()"
)
_ENVIRONMENT = {"MPLBACKEND": "Agg", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONIOENCODING": "utf-8"}


class _RestorableSnapshot(FileSnapshot):
    def find_unrestored_files(self, restored_paths: set[Path]) -> list[Path]:
        """Return the changed files, except those of `restored_paths` with only a new inode."""

        def is_restored(path: Path) -> bool:
            if path.resolve() not in restored_paths or not path.is_file():
                return False
            status = path.stat()
            return (status.st_size, status.st_mtime_ns) == self._signature_by_path[str(path)][:2]

        return [path for path in self.find_changed_files() if not is_restored(path)]


def parse_port(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path)
    except OSError as error:
        raise make_legacy_error("NoSuchFile", f"cannot read {path}: {error.strerror}.") from None
    except (SyntaxError, ValueError) as error:
        raise make_legacy_error("BadPort", f"{path} is not valid Python: {error}.") from None


def run_port(
    path: Path,
    arguments: Sequence[str],
    settings: RunSettings,
    protected_paths: Iterable[Path] = (),
) -> tuple[Trace, list[Path]]:
    """Return the port's trace, and the files that were copied to ``settings.keep``.

    `protected_paths` are restored however the port changes them.
    """
    path = path.absolute().parent.resolve() / path.name
    import_root, package = _find_package(path)
    project_root = import_root.parent if package and import_root.name == "src" else import_root
    snapshot = _RestorableSnapshot()
    snapshot.add_tree(project_root)
    with ChildProcess() as child:
        inputs = [*arguments, *map(str, settings.answers)]
        project = ProjectCopy(project_root, child.directory / "files", inputs)
        for referenced_path in project.referenced_paths:
            snapshot.add_file(referenced_path)
            snapshot.add_tree(referenced_path)
        copy_path, copy_root = project.get_copy_path(path), project.get_copy_path(import_root)
        request = PortRequest(copy_path, path, copy_root, package, arguments)
        for protected_path in protected_paths:
            back_up_file(child.directory, protected_path.resolve())
        try:
            trace = _execute_request(child, request, project.root, settings)
        finally:
            written_files, restored_paths = undo_changes(child.directory)
        written_files = project.list_written_files() | written_files
        kept_paths = export_written_files(
            written_files, project_root, settings.keep, "port", trace.notes.append
        )
    if changed_paths := snapshot.find_unrestored_files(restored_paths):
        message = (
            "files were modified or deleted during the run, by the port's native code or by "
            f"another process: {', '.join(map(str, changed_paths))}."
        )
        trace.errors.append(Failure(0, message))
    return trace, kept_paths


def _find_package(path: Path) -> tuple[Path, str]:
    """Return the directory to import from, and the port's package if it imports from that."""
    top = path.parent
    while (top.parent / "__init__.py").is_file():
        top = top.parent
    for node in ast.walk(parse_port(path)):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
        is_absolute = (top / "__init__.py").is_file() and any(
            name.partition(".")[0] == top.name for name in names
        )
        if is_absolute or (isinstance(node, ast.ImportFrom) and node.level):
            return top.parent, ".".join(path.parent.relative_to(top.parent).parts)
    return path.parent, ""


def _execute_request(
    child: ChildProcess, request: PortRequest, working_directory: Path, settings: RunSettings
) -> Trace:
    (child.directory / REQUEST_FILE).write_bytes(pickle.dumps(request))
    (temporary_directory := child.directory / "temporary").mkdir()
    environment = _ENVIRONMENT | {"TMPDIR": str(temporary_directory)}
    command = [sys.executable, "-c", _START_CODE, _INSTALLATION_DIRECTORY, str(child.directory)]
    child.start(command, working_directory, environment)
    try:
        child.write_input("".join(f"{answer}\n" for answer in settings.answers))
        status = child.process.wait(settings.timeout)
    except subprocess.TimeoutExpired:
        message = f"time ran out after {settings.timeout:g} s; allow more with timeout=."
        return Trace(request.path.name, errors=[Failure(0, message)])
    finally:
        child.stop()
    if (trace_path := child.directory / TRACE_FILE).exists():
        with trace_path.open("rb") as stream:
            trace: Trace = pickle.load(stream)
        return trace
    message = " ".join([f"Python ended with status {status}.", *child.output.splitlines()[-1:]])
    return Trace(request.path.name, errors=[Failure(0, message)])
