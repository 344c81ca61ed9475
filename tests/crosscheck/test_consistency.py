"""The check without an input: damage fails where the outputs show it, and is named where not."""

import json

import numpy as np
import pytest
import scipy.io
from click.testing import CliRunner
from support import make_correlated_data

from matpca import crosscheck, pca, zscore
from matpca._cli import main

RNG = np.random.default_rng(11)
X = make_correlated_data(RNG, 80, 5)
R = pca(X)
DEVIATIONS = np.sqrt(R.latent)
LOADINGS, WHITENED = R.coeff * DEVIATIONS, R.score / DEVIATIONS
UNIT_RANGE = (R.score - R.score.min(axis=0)) / np.ptp(R.score, axis=0)
SQUARE = pca(make_correlated_data(np.random.default_rng(1), 6, 9), Economy=False)
# Real components in units that are a thousand times smaller than the first.
STEEP = pca(RNG.standard_normal((200, 4)) * [1e3, 30, 2, 1])


@pytest.fixture
def run_check(tmp_path):
    """Return a function that runs `matpca check`, and returns the verdict and the roles."""

    def run(variables, *options):
        scipy.io.savemat(tmp_path / "saved.mat", variables)
        result = CliRunner().invoke(
            main, ["check", str(tmp_path / "saved.mat"), "--json", *options], catch_exceptions=False
        )
        if result.exit_code == 2:
            assert "no variable looks like an output" in " ".join(result.output.split())
            return None, {}
        report = json.loads(result.stdout)
        return report["verdict"], report["variables"]

    return run


def make_rotation(size, rng=RNG):
    return np.linalg.qr(rng.standard_normal((size, size)))[0]


def damage(values, index, factor=1.0, shift=0.0):
    values = values.copy()
    values[index] = values[index] * factor + shift
    return values


def shuffle_first_column(matrix):
    return np.column_stack([np.roll(matrix[:, 0], 1), matrix[:, 1:]])


def choose_option(rng, options):
    return options[rng.integers(len(options))]


def make_cell_array(arrays):
    cell_array = np.empty((len(arrays), 1), dtype=object)
    for index, array in enumerate(arrays):
        cell_array[index, 0] = array
    return cell_array


def make_near_unit_loadings():
    r = pca(zscore(RNG.standard_normal((5000, 6))))
    return {"coeff": r.coeff * np.sqrt(r.latent), "latent": r.latent}


def make_repeated_rows():
    r = pca((RNG.random((2000, 3)) < [0.5, 0.3, 0.2]) * 1.0)
    return {"score": r.score.round(6), "tsquared": r.tsquared.round(6)}


def make_whitened_after_eig():
    centred = make_correlated_data(np.random.default_rng(3), 100, 5) * [1e4, 1e4, 1, 1, 1]
    centred = (centred - centred.mean(axis=0)) @ make_rotation(5)
    latent, coeff = np.linalg.eigh(np.cov(centred.T))
    return {"score": centred @ coeff / np.sqrt(latent), "latent": latent}


CORRECT = {
    "transposed scores": {"score": R.score.T, "latent": R.latent, "tsquared": R.tsquared},
    "whitened scores": {"score": WHITENED, "latent": R.latent, "tsquared": R.tsquared},
    "one whitened score": {"score": WHITENED[:, 0], "latent": R.latent},
    "whitened after eig": make_whitened_after_eig(),
    "scores of eigenfaces": {"score": R.score * DEVIATIONS * 79**0.5, "explained": R.explained},
    "loadings": {"coeff": LOADINGS, "score": R.score, "explained": R.explained},
    "loadings near length 1": make_near_unit_loadings(),
    "eigenfaces": {"coeff": LOADINGS * 79**0.5, "latent": R.latent},
    "singular values": {"latent": DEVIATIONS * 79**0.5, "explained": R.explained},
    "ascending": {"score": R.score[:, 2::-1], "latent": R.latent[::-1]},
    "cut running totals": {"latent": R.latent, "explained": R.explained.cumsum()[:2] / 100},
    "cut alike": {"score": R.score[:, :2], "latent": R.latent[:2], "tsquared": R.tsquared},
    "mean left in": {"score": X @ R.coeff, "latent": R.latent},
    "repeated rows": make_repeated_rows(),
    "mean left in, and mu": {"coeff": R.coeff, "score": X @ R.coeff, "mu": R.mu},
    "scores from 0 to 1": {"score": UNIT_RANGE, "latent": R.latent},
    "scores from -1 to 1": {"score": 2 * UNIT_RANGE - 1},
    "latent as percentages": {"coeff": R.coeff, "score": R.score, "latent": R.explained},
    "latent as fractions": {"score": R.score[:, :2], "latent": R.explained / 100},
    "latent as running totals": {"score": R.score, "latent": R.latent.cumsum()},
    "running totals beside ascending scores": {
        "score": R.score[:, ::-1],
        "explained": R.explained.cumsum(),
    },
    "whitening matrix": {"coeff": R.coeff / DEVIATIONS, "latent": R.latent},
    "truncated tsquared": {"score": R.score, "tsquared": (WHITENED[:, :2] ** 2).sum(axis=1)},
    "masked variables": {"coeff": np.insert(R.coeff, [1, 1, 4], np.nan, axis=0)},
    "full U of an SVD": {"score": np.linalg.svd(X[:8] - X[:8].mean(axis=0))[0]},
}
DAMAGED = {
    "NaN in coeff": {"coeff": damage(R.coeff, (1, 2), np.nan), "score": R.score},
    "NaN in score": {"coeff": R.coeff, "score": damage(R.score, (1, 2), np.nan)},
    "shifted score": {"coeff": R.coeff, "score": damage(R.score, np.s_[:, 1], shift=1e-4)},
    "stretched axis": {"coeff": damage(R.coeff, np.s_[:, 1], 1.5)},
    "stretched row": {"coeff": damage(R.coeff, 1, 1.5)},
    "stretched whitened scores": {"score": WHITENED * 1.003},
    "one stretched whitened score": {"score": damage(WHITENED, np.s_[:, 0], 1.2)},
    "loadings against latent": {"coeff": LOADINGS * 1.003, "latent": R.latent},
    "tsquared against whitened": {"score": WHITENED, "tsquared": R.tsquared[::-1]},
    "tsquared beside cut scores": {"score": R.score[:, :2], "tsquared": R.tsquared * 1.003},
    "tsquared of too many": {"coeff": R.coeff, "tsquared": R.tsquared * 2},
    "fractions over 1": {"latent": R.latent, "explained": R.explained / 99.7},
    "cut shares": {"coeff": R.coeff, "latent": R.latent, "explained": R.explained[:2] * 0.997},
    "reversed latent": {"score": R.score, "latent": R.latent[::-1]},
    "reversed latent beside cut scores": {"score": R.score[:, :2], "latent": R.latent[::-1]},
    "reversed latent beside loadings": {"coeff": LOADINGS[:, :2], "latent": R.latent[::-1]},
    "reversed scores": {"score": R.score[:, ::-1], "latent": R.latent},
    "reversed explained": {"latent": R.latent, "explained": R.explained[::-1]},
    "swapped eigenvalues": {"coeff": R.coeff, "latent": R.latent[[0, 2, 1, 3, 4]]},
    "percentages over 100": {"score": R.score, "latent": R.explained * 1.001},
    "percentages under 100": {"score": R.score, "latent": R.explained * 0.999},
    "squared latent as shares": {
        "score": R.score,
        "latent": R.latent,
        "explained": R.latent**2 / np.sum(R.latent**2),
    },
    "mean of the projection": {"coeff": R.coeff, "score": X @ R.coeff + 0.01, "mu": R.mu},
    "one range too wide": {"score": damage(UNIT_RANGE, np.s_[:, 2], 1.01)},
    "whitened scores of another size": {"score": WHITENED * 1.2},
    "shuffled first of n scores": {"score": shuffle_first_column(SQUARE.score[:, :6])},
    "shuffled first axis beside a null one": {
        "coeff": shuffle_first_column(SQUARE.coeff[:, :6]),
        "latent": SQUARE.latent[:6],
    },
    "zeros": {"score": np.zeros((9, 3))},
    "more variances than variables": {"coeff": R.coeff, "latent": np.append(R.latent, 1e-3)},
}


@pytest.mark.parametrize("case", CORRECT)
def test_correct_outputs_are_consistent(case):
    report = crosscheck(None, **CORRECT[case])
    assert report.verdict == "consistent", report


@pytest.mark.parametrize("case", DAMAGED)
def test_damage_that_the_outputs_show_is_a_mismatch(case):
    report = crosscheck(None, **DAMAGED[case])
    assert report.verdict == "mismatch", report


@pytest.mark.parametrize(
    ("stored", "unchecked"),
    [
        ({"coeff": R.coeff, "score": R.score}, "the size of component 1 to 5 of score"),
        ({"score": R.score[:, :2], "latent": R.latent}, "the size of component 3 to 5 of latent"),
        ({"latent": R.latent, "explained": R.explained}, "a common factor in latent"),
        ({"score": R.score[:, :2], "explained": R.explained[:2]}, "a common factor in explained"),
        ({"score": R.score[:, :2], "tsquared": R.tsquared}, "each value of tsquared"),
        ({"coeff": R.coeff, "tsquared": R.tsquared}, "each value of tsquared"),
        ({"score": X @ R.coeff}, "the means of score"),
        ({"coeff": pca(X, VariableWeights="variance").coeff}, "the size of each row of coeff"),
        ({"score": R.score.round(3)}, "errors below about"),
    ],
)
def test_what_the_outputs_cannot_show_is_named(stored, unchecked):
    report = crosscheck(None, **stored)
    assert (report.verdict, f"Not checked: {unchecked}" in " ".join(report.notes)) == (
        "consistent",
        True,
    )


def test_a_convention_is_named():
    report = crosscheck(None, score=R.score, latent=R.latent * 79 / 80)
    assert "the divisor n" in " ".join(report.notes)


def test_a_wrong_value_is_located_in_the_stored_order():
    report = crosscheck(None, score=R.score[:, ::-1], latent=damage(R.latent[::-1], 1, 1.001))
    assert report.outputs["latent"].where == (1,)


def test_latent_counts_as_compared_by_later_outputs():
    assert crosscheck(None, latent=R.latent, explained=R.explained).outputs["latent"].passed


def test_stated_centring_is_required():
    assert not crosscheck(None, score=pca(X, Centered=False).score, Centered=True)


@pytest.mark.parametrize(("factor", "verdict"), [(1, "consistent"), (2, "unverified")])
def test_small_components_in_single_precision_are_not_null(factor, verdict):
    latent = damage(STEEP.latent, np.s_[2:], factor).astype("f4")
    assert crosscheck(None, score=STEEP.score.astype("f4"), latent=latent).verdict == verdict


def test_weights_are_used():
    weights = RNG.uniform(1, 3, 80)
    stored = pca(X, Weights=weights)._asdict()
    assert crosscheck(None, **stored, Weights=weights)
    assert not crosscheck(None, **stored, Weights=weights[::-1])


def rotate_last_columns(matrix):
    return np.column_stack([matrix[:, :3], matrix[:, 3:] @ [[0.6, -0.8], [0.8, 0.6]]])


def add_noise(matrix):
    return damage(matrix, np.s_[:, 1], shift=RNG.choice([-1, 1], len(matrix)) * matrix.std() / 50)


TALL = pca(make_correlated_data(RNG, 200, 12))
OTHER = pca(make_correlated_data(RNG, 60, 7))
WIDE = pca(make_correlated_data(RNG, 60, 40))
FOLDS = [pca(X + RNG.standard_normal(X.shape) * X.std(axis=0) / 20) for _ in range(12)]
# Correct variables, and a damaged replacement for some of them.
WORKSPACES = {
    "a copy of coeff": (
        {"coeff": R.coeff, "latent": R.latent, "coeff_py": R.coeff},
        {"coeff_py": rotate_last_columns(R.coeff)},
    ),
    "a near name with the shape": (
        {"score": R.score, "score_py": R.score},
        {"score_py": R.score @ make_rotation(5)},
    ),
    "whitened beside scores": (
        {"score": R.score, "w": WHITENED},
        {"w": rotate_last_columns(WHITENED)},
    ),
    "loadings beside a transposed coeff": (
        {"coeff": R.coeff.T, "score": R.score, "loadings": LOADINGS},
        {"loadings": LOADINGS * 1.003},
    ),
    "two unnamed scores": (
        {"a": TALL.coeff[:, :2], "b": TALL.score[:, :2]},
        {"b": add_noise(TALL.score[:, :2])},
    ),
    "a cell off the diagonal": (
        {"score": R.score, "D": np.diag(R.latent)},
        {"D": damage(np.diag(R.latent), (3, 1), shift=0.01)},
    ),
    "latent and shares beside axes": (
        {"a": TALL.coeff[:, :3], "b": TALL.latent, "c": TALL.explained},
        {"b": damage(TALL.latent, 4, 1.001)},
    ),
    "tsquared beside cut scores": (
        {"a": TALL.score[:, :8], "b": TALL.latent, "c": TALL.tsquared},
        {"c": TALL.tsquared * 1.001},
    ),
    "small loadings and their latent": (
        {"a": LOADINGS * [1, -1, 1, 1, 1], "b": R.latent},
        {"b": damage(R.latent, 2, 1.001)},
    ),
    "two analyses": (
        {"a": R.score, "b": OTHER.score, "eigvals1": R.latent, "eigvals2": OTHER.latent},
        {"eigvals2": OTHER.latent * 1.003},
    ),
    "latent of the other numbered analysis": (
        {"score1": R.score, "score2": FOLDS[0].score}
        | {"latent1": R.latent, "latent2": FOLDS[0].latent},
        {"latent1": FOLDS[0].latent, "latent2": R.latent},
    ),
    "similar analyses": (
        {f"s{i}": r.score for i, r in enumerate(FOLDS)}
        | {f"v{i}": r.latent for i, r in enumerate(FOLDS)},
        {"v7": FOLDS[7].latent * 1.001},
    ),
    "one wrong row of unnamed whitened scores": (
        {"a": TALL.coeff, "b": TALL.score / np.sqrt(TALL.latent)},
        {"b": damage(TALL.score / np.sqrt(TALL.latent), 5, factor=0, shift=1)},
    ),
    "an unnamed square basis": ({"a": WIDE.coeff}, {"a": damage(WIDE.coeff, (20, 38), 1.02)}),
    "uncentred projection": (
        {"Y": X @ R.coeff},
        {"Y": damage(X @ R.coeff, (4, 1), shift=0.1)},
    ),
    "positive first row": (
        {"B": WIDE.coeff[:, :30] * np.sign(WIDE.coeff[0, :30]), "b": WIDE.latent[:30]},
        {"b": WIDE.latent[[0, 1, 5, 3, 4, 2, *range(6, 30)]]},
    ),
    "small basis with a positive first row": (
        {"B": OTHER.coeff * np.sign(OTHER.coeff[0]), "b": OTHER.latent},
        {"B": damage(OTHER.coeff * np.sign(OTHER.coeff[0]), (2, 3), shift=0.01)},
    ),
    "unnamed eigenvalues in another order": (
        {"a": WIDE.coeff, "b": WIDE.score, "c": WIDE.latent},
        {"c": WIDE.latent[::-1]},
    ),
    "unnamed eigenvalues of other data": (
        {"a": TALL.score, "b": TALL.latent},
        {"b": WIDE.latent[:12] + 1},
    ),
    "unnamed running totals": (
        {"a": WIDE.score, "b": WIDE.latent.cumsum()},
        {"b": WIDE.latent.cumsum() * 1.01},
    ),
    "eigenvalues as eig left them, and sorted scores": (
        {"V": TALL.coeff[:, ::-1], "D": np.diag(TALL.latent[::-1]), "Y": TALL.score[:, :4]},
        {"Y": TALL.score[:, [1, 0, 2, 3]]},
    ),
    "scores under the name of eigenvalues": (
        {"eigvecs": WIDE.coeff[:, :4], "eigvals": WIDE.score[:, :4]},
        {"eigvals": damage(WIDE.score[:, :4], (7, 2), 1.1)},
    ),
    "MATLAB's names on noise": (
        {"coeff": R.coeff, "score": R.score},
        {"coeff": RNG.random((5, 5)) + 1, "score": RNG.random((80, 5))},
    ),
}


@pytest.mark.parametrize("case", WORKSPACES)
def test_every_output_in_a_workspace_is_checked(run_check, case):
    variables, damaged = WORKSPACES[case]
    verdict, roles = run_check(variables)
    assert (verdict, set(roles)) == ("consistent", set(variables))
    assert run_check(variables | damaged, "--no-input")[0] == "mismatch"


@pytest.mark.parametrize("layout", ["parallel cells", "structs", "one cell each"])
def test_outputs_in_containers_pair_by_index(run_check, layout):
    def store(latents):
        pairs = [(r.score, latent) for r, latent in zip(FOLDS, latents, strict=True)]
        if layout == "structs":
            return {"m": make_cell_array([{"Y": score, "d": latent} for score, latent in pairs])}
        if layout == "one cell each":
            return {f"m{index}": make_cell_array(pair) for index, pair in enumerate(pairs)}
        return {"Y": make_cell_array([r.score for r in FOLDS]), "d": make_cell_array(latents)}

    latents = [r.latent for r in FOLDS]
    verdict, roles = run_check(store(latents))
    assert (verdict, len(roles)) == ("consistent", 2 * len(FOLDS))
    assert run_check(store([*latents[:-1], latents[0] * 1.001]), "--no-input")[0] == "mismatch"


def test_whitened_training_scores_are_checked_and_test_scores_are_unused(run_check):
    training, test = np.split(make_correlated_data(RNG, 400, 30), 2)
    r = pca(training, NumComponents=20)
    deviations = np.sqrt(r.latent[:20])
    variables = {"model": {"coeff": r.coeff, "latent": r.latent[:20], "mu": r.mu}}
    variables |= {"a": r.score / deviations, "b": r.project(test) / deviations}
    verdict, roles = run_check(variables, "--no-input")
    assert (verdict, roles["a"], "b" in roles) == ("consistent", "score", False)


POSTERIORS = RNG.dirichlet(np.ones(5), 80)
NOT_OUTPUTS = {
    "filter": {"Coeff": np.hamming(64) / 30},
    "polynomial": {"coeffs": RNG.standard_normal((9, 4)) * 5},
    "posteriors": {"score": POSTERIORS},
    "margins": {"score": RNG.standard_normal((80, 1)) * [1, -1]},
    "ratings": {"score": RNG.random(80) + 3},
    "latent codes": {"latent": RNG.standard_normal((80, 3))},
    "a word that contains mu": {"cumulative": RNG.random(5)},
    "training split": {"a": TALL.score[RNG.permutation(200)[:170], :5]},
    "grid": {"a": np.mgrid[-1:1:9j, -2:2:13j, -1:1:4j].reshape(3, -1)},
    "sinusoids": {"a": np.cos(np.outer(np.arange(64) + 0.5, np.arange(8)) * np.pi / 64)},
    "sparse": {"a": np.eye(6)[RNG.integers(6, size=90)] * RNG.random((90, 1))},
}


@pytest.mark.parametrize("case", NOT_OUTPUTS)
def test_a_variable_that_cannot_be_an_output_gets_no_role(run_check, case):
    assert run_check(NOT_OUTPUTS[case]) == (None, {})
    variables = {"coeff": R.coeff, **NOT_OUTPUTS[case]}
    assert run_check(variables, "--no-input") == ("consistent", {"coeff": "coeff"})


def test_scores_with_missing_rows_are_not_axes(run_check):
    score = np.vstack([pca(X, Centered=False).score, np.full(5, np.nan)])
    assert run_check({"a": score}) == ("consistent", {"a": "score"})


@pytest.mark.parametrize("overlap", [0, 0.01, 0.1, 0.9])
def test_verdict_does_not_depend_on_the_direction_of_a_null_eigenface(overlap):
    """That direction is normalised rounding error, which differs between BLAS kernels."""
    rng = np.random.default_rng(2)
    images = make_correlated_data(rng, 16, 700)
    r = pca(images)
    outside = rng.standard_normal(700)
    outside -= r.coeff @ (r.coeff.T @ outside)
    null_axis = overlap**0.5 * r.coeff[:, 3] + (1 - overlap) ** 0.5 * outside / np.linalg.norm(
        outside
    )
    coeff = np.column_stack([r.coeff, null_axis])
    assert crosscheck(None, coeff=coeff, score=(images - r.mu) @ coeff).verdict == "consistent"
    assert crosscheck(None, coeff=coeff, latent=[*r.latent, 1e-15]).verdict == "consistent"
    if overlap:
        assert crosscheck(None, coeff=coeff).verdict == "unverified"
        assert crosscheck(None, coeff=coeff[:, 1:], latent=r.latent).verdict == "mismatch"


def make_unrelated_variables(rng, row_count, column_count):
    return {
        "time": np.linspace(0, column_count, row_count),
        "noise": rng.standard_normal(row_count),
        "rates": np.sort(rng.exponential(size=column_count))[::-1],
        "prior": np.sort(rng.dirichlet(np.ones(column_count))),
        "offsets": rng.standard_normal(column_count),
    }


@pytest.mark.parametrize("size", [3, 4, 5, 9])
def test_small_rotations_are_not_an_analysis(run_check, size):
    rng = np.random.default_rng(size)
    rotations = {f"R{i}": -make_rotation(size, rng) for i in range(3)}
    assert run_check(rotations | make_unrelated_variables(rng, 50, size))[0] is None


# How values are stored, and the fraction of an array's largest value that this may change.
STORAGE = {
    "double": (lambda values: values, 1e-7),
    "single": (lambda values: values.astype(np.float32), 1e-4),
    "5 digits": (np.vectorize(lambda value: float(f"{value:.5g}")), 5e-5),
    "6 decimals": (lambda values: values.round(6), 5e-6),
}


def make_outputs(rng):
    """Return all outputs under random conventions, and the resolution of their storage."""
    n, p = choose_option(rng, ((40, 4), (150, 5), (200, 12), (24, 7), (14, 30)))
    storage = choose_option(rng, (*STORAGE, "computed in single"))
    data = make_correlated_data(rng, n, p).astype(float if storage in STORAGE else np.float32)
    centred, rank = data - data.mean(axis=0), min(n - 1, p)
    order = slice(rank) if rng.random() < 0.7 else slice(rank - 1, None, -1)
    singular, axes = (part[order] for part in np.linalg.svd(centred, full_matrices=False)[1:])
    score, latent = centred @ axes.T, singular**2 / (n - 1)
    shares = latent / latent.sum()
    outputs = {
        "coeff": choose_option(rng, (axes.T, axes, axes.T * latent**0.5)),
        "score": choose_option(rng, (score, score.T, score / latent**0.5)),
        "latent": choose_option(rng, (latent, latent * (n - 1) / n, singular, np.diag(latent))),
        "explained": choose_option(rng, (shares * 100, shares, shares.cumsum() * 100)),
        "tsquared": (score**2 / latent).sum(axis=1),
    }
    store, resolution = STORAGE.get(storage, STORAGE["single"])
    return {name: store(values) for name, values in outputs.items()}, resolution


@pytest.mark.parametrize("seed", range(60))
def test_random_outputs_pass_until_one_is_damaged(run_check, seed):
    rng = np.random.default_rng(seed)
    outputs, resolution = make_outputs(rng)
    others = make_unrelated_variables(rng, len(outputs["tsquared"]), len(outputs["explained"]))
    verdict, roles = run_check(outputs | others)
    assert (verdict, set(roles)) == ("consistent", set(outputs))
    name = choose_option(rng, list(outputs))
    damaged = outputs[name].copy()
    cells = damaged.reshape(len(damaged), -1)
    rows = choose_option(rng, ([rng.integers(len(cells))], range(len(cells))))
    shifts = 100 * resolution * np.abs(damaged).max() * rng.choice([-1, 1], len(rows))
    cells[rows, rng.integers(cells.shape[1])] += shifts
    assert run_check(outputs | others | {name: damaged})[0] in ("mismatch", "unverified")
