"""Writing results."""

import csv
import errno
import signal
import subprocess
import sys

import h5py
import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat
from support import assert_close, assert_same_outputs, raises_error

import matpca
from matpca import MatpcaError, pca
from matpca._functions.registry import FUNCTIONS, get_fields
from matpca.files import _write, read, read_table, write

RNG = np.random.default_rng(0)
DATA = RNG.normal(size=(60, 2)) @ RNG.normal(size=(2, 6)) + RNG.normal(size=(60, 6))
ARGUMENTS = {
    "PCA_Reduce_Dimension": (DATA, 90, 1),
    "barttest": (DATA, 0.05),
    "canoncorr": (DATA[:, :3], DATA[:, 3:]),
    "classify": (DATA, DATA, np.arange(60) % 2),
    "filloutliers": (DATA, "clip"),
    "fitcknn": (DATA, np.arange(60) % 2),
    "knnsearch": (DATA, DATA),
    "ksdensity": (DATA[:, 0],),
    "predict": (matpca.fitcknn(DATA, np.arange(60) % 2), DATA),
    "procrustes": (DATA, DATA[::-1]),
    "eig": (np.cov(DATA.T),),
    "factoran": (DATA, 2),
    "pcacov": (np.cov(DATA.T),),
    "pcares": (DATA, 2),
    "plsregress": (DATA[:, :4], DATA[:, 4:], 2),
    "ppca": (DATA, 2),
    "rica": (DATA, 2),
    "rotatefactors": (DATA[:6, :2],),
}


@pytest.mark.parametrize("suffix", [".mat", ".npz", ".csv", ".xlsx"])
@pytest.mark.parametrize("count", [None, 2])
def test_results_round_trip_exactly(tmp_path, hald, suffix, count):
    hald[3, 1] = np.nan
    result = pca(hald, NumComponents=count)
    write(tmp_path / f"r{suffix}", result)
    tables = read(tmp_path / f"r{suffix}")
    assert_same_outputs([tables[name].values.squeeze() for name in result._fields], result, 0)


def test_mat_files_have_matlabs_shapes(tmp_path, hald, octave):
    write(tmp_path / "r.mat", pca(hald))
    assert loadmat(tmp_path / "r.mat")["mu"].shape == (1, 4)
    octave.eval(f"r = load('{tmp_path / 'r.mat'}'); sizes = [size(r.latent), size(r.tsquared)];")
    octave.eval("X = r.score * r.coeff' + r.mu;")
    assert_close(octave.pull("sizes"), [[4, 1, 13, 1]])
    assert_close(octave.pull("X"), hald)


def test_formulas_and_numbers_are_escaped_in_csv(tmp_path):
    unsafe_labels = ["=1+1", "+A1", "-2", "@SUM(1)", "\t=1", " =1", "007", "1-2"]
    write(tmp_path / "a.csv", {"X": -np.eye(8)}, columns=unsafe_labels, labels=unsafe_labels)
    header, *rows = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert header[1:] == [row[0] for row in rows] == [f"'{label}" for label in unsafe_labels]
    assert rows[0][1] == "-1"


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("suffix", [".mat", ".npz", ".csv", ".xlsx"])
def test_failed_write_preserves_existing_file(tmp_path, hald, monkeypatch, failure, suffix):
    path = tmp_path / f"r{suffix}"
    path.write_text("old")
    with raises_error("force=True"):
        write(path, pca(hald))

    def fail(_):
        raise failure

    monkeypatch.setattr(_write.os, "fsync", fail)
    with pytest.raises(MatpcaError if isinstance(failure, OSError) else KeyboardInterrupt):
        write(path, pca(hald), force=True)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def flatten_fields(value, path=()):
    fields = get_fields(value)
    if fields is None:
        return {} if value is None else {path: value}
    return {
        key: leaf
        for name, v in fields.items()
        for key, leaf in flatten_fields(v, (*path, name)).items()
    }


@pytest.mark.filterwarnings("ignore::matpca.MatpcaWarning")
@pytest.mark.parametrize("suffix", [".mat", ".npz", ".xlsx"])
@pytest.mark.parametrize("name", [name for name, f in FUNCTIONS.items() if f.result or f.model])
def test_every_field_of_every_result_is_written(tmp_path, name, suffix):
    function = FUNCTIONS[name]
    nargout_option = {"nargout": len(function.outputs)} if function.result else {}
    result = function.call(*ARGUMENTS.get(name, (DATA,)), **nargout_option)
    columns = list("abcd" if name == "plsregress" else "abcdef")
    write(tmp_path / f"r{suffix}", result, columns=columns, labels=range(60))
    tables = {key.rstrip("_"): t.values for key, t in read(tmp_path / f"r{suffix}").items()}
    for path, value in flatten_fields(result).items():
        if np.size(value) and not isinstance(value, str):
            key = ".".join(path)[-31 if suffix == ".xlsx" else 0 :]  # The length of a sheet's name.
            assert_close(tables[key].squeeze(), np.squeeze(value), 0)


def test_structs_round_trip_in_version_7_3(tmp_path, monkeypatch):
    monkeypatch.setattr("matpca.files._mat._V5_MAX_BYTES", 0)
    fit = matpca.ppca(DATA, 2)
    write(tmp_path / "r.mat", fit)
    assert h5py.is_hdf5(tmp_path / "r.mat")
    assert_close(read(tmp_path / "r.mat")["S.W"].values, fit.S.W, 0)


def test_structs_are_structs_in_octave(tmp_path, octave):
    fit = matpca.ppca(DATA, 2)
    write(tmp_path / "r.mat", {"fit": fit, "names": ["a", "bc"], "title": "trial"})
    octave.eval(
        f"load('{tmp_path / 'r.mat'}'); W = fit.S.W; sizes = [size(fit.mu), size(names{{2}})];"
    )
    assert_close(octave.pull("W"), fit.S.W, 0)
    assert_close(octave.pull("sizes"), [[1, 6, 1, 2]])


UNSAFE_LABELS = [
    "=1+1",
    "400",
    "007",
    "-2",
    "'a",
    "5'",
    "NA",
    "inf",
    "#N/A",
    "TRUE",
    "1-2",
    'é,"',
    "1e5",
]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("columns", [["400", "410.5", "1e3", "007"], ["NA", "=A1", "'b", "é"]])
def test_names_round_trip(tmp_path, hald, suffix, columns):
    write(tmp_path / f"x{suffix}", {"X": hald}, columns=columns, labels=UNSAFE_LABELS)
    table = read_table(tmp_path / f"x{suffix}")
    assert_close(table.values, hald, 0)
    assert (table.columns, table.labels) == (columns, UNSAFE_LABELS)
    write(tmp_path / f"r{suffix}", pca(hald), columns=columns, labels=UNSAFE_LABELS)
    tables = read(tmp_path / f"r{suffix}")
    assert (tables["coeff"].labels, tables["score"].labels) == (columns, UNSAFE_LABELS)
    assert tables["coeff"].columns == ["PC1", "PC2", "PC3", "PC4"]


@given(st.lists(st.text(st.characters(categories="LNPS"), min_size=1), min_size=17, max_size=17))
def test_arbitrary_names_round_trip_in_csv(tmp_path, hald, names):
    write(tmp_path / "x.csv", {"X": hald}, columns=names[:4], labels=names[4:], force=True)
    table = read_table(tmp_path / "x.csv", all_columns=True)
    assert [*table.columns, *table.labels] == names


def test_a_workbook_has_a_labelled_sheet_for_each_output(tmp_path, hald):
    write(tmp_path / "r.xlsx", pca(hald), columns=list("abcd"), labels=UNSAFE_LABELS)
    workbook = openpyxl.load_workbook(tmp_path / "r.xlsx")
    assert workbook.sheetnames == list(pca(hald)._fields)
    assert [(cell.value, cell.data_type) for cell in workbook["score"]["A"][1:]] == [
        (x, "s") for x in UNSAFE_LABELS
    ]
    assert list(workbook["mu"].values)[:2] == [("label", "mu"), ("a", pca(hald).mu[0])]


def test_oversized_or_complex_array_is_rejected_for_xlsx(tmp_path):
    for array, cause in ((np.zeros((1, 20_000)), "a sheet holds"), (np.array([1j]), "complex")):
        with raises_error(cause):
            write(tmp_path / "r.xlsx", {"X": array})
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be caught on Windows")
def test_sigterm_removes_temporary_file(tmp_path):
    path = tmp_path / "r.npz"
    path.write_text("old")
    code = (
        "import os, signal, sys; from matpca.files import write;"
        "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM);"
        "write(sys.argv[1], {'x': 1}, force=True)"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 128 + signal.SIGTERM
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_labels_that_excel_converts_to_dates_are_escaped(tmp_path, rng, suffix):
    dates = ["MARCH1", "SEPT2", "MARC1", "Oct-4", "Jan 5", "May 5, 2020", "dec1", "OKT3", "März 24"]
    labels = [*dates, "TP53", "MARK2", "March", "Decane 5"]
    path = tmp_path / f"x{suffix}"
    write(path, {"X": rng.normal(size=(13, 2))}, columns=["SEP15", "v"], labels=labels)
    if suffix == ".csv":
        cells = [row[0] for row in csv.reader(path.read_text("utf-8-sig").splitlines())]
        escaped = [cell[1:] for cell in cells if cell.startswith("'")]
    else:
        escaped = [c.value for c in openpyxl.load_workbook(path).active["A"] if c.quotePrefix]
    assert escaped == dates
    table = read_table(path)
    assert (table.columns, table.labels) == (["SEP15", "v"], labels)
