"""A dozen scripts in the styles that people write, each with a right port and planted mistakes."""

import functools
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from legacy_support import requires_octave, write_file
from scipy.io import savemat

from matpca import legacy

pytestmark = requires_octave

SCRIPTS = Path(__file__).parent / "scripts"
NAMES = sorted(path.stem for path in SCRIPTS.glob("*.m"))
ANSWERS = ["80"]

# The script; the port's right text and the mistake; the variable, line and cause to report.
MISTAKES = [
    ("coursework", "np.cov(Xc.T)", "np.cov(Xc.T, bias=True)", "C", 7, "divisor-n"),
    ("coursework", ">= 90) + 1", ">= 90)", "k", 12, "index-off-by-one"),
    ("coursework", "100 * lambda_", "lambda_", "share", 11, "constant-factor"),
    ("coursework", "V[:, ::-1]", "V[::-1]", "W", 10, "flipped-rows"),
    ("coursework", "Xc @ W", "X @ W", "Y", 13, None),
    ("coursework", "X - mu", "mu - X", "Xc", 6, "constant-factor"),
    ("monitoring", ", ddof=1", "", "s", 4, "divisor-n"),
    ("monitoring", ', method="hazen"', "", "limit", 15, "percentile-rule"),
    ("monitoring", "t**2 / latent[:a]", "t**2", "T2", 12, None),
    ("monitoring", "range(len(Zt))", "range(1, len(Zt))", "T2", 12, "index-off-by-one"),
    ("eigenfaces", 'ravel(order="F")', "ravel()", "A", 6, "reshape-order"),
    ("eigenfaces", '6, 5, order="F"', "6, 5", "first", 13, "reshape-order"),
    ("eigenfaces", "U /= np.linalg.norm(U, axis=0)", "", "U", 12, "earlier-value"),
    ("ranking", "data.std()", "data.std(ddof=0)", "x", 5, "divisor-n"),
    ("ranking", "(-tf) + 1", "(tf) + 1", "ind", 13, "flipped-rows"),
    ("ranking", "np.argmax(tf)", "np.argmin(tf)", "best", 14, None),
    ("cement", "singular**2 / 12", "singular**2 / 13", "latent", 2, "divisor-n"),
    ("cement", "score[:, 1]", "score[:, 2]", "second", 8, "index-off-by-one"),
    ("cement", "ingredients - rebuilt", "ingredients - rebuilt + 1e-9", "residual", 5, None),
    ("spectra", "S[:, 2:20]", "S[:, 3:21]", "band", 6, "index-off-by-one"),
    ("spectra", "S[:, 2:20]", "S[:, 2:19]", "band", 6, "index-off-by-one"),
    ("spectra", "S = savgol_filter(S, 5, 2)", "", "S", 5, "earlier-value"),
    ("low_rank", "range(1, 5)", "range(1, 4)", "approx", 6, "index-off-by-one"),
    ("low_rank", "U[:, :k] * s[:k]", "U[:, :k]", "approx", 6, "constant-factor"),
    ("survey", "np.sqrt(latent[:2])", "latent[:2]", "loadings", 6, None),
    ("survey", "latent > 1", "latent > 0", "result.kept", 9, None),
    ("whitening", ", bias=True", "", "sigma", 4, "divisor-n"),
    ("whitening", "U @ xPCA", "U.T @ xPCA", "xZCA", 8, "orthogonal-factor"),
    ("sensors", ', order="F"', "", "signals", 3, "reshape-order"),
    ("sensors", "10 * np.log10", "20 * np.log10", "snr", 7, "constant-factor"),
    (
        "classifier",
        "(2 * (test - low) / width - 1).T",
        "(2 * (test - low) / width).T",
        "Q",
        4,
        None,
    ),
    ("classifier", "axis=1) + 1", "axis=1) + 2", "nearest", 9, "index-off-by-one"),
    ("genes", ', method="hazen"', "", "spread", 9, "percentile-rule"),
    ("genes", "V = V[:, ::-1]", "V = V[:, ::-1].copy(); V[:, -1] = V[:, 0]", "V", 7, None),
]
# Differences in the signs, order or orientation of components, and in nothing else.
CONVENTIONS = [
    ("coursework", "W = V[:, ::-1]", "W = -V[:, ::-1]", "W", "signs"),
    ("cement", "\nsecond", "\ncoeff = coeff.T\nsecond", "coeff", "transposed-output"),
]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = shutil.copytree(SCRIPTS, tmp_path_factory.mktemp("ports") / "work")
    rng = np.random.default_rng(13)

    def make_data(row_count, column_count):
        mixing = (column_count, column_count)
        return rng.standard_normal((row_count, column_count)) @ rng.standard_normal(mixing) + 5

    np.savetxt(directory / "measurements.txt", make_data(40, 5))
    plant = make_data(90, 6)
    savemat(directory / "plant.mat", {"train": plant[:60], "test": plant[60:]})
    (directory / "faces").mkdir()
    for number in range(1, 8):
        np.savetxt(directory / "faces" / f"{number}.txt", rng.integers(0, 256, (6, 5)), "%d")
    cities = pd.DataFrame(make_data(12, 5), [f"城市{k}" for k in range(12)], list("ABCDE"))
    cities.rename_axis("City").to_excel(directory / "cities.xlsx")
    spectra = pd.DataFrame(make_data(30, 25)).add_prefix("nm")
    spectra.to_csv(directory / "spectra.csv", index=False)
    survey = pd.DataFrame(make_data(50, 6).round(), [f"P{k}" for k in range(50)]).add_prefix("q")
    survey.rename_axis("person").to_csv(directory / "survey.csv")
    np.savetxt(directory / "sensors.txt", make_data(50, 4).ravel(order="F"))
    np.savetxt(directory / "genes.txt", rng.integers(0, 5000, (7, 12)))
    # As it would be saved on a Chinese Windows.
    ranking = (directory / "ranking.m").read_text(encoding="utf-8")
    (directory / "ranking.m").write_text(ranking, encoding="gbk", newline="\r\n")
    return directory


@pytest.fixture(scope="module")
def compare(directory):
    @functools.cache
    def record_trace(name):
        legacy.run(directory / f"{name}.m", answers=ANSWERS, trace=directory / f"{name}.trace.mat")
        return directory / f"{name}.trace.mat"

    def compare(name, right="", wrong=""):
        source = (directory / f"{name}.py").read_text(encoding="utf-8")
        assert right in source
        port = write_file(directory / "port.py", source.replace(right, wrong, 1))
        # Classifiers are out of scope.
        ignored = ["model"] * (name == "classifier")
        return legacy.compare(record_trace(name), port, answers=ANSWERS, ignore=ignored)

    return compare


def test_each_script_has_mistakes():
    assert {mistake[0] for mistake in MISTAKES} == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_right_port_matches(compare, name):
    report = compare(name)
    assert (report.verdict, report.first) == ("match", None), report
    assert report.results


@pytest.mark.parametrize(("name", "right", "wrong", "variable", "line", "cause"), MISTAKES)
def test_mistake_is_located(compare, name, right, wrong, variable, line, cause):
    report = compare(name, right, wrong)
    assert report.verdict == "mismatch", report
    first = report.first
    assert (first.variable, first.line, first.cause) == (variable, line, cause), report
    assert variable in str(report).splitlines()[0]


@pytest.mark.parametrize(("name", "right", "changed", "variable", "cause"), CONVENTIONS)
def test_conventions_alone_are_explained(compare, name, right, changed, variable, cause):
    report = compare(name, right, changed)
    assert (report.verdict, report.first.variable) == ("explained", variable), report
    assert report.first.cause == cause
    assert not report


def test_written_indices_must_count_from_one(compare):
    report = compare("ranking", "(-tf) + 1", "(-tf)")
    assert (report.verdict, report.missing) == ("unverified", ["[ind stf]"])
