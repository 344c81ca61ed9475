"""Reading .mat and NumPy files."""

import pickle

import h5py
import matio
import numpy as np
import pandas as pd
import pytest
from matio.utils.converters.mattables import table_to_mat
from matio.utils.matclass import MatlabOpaque
from scipy import sparse
from scipy.io import savemat
from support import ROOT, assert_close, raises_error

from matpca.files import Table, _mat, read, read_table


@pytest.mark.parametrize("version", ["4", "5", "v7", "v7.3"])
def test_each_mat_version_is_read_and_truncation_is_detected(tmp_path, hald, version):
    path, variables = tmp_path / "a.MAT", {"X": hald, "n": np.array([[3.0]])}
    if version.startswith("v"):
        matio.save_to_mat(str(path), variables, version=version)
    else:
        savemat(path, variables, format=version, appendmat=False)
    assert_close(read_table(path).values, hald, 0)
    content = path.read_bytes()
    for length in (len(content) - 5, len(content) // 2, 30):
        path.write_bytes(content[:length])
        with raises_error("cut off or corrupt"):
            read(path)


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_nested_arrays_are_named_by_matlab_expression(tmp_path, hald, version):
    cell = np.empty((1, 2), object)
    cell[0, 0], cell[0, 1] = "note", hald.astype(np.float32)
    frame = pd.DataFrame({"site": pd.array(["a", "b"], "string"), "u": [1.0, 2], "v": [3.0, 5]})
    matio.save_to_mat(
        str(tmp_path / "a.mat"), {"s": {"inner": {"c": cell}}, "t": frame}, version=version
    )
    tables = read(tmp_path / "a.mat")
    assert set(tables) == {"s.inner.c{2}", "t"}
    assert tables["s.inner.c{2}"].values.dtype == np.float32
    assert (tables["t"].columns, tables["t"].labels) == (["u", "v"], ["a", "b"])
    assert_close(read_table(tmp_path / "a.mat", variable="t", columns=["v"]).values, [[3], [5]])
    with raises_error("choose one with variable="):
        read_table(tmp_path / "a.mat")


def test_double_stored_as_uint8_is_read_as_float64(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"X": np.array([[200, 3], [250, 7]], np.uint8)})
    content = bytearray(path.read_bytes())
    assert content[144] == 9  # The class, uint8. MATLAB keeps the bytes and writes 6, double.
    content[144] = 6
    path.write_bytes(content)
    assert read_table(path).values.dtype == np.float64


def test_deep_nesting_is_rejected(tmp_path, hald):
    nested = hald
    for _ in range(40):
        nested = {"a": nested}
    savemat(tmp_path / "a.mat", nested)
    with raises_error("over 32 levels"):
        read(tmp_path / "a.mat")


def test_octave_files_are_read_or_rejected_by_format(tmp_path, hald, octave):
    octave.push("X", hald)
    for flag in ("-v4", "-v6", "-v7", "-ascii", "-text", "-binary"):
        path = tmp_path / f"saved{flag}.mat"
        octave.eval(f"save('{flag}', '{path}', 'X')")
        if flag in ("-text", "-binary"):
            with raises_error("save it with -v7"):
                read(path)
        else:
            assert_close(read_table(path).values, hald, 0)


def test_numpy_files_are_never_unpickled(tmp_path, hald):
    np.save(tmp_path / "a.npy", hald)
    np.savez(tmp_path / "b.npz", X=hald, names=np.array(["x"]))
    assert isinstance(read_table(tmp_path / "a.npy", columns="2-3").values, np.memmap)
    assert_close(read_table(tmp_path / "b.npz").values, hald, 0)
    np.save(tmp_path / "c.npy", np.array([print], object))
    np.savez(tmp_path / "d.npz", X=np.array([print], object))
    for name in ("c.npy", "d.npz"):
        with raises_error("never unpickled"):
            read(tmp_path / name)
    for name in ("a.npy", "b.npz"):
        (tmp_path / f"cut{name}").write_bytes((tmp_path / name).read_bytes()[:-20])
        with raises_error("cut off"):
            read(tmp_path / f"cut{name}")
    with raises_error("No such file"):
        read(tmp_path / "absent.npy")


def test_a_variable_without_dimensions_is_a_scalar(tmp_path, hald):
    matio.save_to_mat(str(tmp_path / "a.mat"), {"X": hald}, version="v7.3")
    with h5py.File(tmp_path / "a.mat", "a") as stored:
        stored["gain"] = np.array((1.0, 2.0), [("real", "f8"), ("imag", "f8")])
        stored["gain"].attrs["MATLAB_class"] = np.bytes_("double")
    assert_close(read_table(tmp_path / "a.mat").values, hald, 0)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (sparse.eye(10**6, 10**5), "sparse, 1,000,000×100,000"),
        (sparse.csc_matrix((0, 0)), "empty"),
        (np.zeros((1, 300), [(name, "f8") for name in "abcd"]), "over"),
        (np.array(["C3A ", "C3S ", "C4AF"]), "text"),
    ],
    ids=["large sparse", "empty sparse", "long struct array", "char array"],
)
@pytest.mark.parametrize("prefix", ["", "s."])
def test_skipped_variable_is_named_in_notes(tmp_path, hald, monkeypatch, other, reason, prefix):
    monkeypatch.setattr(_mat, "MAX_ITEMS", 1000)
    variables = {"other": other, "X": hald}
    savemat(tmp_path / "a.mat", {"s": variables} if prefix else variables)
    table = read_table(tmp_path / "a.mat")
    assert_close(table.values, hald, 0)
    assert table.notes[-1].startswith(f"{prefix}other left out: {reason}")
    assert list(read(tmp_path / "a.mat")) == [f"{prefix}X"]


def test_only_the_requested_variable_is_loaded(tmp_path, hald):
    path = tmp_path / "a.mat"
    savemat(path, {"mask": sparse.csc_matrix(np.eye(5, dtype=bool)), "X": hald})
    content = bytearray(path.read_bytes())
    content[144] = 9  # The first variable's class. Octave 7 writes uint8 for sparse, 5.
    path.write_bytes(content)
    assert read_table(path, variable="X").notes == []
    assert read_table(path).notes == ["mask left out: cannot be read"]


def test_struct_without_fields_is_skipped(tmp_path, hald):
    matio.save_to_mat(str(tmp_path / "a.mat"), {"X": hald}, version="v7.3")
    with h5py.File(tmp_path / "a.mat", "a") as stored:
        stored.create_group("options").attrs["MATLAB_class"] = np.bytes_("struct")
    assert_close(read_table(tmp_path / "a.mat").values, hald, 0)


def save_table(path, frame, last, version="v7"):
    """A table whose last variable is one that a data frame cannot hold."""
    properties = table_to_mat(frame.assign(last=0.0))
    properties["data"][0, -1] = last
    matio.save_to_mat(str(path), {"T": MatlabOpaque(properties, "table")}, version=version)


def make_cell_column(items):
    cells = np.empty((len(items), 1), object)
    for i, item in enumerate(items):
        cells[i, 0] = np.atleast_2d(item)
    return cells


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_nested_table_is_flattened(tmp_path, hald, version):
    outer = pd.DataFrame({"ID": np.arange(13.0), "a": hald[:, 0], "b": hald[:, 1]})
    save_table(tmp_path / "a.mat", outer, pd.DataFrame(hald[:, 2:], columns=["c", "d"]), version)
    table = read_table(tmp_path / "a.mat")
    assert_close(table.values, hald, 0)
    assert (table.columns, table.labels[-1]) == (["a", "b", "last.c", "last.d"], "12")
    assert_close(read_table(tmp_path / "a.mat", columns="ID").values[:, 0], np.arange(13))


def test_cell_columns_of_table_are_read(tmp_path, hald):
    path, frame = tmp_path / "a.mat", pd.DataFrame(hald[:, :3], columns=list("abc"))
    save_table(path, frame, make_cell_column(hald[:, 3]))
    assert_close(read_table(path).values, hald, 0)
    save_table(path, frame, make_cell_column([hald * i for i in range(13)]))
    tables = read(path)
    assert_close(tables["T.last{3}"].values, 2 * hald, 0)
    assert (tables["T"].columns, tables["T"].labels) == (["a", "b", "c"], None)
    save_table(path, frame, np.ones((13, 2, 2)))
    assert {name: t.values.shape for name, t in read(path).items()} == {
        "T": (13, 3),
        "T.last": (13, 2, 2),
    }


def test_table_pickled_by_first_release_has_all_fields(hald):
    table = pickle.loads((ROOT / "tests" / "stored" / "table.pickle").read_bytes())
    assert isinstance(table, Table)
    assert vars(table).keys() == vars(Table(np.eye(1))).keys()
    assert_close(table.values, hald, 0)
    assert (table.columns, table.labels) == (["C3A", "C3S", "C4AF", "C2S"], None)
    assert table.notes == ["ascii text, comma-separated, decimal point", "header in row 1"]
