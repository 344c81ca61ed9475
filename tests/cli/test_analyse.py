import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat
from support import assert_close, assert_same_outputs, insert_missing, make_correlated_data, run_cli

from matpca import denoise, pca, zscore
from matpca.files import read_table


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch, hald):
    monkeypatch.chdir(tmp_path)
    np.savetxt("hald.csv", hald, delimiter=",", header="a,b,c,$d$", comments="")


def run_pca_json(*args):
    return [np.array(v, float) for v in json.loads(run_cli("pca", *args, "--json").stdout).values()]


def test_demo_agrees_with_reference_values():
    process = subprocess.run(
        [sys.executable, "-m", "matpca", "demo"], capture_output=True, text=True
    )
    assert "517.7969  517.7969" in process.stdout
    differences = [float(line.split()[-1]) for line in process.stdout.splitlines()[-4:]]
    assert max(differences) < 1e-10


@pytest.mark.parametrize("command", ["", "pca", "denoise", "check", "demo"])
def test_help_has_examples(command):
    assert "Examples:\n    matpca " in run_cli(*command.split(), "--help").stdout


def test_pca_prints_a_summary():
    Path("gap.csv").write_text(Path("hald.csv").read_text() + "1,NA,3,4\n")
    assert "Incomplete rows: 1 of 14" in run_cli("pca", "gap.csv").stdout
    assert (
        "Incomplete rows: 1 of 14"
        in run_cli("pca", "gap.csv", "--algorithm", "als", "-k", 1).stdout
    )
    text = " ".join(run_cli("pca", "hald.csv").stdout.split())
    assert "PC2 67.4964 11.2882 97.8856" in text
    assert "$d$ 0.7309 -0.1085" in text
    assert "NaN" not in run_cli("pca", "gap.csv", "--json").stdout


def test_pca_takes_every_option(hald, rng):
    weights = np.arange(1.0, 14)
    np.save("w.npy", weights)
    assert_same_outputs(run_pca_json("hald.csv"), pca(hald))
    assert_same_outputs(
        run_pca_json(
            "hald.csv", "--transpose", "--standardize", "--no-economy", "--NumComponents", 5
        ),
        pca(zscore(hald.T), Economy=False, NumComponents=5),
    )
    assert_same_outputs(
        run_pca_json(
            "hald.csv",
            "--columns",
            "a,3-4",
            "--weights",
            "w.npy",
            "--variable-weights",
            "1,2,3",
            "--no-centered",
        ),
        pca(hald[:, [0, 2, 3]], Weights=weights, VariableWeights=[1, 2, 3], Centered=False),
    )
    incomplete = insert_missing(rng, make_correlated_data(rng, 60, 5), 0.05)
    np.save("gappy.npy", incomplete)
    expected = pca(incomplete, Algorithm="als", NumComponents=1, Seed=3, Options={"TolFun": 0.1})
    assert_same_outputs(
        run_pca_json("gappy.npy", "--algorithm", "als", "-k", 1, "--seed", 3, "--tol-fun", 0.1),
        expected,
    )


def test_denoise_keeps_the_files_units_and_orientation(hald):
    assert "Kept 2 of 4" in run_cli("denoise", "hald.csv").stdout
    run_cli("denoise", "hald.csv", "--transpose", "-t", 80, "-o", "t.csv")
    assert_close(read_table("t.csv").values, denoise(hald.T, 80).T)
    assert read_table("t.csv").columns[:2] == ["a", "b"]
    run_cli("denoise", "hald.csv", "--standardize", "-o", "z.mat")
    Z, mu, sigma = zscore(hald, nargout=3)
    assert_close(loadmat("z.mat")["denoised"], denoise(Z) * sigma + mu)


def test_output_never_replaces_input_and_otherwise_requires_force():
    before = Path("hald.csv").read_text()
    os.link("hald.csv", "alias.csv")
    for name in ("hald.csv", "alias.csv"):
        assert "is an input" in run_cli("pca", "hald.csv", "-o", name, "--force", status=2).stderr
    assert Path("hald.csv").read_text() == before
    run_cli("pca", "hald.csv", "-o", "r.csv")
    assert "--force" in run_cli("pca", "hald.csv", "-o", "r.csv", status=2).stderr
    run_cli("pca", "hald.csv", "-o", "r.csv", "--force")
    assert run_cli("check", "hald.csv", "r.csv").stdout.count("ok\n") == 6


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
@pytest.mark.parametrize("name", ["r.csv", "r.mat", "r.npz"])
def test_file_size_limit_preserves_existing_file(name):
    import resource

    Path(name).write_text("old")
    process = subprocess.run(
        [sys.executable, "-B", "-m", "matpca", "pca", "hald.csv", "-o", name, "--force"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)),
        capture_output=True,
        text=True,
    )
    assert (process.returncode, "Traceback" in process.stderr) == (2, False)
    assert (Path(name).read_text(), len(os.listdir())) == ("old", 2)


@pytest.mark.parametrize(
    "args",
    [
        "pca absent.csv",
        "pca .",
        "pca hald.csv -k 9",
        "pca hald.csv --columns z",
        "pca hald.csv --weights nowhere",
        "pca hald.csv --encoding klingon",
        "pca hald.csv -o no/such.mat",
        "pca hald.csv -o r.doc",
        "denoise hald.csv -t 101",
        "check hald.csv",
        "check hald.csv --coeff z",
    ],
)
def test_invalid_input_prints_one_error_line(args):
    error = run_cli(*args.split(), status=2).stderr
    assert error.startswith("Error: matpca:")
    assert error.count("\n") == 1


@pytest.mark.parametrize(
    "args", ["pca hald.csv", "pca hald.csv -k 1", "denoise hald.csv", "check hald.csv r.npz"]
)
def test_plot_option_writes_png(args):
    run_cli("pca", "hald.csv", "-o", "r.npz")
    run_cli(*args.split(), "--plot", "p.png")
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_only():
    command = [sys.executable, "-m", "matpca", "pca", "hald.csv"]
    assert subprocess.run(command, capture_output=True).stderr == b""
    reader, writer = os.openpty()
    subprocess.run(command, stdout=subprocess.PIPE, stderr=writer, check=True)
    assert b"reading hald.csv" in os.read(reader, 1000)
    os.close(reader), os.close(writer)


def test_an_index_column_of_an_array_gets_a_warning(hald):
    np.save("ids.npy", np.column_stack([np.arange(13) / 10, hald]))
    assert "like an index" in run_cli("denoise", "ids.npy").stderr
    assert run_cli("denoise", "ids.npy", "--columns", "2-5").stderr == ""


@pytest.mark.parametrize(
    ("args", "pattern"),
    [
        ("denoise hald.csv -t 0.95", "--threshold is 0.95, but .* such as 95"),
        ("denoise hald.csv -t 90 -k 2", "--threshold and --num-components are both given"),
        ("pca hald.csv -k 9", "--num-components is 9"),
        ("pca hald.csv --footer 20", "--footer 20 leaves no row"),
        ("pca marks.csv", r"--decimal '\.' or --thousands '\.'\.$"),
        ("pca quoted.csv", "holds 'x header=1', .* with --columns"),
    ],
)
def test_errors_name_flags_and_preserve_quoted_text(args, pattern):
    Path("marks.csv").write_text("a;b\n962;1\n2.220;5\n")
    Path("quoted.csv").write_text("a,b\n1,2\n3,x header=1\n7,1\n")
    assert re.search(pattern, run_cli(*args.split(), status=2).stderr)


def test_denoise_accepts_component_count(hald):
    assert "Kept 3 of 4" in run_cli("denoise", "hald.csv", "-k", 3, "-o", "r.xlsx").stdout
    table = read_table("r.xlsx")
    assert_close(table.values, denoise(hald, NumComponents=3))
    assert table.columns == ["a", "b", "c", "$d$"]


def test_a_workbook_of_results_passes_a_check():
    run_cli("pca", "hald.csv", "-o", "r.xlsx")
    assert json.loads(run_cli("check", "hald.csv", "r.xlsx", "--json").stdout)["verdict"] == "match"


def test_few_rows_give_no_warning_about_components():
    assert run_cli("pca", "hald.csv", "--transpose").stderr == ""


def test_standardize_skips_nan_in_memory_mapped_copy(hald, monkeypatch):
    monkeypatch.setattr("matpca._cli.analyse._MAX_COPY_BYTES", 0)
    hald[2, 1] = np.nan
    np.save("gap.npy", hald)
    standard = (hald - np.nanmean(hald, axis=0)) / np.nanstd(hald, axis=0, ddof=1)
    assert_same_outputs(run_pca_json("gap.npy", "--standardize"), pca(standard))
