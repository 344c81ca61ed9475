"""Measure `compare` on a directory of scripts with right ports and planted mistakes.

    python -m benchmarks.port_trial DIRECTORY [PROJECT ...]

Each subdirectory has a ``case.json`` with ``script``, ``port``, ``ignore`` and ``mistakes``. A
mistake replaces the text ``old`` with ``new`` in ``file``, and names the statement that the changed
line ports as ``script_file`` and ``script_line``.
"""

import json
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from matpca import legacy


def measure_project(directory: Path, counts: Counter[str]) -> None:
    case = json.loads((directory / "case.json").read_text(encoding="utf-8"))
    trace = directory / "trial_trace.mat"
    legacy.run(directory / case["script"], trace=trace, timeout=300)

    def compare_port() -> legacy.Comparison:
        return legacy.compare(trace, directory / case["port"], ignore=case["ignore"], timeout=300)

    report = compare_port()
    counts.update(["right ports", *["matched"] * report.ok])
    if not report.ok:
        print(f"{directory.name}: the right port is rejected\n{report}\n")
    for mistake in case["mistakes"]:
        path = directory / mistake["file"]
        source = path.read_text(encoding="utf-8")
        first_line = source[: source.index(mistake["old"])].count("\n") + 1
        port_lines = range(first_line, first_line + mistake["old"].count("\n") + 1)
        path.write_text(source.replace(mistake["old"], mistake["new"]), encoding="utf-8")
        report = compare_port()
        path.write_text(source, encoding="utf-8")
        first, statement = report.first, (mistake["script_file"], mistake["script_line"])
        is_in_script = first is not None and (first.file, first.line) == statement
        is_in_port = first is not None and first.port_file == mistake["file"]
        is_located = is_in_script and is_in_port and first.port_line in port_lines
        counts.update(["mistakes", *["passed"] * report.ok, *["located"] * is_located])
        if not is_located:
            print(
                f"{directory.name}: {mistake['description']} at {statement} and line {first_line}"
            )
            print("\n".join(str(report).splitlines()[:3]), end="\n\n")


def main(corpus: str, *names: str) -> None:
    counts: Counter[str] = Counter()
    for case_path in sorted(Path(corpus).glob("*/case.json")):
        if not names or case_path.parent.name in names:
            with tempfile.TemporaryDirectory() as temporary:
                copy = shutil.copytree(case_path.parent, Path(temporary, case_path.parent.name))
                measure_project(copy, counts)
    print(f"Right ports that match: {counts['matched']} of {counts['right ports']}")
    print(f"Mistakes that pass: {counts['passed']} of {counts['mistakes']}")
    print(f"Mistakes located on both sides: {counts['located']} of {counts['mistakes']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
