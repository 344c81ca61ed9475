"""Record Octave's outputs on the Hald matrix: python -m matlab_reference.record"""

import json
from pathlib import Path
from typing import Any

import numpy as np

import matpca
from matlab_reference.session import REFERENCE_DIRECTORY, open_octave_session

RECORD = REFERENCE_DIRECTORY / "octave" / "hald.json"
DEMO_VALUES = REFERENCE_DIRECTORY.parent / "matpca" / "_cli" / "demo.json"


def list_calls() -> list[tuple[str, list[float], int]]:
    """List the function, the arguments after the matrix, and the output count of each call."""
    call_specs: list[tuple[str, list[float], int]] = [
        ("pca", [], 6),
        ("princomp", [], 4),
        ("zscore", [], 3),
        ("pca2", [], 5),
    ]
    for threshold in (0, 50, 90, 95, 99, 99.9, 100):
        for flag in (0, 1):
            call_specs.append(("PCA_Reduce_Dimension", [threshold, flag], 3))
            call_specs.append(("PCA_Filter_Noise", [threshold, flag], 1))
    return call_specs


def record_calls(octave: Any) -> list[dict[str, Any]]:
    records = []
    for function, arguments, output_count in list_calls():
        outputs = octave.feval(
            function, matpca.datasets.hald(), *map(float, arguments), nout=output_count
        )
        outputs = [
            np.asarray(output).tolist() for output in (outputs if output_count > 1 else [outputs])
        ]
        records.append({"function": function, "args": arguments, "outputs": outputs})
    return records


def select_demo_values(records: list[dict[str, Any]]) -> dict[str, Any]:
    """Select the values that an installed package needs for ``matpca demo``."""

    def load_published(case: str) -> Any:
        return json.loads((REFERENCE_DIRECTORY / "published" / f"{case}.json").read_text())[
            "expected"
        ]

    selected = [record for record in records if record["args"] in ([], [95, 1])]
    octave = {record["function"]: record["outputs"] for record in selected}
    return {
        "matlab_long": load_published("pca_hald_long"),
        "matlab_short": {
            key: load_published("pcacov_hald_doc")[key] for key in ("latent", "explained")
        },
        **{name: octave[name] for name in ("pca", "pca2", "PCA_Filter_Noise")},
    }


def _write_json(path: Path, fields: dict[str, Any]) -> None:
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items())
    text = ",\n".join(lines).replace('{"function"', '\n    {"function"').replace(", \n", ",\n")
    path.write_text("{\n" + text + "\n}\n")


def main() -> None:
    with open_octave_session() as octave:
        octave.eval("listed = pkg('list', 'statistics'); found = {version, listed{1}.version};")
        version, statistics = octave.pull("found").ravel()
        records = record_calls(octave)
    system = f"GNU Octave {version}, statistics {statistics}"
    generator = "python -m matlab_reference.record"
    _write_json(RECORD, {"system": system, "generator": generator, "calls": records})
    _write_json(DEMO_VALUES, select_demo_values(records))


if __name__ == "__main__":
    main()
