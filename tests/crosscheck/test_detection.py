"""What scripts keep beside a PCA is not taken for its outputs, and wrong outputs still are."""

import json

import numpy as np
import pytest
import scipy.io
import scipy.linalg
from click.testing import CliRunner
from support import make_correlated_data

from benchmarks.crosscheck_trial import check
from matpca import crosscheck, pca, plsregress, zscore
from matpca._cli import main

RNG = np.random.default_rng(11)
CLASSES = np.arange(90) % 3 + 1.0
DATA = make_correlated_data(RNG, 240, 6) * [9, 5, 3, 2, 1, 1]
X, TEST, OTHER = (
    DATA[:90] + RNG.standard_normal((4, 6))[CLASSES.astype(int)],
    *np.split(DATA[90:], [60]),
)
RESPONSE = X @ RNG.standard_normal(6) + RNG.standard_normal(90)
R, STALE = pca(X), pca(X[RNG.integers(90, size=90)])
RIGHT = {"X": X, "coeff": R.coeff, "score": R.score, "latent": R.latent}
RIGHT |= {"classes": CLASSES, "response": RESPONSE}


def make_discriminant_scores():
    within = sum(np.cov(X[label == CLASSES].T) for label in (1, 2, 3))
    return X @ scipy.linalg.eigh(np.cov(X.T), within)[1][:, :-3:-1]


def make_white_signals():
    return zscore(R.score) @ np.linalg.qr(RNG.standard_normal((6, 6)))[0]


def make_grid():
    return np.mgrid[-6:7, -5:6].reshape(2, -1).T * 0.37


ANGLES = np.linspace(0, 2 * np.pi, 60, endpoint=False)
NON_OUTPUTS = {
    "junk": np.sort(-R.latent),
    "absCoeff": np.abs(R.coeff),
    "logLatent": np.log(R.latent),
    "shuffled": R.score[RNG.permutation(90)[:88], :3],
    "inputs": ((R.score - R.score.min(axis=0)) / np.ptp(R.score, axis=0) * 2 - 1).T,
    "truncated": np.diag(np.r_[R.latent[:3], 0, 0, 0]),
    "Y": make_discriminant_scores(),
    "icasig": make_white_signals().T,
    "XS": plsregress(X, RESPONSE, 3)[2],
    "Mu": np.array([X[label == CLASSES].mean(axis=0) for label in (1, 2, 3)]),
    "scores": np.outer(RESPONSE, [-1, 1]),
    "totalScore": X.sum(axis=1) - X.sum(axis=1).min(),
    "points": make_grid(),
    "ellipse": np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]) * np.sqrt(R.latent[:2]),
    "copy": X.T + 0.0,
    "sample": X[7],
    "lowest": X.min(axis=0),
}


@pytest.mark.parametrize("name", NON_OUTPUTS)
def test_what_is_kept_beside_a_pca_is_no_output(name):
    report, used = check(RIGHT | {name: NON_OUTPUTS[name]})
    assert (report.verdict, name in used) == ("match", False), report


@pytest.mark.parametrize("name", ["junk", "absCoeff", "shuffled", "truncated"])
def test_a_copy_under_an_outputs_name_is_required(name):
    role = {"absCoeff": "coeff", "shuffled": "score"}.get(name, "latent")
    assert check(RIGHT | {f"{role}_py": NON_OUTPUTS[name]})[0].verdict == "mismatch"


def test_a_variable_that_is_excluded_is_named():
    report, _ = check(RIGHT | {"Y": NON_OUTPUTS["Y"]})
    assert (
        "Taken for no output: Y, which holds the scores of another linear method." in report.notes
    )


def test_rearranged_scores_fail_without_the_right_ones():
    assert check({"X": X, "coeff": R.coeff, "T": R.score[::-1, :3]})[0].verdict == "mismatch"


@pytest.mark.parametrize(
    "joined",
    [lambda s: [np.ones(90), s], lambda s: [s, CLASSES], lambda s: [np.arange(90), s, RESPONSE]],
    ids=["ones", "classes", "numbers and response"],
)
def test_scores_are_checked_between_columns_of_labels(joined):
    variables, score = {"X": X, "response": RESPONSE}, R.score[:, :3].copy()
    report, used = check(variables | {"table": np.column_stack(joined(score))})
    assert (report.verdict, "table" in used) == ("match", True)
    score[5, 1] += 0.01
    assert not check(variables | {"table": np.column_stack(joined(score))})[0]


UNNAMED = {
    "eigenvalues": (np.diag(R.latent), np.diag(STALE.latent)),
    "leading variances": (R.latent[:4], R.latent[:4] * [1.1, 0.9, 1.15, 0.85]),
    "T²": (R.tsquared, np.roll(R.tsquared, 1)),
    "projected rows": (R.project(TEST)[:, :3], R.project(OTHER[:60])[:, :3]),
    "mean": (R.mu, R.mu + 0.01 * np.abs(R.mu).max() * np.array([1, -1, -1, 1, -1, 1])),
}


@pytest.mark.parametrize("kind", UNNAMED)
def test_a_unnamed_output_of_other_data_is_a_mismatch(kind):
    variables = {"X": X, "test": TEST, "coeff": R.coeff}
    assert [check(variables | {"v": v})[0].verdict for v in UNNAMED[kind]] == ["match", "mismatch"]


def test_new_rows_whose_mean_was_left_in_are_explained():
    variables = RIGHT | {"test": TEST, "P": TEST @ R.coeff[:, :3]}
    assert check(variables)[0].causes == ["uncentered-projection"]
    centred = TEST - R.mu
    assert check(RIGHT | {"test": centred, "P": centred @ R.coeff[:, :3]})[0].verdict == "match"


def test_a_reconstruction_without_its_mean_has_a_note():
    report, _ = check(RIGHT | {"rebuilt": R.reconstruct(2) - R.mu})
    assert "In rebuilt, the mean was not added back." in report.notes


def test_scores_that_a_classifier_keeps_as_x_are_no_input():
    variables = {"model.PCACoefficients": R.coeff[:, :3], "model.knn.X": R.score[:, :3]}
    assert check(variables)[0].verdict == "consistent"


def test_a_matrix_of_tied_components_explains_no_unnamed_basis():
    basis = np.linalg.qr(zscore(RNG.standard_normal((90, 2))))[0]
    report, _ = check(RIGHT | {"J": np.eye(90) - 1 / 90, "B": basis})
    assert report.verdict == "mismatch"


def test_cubes_are_read_as_reshape_reads_them(tmp_path):
    def run_check(score):
        cubes = {
            "cube": X.reshape(9, 10, 6, order="F"),
            "bands": score.reshape(9, 10, 3, order="F"),
        }
        scipy.io.savemat(tmp_path / "run.mat", {"title": "text", "coeff": R.coeff, **cubes})
        result = CliRunner().invoke(main, ["check", str(tmp_path / "run.mat"), "--json"])
        assert result.stderr.startswith("run.mat: title left out")
        return json.loads(result.stdout)

    report = run_check(R.score[:, :3])
    assert report["variables"] == {"cube": "X", "coeff": "coeff", "bands": "score"}
    assert "cube is read as reshape(cube, 90, 6)." in report["notes"]
    assert (report["verdict"], run_check(R.score[:, :3] * 1.01)["verdict"]) == ("match", "mismatch")


def replace_cells(values, index, value):
    wrong = values.copy()
    wrong[index] = value
    return wrong


NOISE = RNG.standard_normal((90, 6))
ONLY_COEFF = {"X": X, "test": TEST, "coeff": R.coeff[:, :5], "classes": CLASSES}
WRONG_OUTPUTS = {
    "a column of zeros": ONLY_COEFF | {"Z": replace_cells(R.score, (..., 1), 0)},
    "some rows of zeros": ONLY_COEFF | {"Z": replace_cells(R.score, slice(70, None), 0)},
    "a wider copy": ONLY_COEFF | {"xy": R.score[:, :2], "Z": replace_cells(R.score, (9, 4), 1)},
    "a name of another method": ONLY_COEFF | {"for_lda": replace_cells(R.score, (9, 1), 1)},
    "a name that mentions PCA": ONLY_COEFF | {"Xpca": NOISE[:, :3]},
    "the shape of test scores": ONLY_COEFF | {"Z": zscore(TEST) @ R.coeff[:, :5]},
    "a copy of the mean": RIGHT | {"mu": R.mu, "mu_py": np.roll(R.mu, 1)},
    "a mean by its name": RIGHT | {"meanface": NOISE[0]},
    "all NaN": RIGHT | {"Xhat": X * np.nan},
    "a constant column": RIGHT | {"Z": replace_cells(R.score[:, :3], (..., 2), 7)},
    "a rounded column": RIGHT
    | {"score_py": replace_cells(R.score[:, :3], (..., 2), R.score[:, 2].round())},
    "a copy without its first row": RIGHT | {"score_py": R.score[1:]},
    "a repeated row": ONLY_COEFF | {"scores": replace_cells(R.score[:70], 35, R.score[34])},
    "an infinite cell": ONLY_COEFF | {"Y": replace_cells(R.score[:40, :3], (20, 1), np.inf)},
    "a repeated eigenvalue": RIGHT | {"sorted_evals": replace_cells(R.latent, 3, R.latent[2])},
    "a repeated row of coeff": RIGHT | {"V": replace_cells(R.coeff, 2, R.coeff[3])},
    "clipped data that is no image": {
        "X": X,
        "Xhat": R.reconstruct(2).clip(0, 255),
        "coeff": R.coeff,
    },
    "noise for a null score": {
        "X": X.T,
        "score": np.column_stack([pca(X.T).score, 100 * NOISE[0] + 900]),
    },
    "copies that disagree": {"score": R.score, "score_py": STALE.score},
}


@pytest.mark.parametrize("kind", WRONG_OUTPUTS)
def test_a_wrong_output_is_a_mismatch(kind):
    assert check(WRONG_OUTPUTS[kind])[0].verdict == "mismatch"


def test_new_rows_with_their_components_reversed_are_no_match():
    report, _ = check(RIGHT | {"test": TEST, "P": R.project(TEST)[:, 2::-1]})
    assert report.causes == ["order"]


def test_one_broken_model_among_many_is_a_mismatch():
    variables = {f"sets{{{i}}}": data for i, data in enumerate(np.split(DATA, 6))}
    variables |= {
        name.replace("sets", "U"): pca(data).coeff[:, :3] for name, data in variables.items()
    }
    assert check(variables)[0].verdict == "match"
    for wrong in (
        NOISE[:6, :3],
        np.full((6, 3), np.nan),
        np.eye(6, 3),
        variables["U{3}"][::-1, ::-1],
    ):
        assert not check(variables | {"U{4}": wrong})[0]


def test_scores_under_the_inputs_name_in_another_file():
    tables = {"raw.mat:data": X, "new.mat:data": R.score[:, :3]}
    report, used = check({name: np.column_stack([v, CLASSES]) for name, v in tables.items()})
    assert (report.verdict, report.call, used) == (
        "match",
        "pca(X[:, :-1], NumComponents=3)",
        {*tables},
    )


@pytest.mark.filterwarnings("ignore::matpca.MatpcaWarning")
def test_null_components_do_not_pass_an_output_that_was_rounded_to_nothing():
    data = np.hstack([NOISE, np.zeros((90, 2))])
    assert crosscheck(data, coeff=pca(data).coeff.round()).verdict == "unverified"


@pytest.mark.parametrize("options", [[], ["--input", "eeg"]])
def test_a_vector_does_not_decide_how_a_cube_is_folded(tmp_path, options):
    variables = {"eeg": X.T.reshape(6, 9, 10, order="F"), "trials": RESPONSE[:10]}
    for coeff, status in ((R.coeff, 0), (STALE.coeff, 1)):
        scipy.io.savemat(tmp_path / "run.mat", variables | {"coeff": coeff})
        result = CliRunner().invoke(main, ["check", str(tmp_path / "run.mat"), *options])
        assert (result.exit_code, "CONSISTENT" in result.output) == (status, False)


def test_outputs_that_do_not_fit_a_stated_input_are_a_mismatch(tmp_path):
    scipy.io.savemat(tmp_path / "run.mat", {"a": X[:, :4], "coeff": pca(DATA[:, :5]).coeff[:, :2]})
    result = CliRunner().invoke(main, ["check", str(tmp_path / "run.mat"), "--input", "a"])
    assert result.output.startswith("MISMATCH")
