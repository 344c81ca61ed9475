"""``matpca check`` on the kinds of workspace that MATLAB scripts save, right and damaged."""

import json

import numpy as np
import pytest
import scipy.io
from click.testing import CliRunner
from support import make_correlated_data

from matpca import cov, datasets, eig, pca, svd, zscore
from matpca._cli import main

pytestmark = pytest.mark.filterwarnings("ignore::matpca.MatpcaWarning")


def make_data(seed, row_count=60, column_count=8):
    return make_correlated_data(np.random.default_rng(seed), row_count, column_count) + 10


def make_cells(arrays):
    cells = np.empty(len(arrays), object)
    for index, array in enumerate(arrays):
        cells[index] = array
    return cells


def scale_cell(values, index, factor=1.5):
    values = values.copy()
    values[index] *= factor
    return values


X, TEST = make_data(1), make_data(2, 9)
R, STALE = pca(X), pca(make_data(3))


@pytest.fixture
def run_check(tmp_path):
    def run(variables, *options):
        scipy.io.savemat(tmp_path / "run.mat", variables)
        arguments = ["check", str(tmp_path / "run.mat"), *options]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return run


@pytest.fixture
def check(run_check):
    """Return the JSON report. Its verdict is None if there is nothing to check."""
    return lambda variables, *options: json.loads(
        run_check(variables, "--json", *options).stdout or '{"verdict": null}'
    )


@pytest.mark.parametrize("name", ["reconstructed", "B"])
@pytest.mark.parametrize("count", [2, 3])
def test_reconstruction_is_not_the_input(check, name, count):
    fit = pca(scale_cell(datasets.hald(), (4, 1)), NumComponents=count)
    variables = {"X": datasets.hald(), "coeff": fit.coeff, "score": fit.score}
    assert check(variables | {name: fit.reconstruct()})["verdict"] == "mismatch"


@pytest.mark.parametrize("name", ["whitened", "Z", "data"])
def test_whitened_scores_are_not_the_input(check, name):
    variables = {"X": X, "coeff": STALE.coeff, name: STALE.score / np.sqrt(STALE.latent)}
    assert check(variables)["verdict"] == "mismatch"


def test_outputs_of_another_shape_do_not_pass_beside_x(check):
    variables = {"X": make_data(2, 80, 7), "coeff": R.coeff, "score": R.score, "latent": R.latent}
    assert check(variables)["verdict"] == "unverified"
    assert check(variables, "--no-input")["verdict"] == "consistent"


@pytest.mark.parametrize("name", ["X", "a"])
def test_outputs_do_not_pass_beside_an_input_with_an_infinite_cell(check, name):
    variables = {name: scale_cell(X, (0, 0), np.inf), "coeff": R.coeff, "score": R.score}
    assert check(variables)["verdict"] in ("unverified", "mismatch")


def test_empty_score_is_reported(check):
    assert "score" in check({"X": X, "coeff": R.coeff, "score": np.zeros((0, 0))})["notes"][0]


@pytest.mark.parametrize(
    ("name", "convert"),
    [("lambda", np.ravel), ("Evalues", np.ravel), ("d", np.ravel), ("D", np.diag), ("q", np.diag)],
)
def test_stale_eigenvalues_fail(check, name, convert):
    verdicts = [
        check({"X": X, "V": R.coeff, name: convert(r.latent)})["verdict"] for r in (R, STALE)
    ]
    assert verdicts == ["match", "mismatch"]


@pytest.mark.parametrize("names", [("eVecs", "eVals"), ("a", "b")])
@pytest.mark.parametrize("order", [[0, 1, 5, 3, 4, 2, 6, 7], slice(None, None, -1)])
def test_eigenvalues_must_have_the_order_of_their_vectors(check, names, order):
    vectors, values = names
    assert check({"X": X, vectors: R.coeff, values: R.latent[order]})["verdict"] == "mismatch"
    assert check({"X": X, vectors: R.coeff[:, order], values: R.latent[order]})["causes"] == [
        "order"
    ]


def test_diagonal_from_eig_may_stay_ascending_beside_sorted_vectors(check):
    V, D = eig(cov(X))
    assert check({"X": X, "V": V[:, ::-1], "D": D, "d": np.diag(D)[::-1]})["verdict"] == "match"


@pytest.mark.parametrize("total", [1, R.latent.sum(), R.latent.sum() / 100])
def test_cumulative_sum_is_verified(check, total):
    variables, sums = {"X": X, "coeff": R.coeff, "latent": R.latent}, R.latent.cumsum() / total
    assert check(variables | {"c": sums})["variables"]["c"] == "cumulative"
    for wrong in (1.01 * sums, scale_cell(sums, 2, 1.01)):
        assert check(variables | {"c": wrong})["verdict"] == "mismatch"


def test_named_cumulative_sum_fails_only_if_it_is_of_other_data(check):
    variables, sigmas = {"X": X, "coeff": R.coeff}, np.sqrt(R.latent)
    assert check(variables | {"cumvar": STALE.explained.cumsum()})["verdict"] == "mismatch"
    assert check(variables | {"cumvar": sigmas.cumsum() / sigmas.sum()})["verdict"] == "match"


def test_permuted_mean_and_projection_fail(check):
    variables = {"X": X, "test": TEST, "coeff": R.coeff}
    for values in (R.mu, R.project(TEST)):
        assert check(variables | {"a": np.roll(values, 1, axis=0)})["verdict"] == "mismatch"


@pytest.mark.parametrize("value", [1, np.nan])
def test_projection_is_verified_after_a_column_is_removed(check, value):
    training = X.copy()
    training[:, 2] = value
    fit = pca(np.delete(X, 2, 1), VariableWeights="variance")
    variables = {"M": training, "Mnew": TEST, "W": fit.coeff, "Y": fit.score}
    projected = fit.project(np.delete(TEST, 2, 1))
    assert "y" in check(variables | {"y": projected})["verified"]
    assert check(variables | {"y": scale_cell(projected, (2, 1))})["verdict"] == "mismatch"


@pytest.mark.parametrize(
    ("extra", "verdict"),
    [
        ({"Z_ica": R.score + np.random.default_rng(0).normal(0, 1e-3, X.shape)}, "mismatch"),
        ({"Z_ica": STALE.score}, "mismatch"),
        ({"s": {"mu": STALE.mu}}, "mismatch"),
        ({"s": {"mu": R.mu}}, "match"),
        ({"v": R.latent * 59 / 60}, "explained"),
    ],
)
def test_further_outputs_count(check, extra, verdict):
    assert check({"X": X, "coeff": R.coeff, "latent": R.latent, **extra})["verdict"] == verdict


BLOCKS = np.split(X, [15, 40])
BLOCK_LAYOUTS = {
    "numbered": {f"group{index}": block for index, block in enumerate(np.split(X, 12))},
    "named, in another order": {"a": BLOCKS[2], "b": BLOCKS[0], "c": BLOCKS[1], "test": TEST},
    "cells of columns": {"classes": make_cells([block.T for block in BLOCKS])},
    "pages": {"classes": np.stack(np.split(X, 3), axis=2), "coeff": R.coeff},
}


@pytest.mark.parametrize("layout", BLOCK_LAYOUTS)
def test_input_in_one_block_per_class_is_stacked(check, layout):
    assert check(BLOCK_LAYOUTS[layout] | {"score": R.score[:, :3]})["verdict"] == "match"
    assert check(BLOCK_LAYOUTS[layout] | {"score": STALE.score[:, :3]})["verdict"] == "mismatch"


def test_latent_as_percentages_is_explained(check):
    assert check({"X": X, "coeff": R.coeff, "latent": R.explained})["causes"] == ["scaled"]


def test_parallel_cell_arrays_are_paired_by_index(check, run_check):
    covariances = [cov(make_data(seed, 30, 5)) for seed in range(40)]
    values, vectors = map(list, zip(*map(np.linalg.eigh, covariances), strict=True))

    def make_model():
        arrays = {"covariance": covariances, "eVectors": vectors, "eValues": values}
        return {"model": {name: make_cells(items) for name, items in arrays.items()}}

    report = check(make_model())
    assert (report["verdict"] in ("match", "explained"), len(report["verified"])) == (True, 80)
    assert len(run_check(make_model()).output.splitlines()) <= 60
    values[31], vectors[31] = values[30], vectors[30]
    assert check(make_model())["verdict"] == "mismatch"


@pytest.mark.parametrize("has_weights", [False, True])
def test_masked_and_weighted_field(check, has_weights):
    field, weights = make_data(4, 30, 48), np.cos(np.linspace(0, 1.3, 48))
    field[:, [3, 4, 17]] = np.nan
    is_present = ~np.isnan(field[0])
    fit = pca((field * weights ** (has_weights / 2))[:, is_present], NumComponents=3)
    patterns = np.full((48, 3), np.nan)
    patterns[is_present] = fit.coeff
    variables = {"field": field, "w": weights, "patterns": patterns, "series": fit.score}
    report = check(variables)
    assert (report["verdict"], report["verified"]) == ("match", ["patterns", "series"])
    report = check(variables | {"patterns": scale_cell(patterns, (20, 1))})
    assert (report["verdict"], report["outputs"]["coeff"]["where"]) == ("mismatch", [20, 1])


@pytest.mark.parametrize(
    "extra",
    [
        {"Coeff": np.hamming(64)[None] / 30},
        {"score": np.random.default_rng(0).dirichlet([1, 1, 1], 60)},
        {"score": np.random.default_rng(0).random((5, 11))},
    ],
    ids=["filter", "probabilities", "table"],
)
def test_output_name_on_an_impossible_variable_is_not_examined(check, extra):
    report = check({"X": X, "V": R.coeff, "latent": R.latent, **extra})
    assert (report["verdict"], report["unused"]) == ("match", list(extra))


def test_positive_first_row_is_reported_as_the_sign_rule(run_check):
    output = run_check({"X": X, "coeff": R.coeff * np.sign(R.coeff[0])}).output
    assert "The first row of the eigenvectors is positive." in " ".join(output.split())


@pytest.mark.parametrize("pivots", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_signs_that_a_zero_pivot_leaves_to_rounding_match_on_any_cpu(check, pivots):
    images = make_data(5, 300, 30)
    images[:4] = 0
    centered = images - images.mean(axis=1, keepdims=True)
    centered[[0, 1], [0, 1]] = np.multiply(pivots, 1e-15)
    report = check({"images": images, "U": svd(centered, "econ").U[:, :-1]})
    assert (report["verdict"], report["call"][:4]) == ("match", "svd(")


def test_headline_counts_the_variables(run_check):
    output = run_check(
        {"X": X, "coeff": R.coeff, "score": R.score, "a": TEST[:, :3], "n": 60}
    ).output
    assert output.splitlines()[0].endswith("2 numeric variables verified, 2 not examined.")


def test_strict_requires_every_variable_to_be_verified_or_ignored(run_check):
    variables = {"X": X, "coeff": R.coeff, "s": {"a": TEST[:, :3], "b": 60}}
    assert run_check(variables).exit_code == 0
    result = run_check(variables, "--strict", "--ignore", "s.b")
    assert (result.exit_code, result.output[:10], "--strict requires: s.a" in result.output) == (
        1,
        "UNVERIFIED",
        True,
    )
    assert run_check(variables, "--strict", "--ignore", "s.*").exit_code == 0


def test_report_is_short_and_shows_the_failure_among_many_copies(run_check):
    variables = {f"copy{i}": R.score[:, :4] for i in range(80)} | {f"n{i}": i for i in range(300)}
    variables |= {"X": X, "last": scale_cell(R.score[:, :4], (3, 1)), "Z": zscore(X)}
    output = run_check(variables).output
    assert (len(output.splitlines()) <= 60, "FAILS" in output) == (True, True)
