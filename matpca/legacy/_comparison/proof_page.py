"""One static HTML page on a comparison, for a reviewer."""

import importlib.metadata
import platform
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from matpca._calling.errors import import_optional_module
from matpca.files._write import check_target, replace_atomically
from matpca.legacy._tracing.trace import Trace
from matpca.legacy._tracing.trace_file import compute_hash

_TEMPLATE = Path(__file__).with_name("proof_page.html")
# A line with several values shows the last of these statuses.
_STATUS_ORDER = (
    "equal",
    "equal under conventions",
    "missing",
    "not comparable",
    "failed",
    "different",
)

type LineStatuses = Mapping[tuple[str, int], str]


class Evidence(NamedTuple):
    """The traces behind a report, and a function that gives the pairing of each side's lines."""

    script: Trace
    port: Trace
    get_line_statuses: Callable[[], tuple[LineStatuses, ...]]


def write_proof_page(
    path: Path, report: dict[str, Any], headline: str, evidence: Evidence, force: bool
) -> None:
    check_target(path, [".html"], force, [])
    jinja = import_optional_module("jinja2", "legacy")
    environment = jinja.Environment(
        autoescape=True, undefined=jinja.StrictUndefined, trim_blocks=True
    )
    traces = (evidence.script, evidence.port)
    sides = [
        _describe_side(title, prefix, trace, statuses, report)
        for title, prefix, trace, statuses in zip(
            ("Script", "Port"), ("", "port_"), traces, evidence.get_line_statuses(), strict=True
        )
    ]
    versions = {
        "matpca": importlib.metadata.version("matpca"),
        "Python": platform.python_version(),
        "NumPy": importlib.metadata.version("numpy"),
        "SciPy": importlib.metadata.version("scipy"),
    }
    template = environment.from_string(_TEMPLATE.read_text(encoding="utf-8"))
    page = template.render(report=report, headline=headline, sides=sides, versions=versions)
    with replace_atomically(path, force) as temporary_path:
        temporary_path.write_text(page, encoding="utf-8", errors="replace")


def _describe_side(
    title: str, prefix: str, trace: Trace, pairing: LineStatuses, report: dict[str, Any]
) -> dict[str, Any]:
    statuses = dict(pairing)
    variables = sorted(report["variables"].values(), key=lambda v: _STATUS_ORDER.index(v["status"]))
    statuses |= {(v[f"{prefix}file"], v[f"{prefix}line"]): v["status"] for v in variables}
    if (first := report["first"]) and first["status"] == "different":
        statuses[first[f"{prefix}file"], first[f"{prefix}line"]] = "first difference"
    files = [
        {
            "name": file,
            "hash": compute_hash(text),
            "lines": [
                (number, statuses.get((file, number), ""), line)
                for number, line in enumerate(text.rstrip("\n").split("\n"), 1)
            ],
        }
        for file, text in sorted(
            trace.sources.items(), key=lambda item: item[0] != trace.entry_file
        )
    ]
    return {"title": title, "name": trace.entry_file, "system": trace.system, "files": files}
