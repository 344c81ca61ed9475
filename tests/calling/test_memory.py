"""The memory limit of a machine, a container or a scheduler's job."""

import psutil
import pytest

from matpca._calling import memory


@pytest.mark.parametrize(
    ("cgroup", "limits", "expected"),
    [
        (None, {}, None),
        ("0::/", {"memory.max": "max"}, None),
        ("0::/", {"memory.max": 5000}, 5000),
        ("0::/jobs/7", {"jobs/memory.max": 4000, "jobs/7/memory.max": "max"}, 4000),
        ("3:cpu:/\n2:memory:/docker/ab", {"memory/memory.limit_in_bytes": 3000}, 3000),
        ("2:memory:/job", {"memory/job/memory.limit_in_bytes": 2**63 - 4096}, None),
    ],
    ids=["no cgroups", "v2 unlimited", "v2", "v2 parent", "v1 container", "v1 unlimited"],
)
def test_limit_is_minimum_of_applicable_limits(tmp_path, monkeypatch, cgroup, limits, expected):
    for name, content in {**limits, **({"cgroup": cgroup} if cgroup else {})}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_PROCESS_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    monkeypatch.delattr("os.sysconf", raising=False)  # As on Windows.
    assert memory.get_memory_limit.__wrapped__() == (expected or psutil.virtual_memory().total)
