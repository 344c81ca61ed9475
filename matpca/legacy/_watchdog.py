"""A watchdog program that cleans up after a parent process that was killed.

Its argument is a temporary directory. It reads process IDs from stdin until EOF, then kills those
processes, restores the files that were backed up there, and removes the directory.
"""

import contextlib
import filecmp
import hashlib
import os
import shutil
import signal
import sys
import time
from pathlib import Path


def kill_process_group(process_id: int) -> None:
    """Kill the process group whose leader is `process_id`."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(process_id, signal.SIGTERM)
        else:
            os.killpg(process_id, signal.SIGKILL)


def back_up_file(session_directory: Path, path: Path) -> None:
    """Record the content of `path`, or its absence, for `restore_files`."""
    (backups := session_directory / "backups").mkdir(exist_ok=True)
    entry = backups / hashlib.sha256(os.fsencode(path)).hexdigest()
    if (entry / "path").exists():
        return
    entry.mkdir(exist_ok=True)
    if path.exists():
        shutil.copy2(path, entry / "content")
    (entry / "path").write_bytes(os.fsencode(path))  # Written last: it marks a complete entry.


def restore_files(session_directory: Path) -> dict[Path, Path]:
    """Undo the changes to backed-up files. Return where each file's new content now is."""
    content_by_path = {}
    for marker in sorted(session_directory.glob("backups/*/path")):
        path, backup = Path(os.fsdecode(marker.read_bytes())), marker.with_name("content")
        if path.is_file() and not (backup.exists() and filecmp.cmp(path, backup)):
            content_by_path[path] = Path(shutil.copyfile(path, marker.with_name("written")))
            if not backup.exists():
                path.unlink()
        if backup.exists() and not (
            path.exists() and _get_time(path) == _get_time(backup) and path not in content_by_path
        ):
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(backup, path)
        marker.unlink()
    return content_by_path


def _get_time(path: Path) -> int:
    return path.stat().st_mtime_ns


def main(directory: str) -> None:
    for process_id in sys.stdin.read().split():
        kill_process_group(int(process_id))
    restore_files(Path(directory))
    for _ in range(50):  # A terminating process may still write a file, or keep one open.
        shutil.rmtree(directory, ignore_errors=True)
        if not os.path.exists(directory):
            return
        time.sleep(0.1)


if __name__ == "__main__":
    main(sys.argv[1])
