"""Reject a computation whose result exceeds the memory limit, before it starts."""

import functools
from collections.abc import Iterator
from pathlib import Path

from matpca._calling.errors import MatpcaError

_PROCESS_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


@functools.cache
def get_memory_limit() -> float:
    """Return the smallest of the machine's, container's and job's memory limits, in bytes."""
    import psutil

    return min([psutil.virtual_memory().total, *_read_cgroup_limits()])


def _read_cgroup_limits() -> Iterator[int]:
    """Yield the memory limits of this process's cgroup and its ancestors, in cgroup v2 or v1."""
    for line in _read_text_or_empty(_PROCESS_CGROUPS).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            root, name = _CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = _CGROUP_ROOT / "memory", "memory.limit_in_bytes"
        else:
            continue
        group_path = Path(group.lstrip("/"))
        for directory in (group_path, *group_path.parents):
            if (limit := _read_text_or_empty(root / directory / name).strip()).isdigit():
                yield int(limit)


def _read_text_or_empty(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def check_memory_limit(
    array_name: str, shape: tuple[int, int], remedy: str, copy_count: float = 1
) -> None:
    """Raise MatpcaError if ``copy_count`` float64 arrays of ``shape`` exceed the memory limit."""
    byte_count = 8 * shape[0] * shape[1]
    if byte_count * copy_count > get_memory_limit():
        working_size = (
            f", and {byte_count * copy_count / 1e9:,.1f} GB to compute" if copy_count > 1 else ""
        )
        raise MatpcaError(
            "matpca:TooLarge",
            f"{array_name} would be {shape[0]:,}×{shape[1]:,} ({byte_count / 1e9:,.1f} "
            f"GB{working_size}), above the memory limit of {get_memory_limit() / 1e9:,.1f} GB; "
            f"{remedy}.",
        )
