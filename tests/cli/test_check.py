"""``matpca check``: finding the analyses in a workspace."""

import json

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.io import savemat
from support import get_external_path, insert_missing, make_correlated_data, run_cli

import matpca
from matpca import pca, pcacov, zscore


@pytest.fixture(autouse=True)
def change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(variables, *args, status):
    savemat("run.mat", variables)
    return json.loads(run_cli("check", "run.mat", "--json", *args, status=status).stdout)


@pytest.fixture
def study(rng):
    X = make_correlated_data(rng, 200, 6)
    return X, pca(X)


def test_check_finds_everything_by_content(study, rng):
    X, r = study
    cell = np.empty(2, object)
    cell[0], cell[1] = r.latent, r.tsquared
    variables = {
        "s": {"raw": X.T, "w": r.coeff, "deep": {"c": cell}},
        "y": r.score[:, :2],
        "m": r.mu,
    }
    variables |= {"pct": r.explained, "other": rng.standard_normal((200, 6)), "n": 200.0}

    report = check(variables, status=0)
    assert (report["verdict"], report["call"], report["causes"]) == ("match", "pca(X.T)", [])
    roles = ["X", "coeff", "latent", "tsquared", "score", "mu", "explained"]
    assert report["variables"] == dict(
        zip(["s.raw", "s.w", "s.deep.c{1}", "s.deep.c{2}", "y", "m", "pct"], roles, strict=True)
    )
    assert report["unused"] == ["other", "n"]
    assert (
        check({**variables, "basis": pca(make_correlated_data(rng, 50, 6)).coeff}, status=1)[
            "verdict"
        ]
        == "mismatch"
    )


def test_check_across_files_that_reuse_a_name(study):
    X, r = study
    savemat("before.mat", {"data": X})
    savemat("after.mat", {"data": r.score[:, :3]})
    for files in (("before.mat", "after.mat"), ("after.mat", "before.mat")):
        report = json.loads(run_cli("check", *files, "--json").stdout)
        assert report["variables"] == {"before.mat:data": "X", "after.mat:data": "score"}


def test_check_explains(study):
    X, r = study
    report = check({"X": X, "v": -r.coeff.T, "ratio": r.explained / 100}, status=1)
    assert report["causes"] == ["signs", "transposed-output", "fraction"]
    assert (
        check({"X": X, "coeff": r.coeff, "loadings": r.coeff * r.latent**0.5}, status=0)["unused"]
        == []
    )


def test_searching_hides_no_failure(study, rng):
    X, r = study

    def add_error(values, by):
        values = values.copy()
        values.flat[3] += by
        return values

    for name, values in [
        ("Latent", np.arange(6.0)),
        ("score", rng.standard_normal((200, 3))),
        ("mu", np.zeros(6)),
        ("tsquared", rng.random((200, 4))),
        ("explained", np.ones((6, 2, 2))),
        ("a", add_error(r.score, 1e-4)),
        ("a", add_error(r.score, 1e6)),
        ("a", np.delete(r.score, 100, axis=0)),
        ("a", r.score * [1, -1, 1, 1, 1, 1]),
        ("a", r.score + 1e-3 * rng.standard_normal(X.shape)),
        ("a", add_error(r.coeff, 1e-4)),
        ("a", add_error(r.latent, 1e-3)),
        ("a", add_error(r.tsquared, 1e-3)),
        ("a", add_error(r.mu, 1e-4)),
        ("a", pca(X[1:]).score),
    ]:
        report = check({"X": X, "coeff": r.coeff, name: values}, status=1)
        assert (report["verdict"], report["unused"]) == ("mismatch", []), name
        assert check({"X": X, "coeff": r.coeff, name: values}, "--ignore", name, status=0)


def test_check_without_an_input(study, rng):
    X, r = study
    anonymous = {"a": r.coeff, "b": r.score, "c": r.latent, "d": r.tsquared, "e": r.explained}
    for variables in (anonymous, r._asdict(), {"b": r.score, "c": r.latent}):
        report = check(variables, status=0)
        assert (report["verdict"], report["call"], report["unused"]) == ("consistent", None, [])
    assert check({**anonymous, "c": r.latent * 1.001}, status=1)["verdict"] == "mismatch"
    wrong_input = {**anonymous, "z": rng.standard_normal(X.shape)}
    assert check(wrong_input, status=1)["variables"]["z"] == "X"
    assert check(wrong_input, "--no-input", status=0)["unused"] == ["z"]


def test_options_name_variables_outright(study, rng):
    X, r = study
    weights = rng.uniform(1, 2, 200)
    variables = {"X": X, "w": weights, "v": pca(X, Weights=weights).coeff, "junk": np.eye(6)}
    assert check(variables, "--weights", "run.mat:w", status=0)["variables"]["v"] == "coeff"
    assert check({**variables, "v": r.coeff}, "--input", "X", "--coeff", "junk", status=1)


@pytest.mark.parametrize(
    ("patterns", "verdict", "roles"),
    [
        ("embryo*", "match", {"pro.expr": "X", "pro.weight2": "coeff", "pro.pca2": "score"}),
        ("radar*", "match", {"features": "X", "eig_vecCopy": "coeff", "score": "score"}),
        ("air*", "match", {"X": "X", "tsquared": "tsquared", "mu": "mu"}),
        ("tags*", "match", {"feature_matrix": "X", "coeff": "coeff"}),
        ("iris*", "match", {"X": "X", "V": "coeff", "Ur": "score", "r": "score", "S": "latent"}),
        ("cilia*", "match", {"cilia_input": "X", "score": "score"}),
        ("concrete_one* concrete_t*", "match", {"Xtrn": "score", "Xtst": "score"}),
        ("concrete_stacked* concrete_t*", "match", {"Xtrn": "score", "Xtst": "score"}),
        ("road*", "match", {"img_pca_hi": "X", "u_hi": "coeff", "g_hi": "score"}),
        ("faces*", "consistent", {"V": "coeff", "meanVec": "mu", "train_data_norm": "score"}),
    ],
)
def test_files_saved_by_real_matlab(patterns, verdict, roles):
    """The first pixels of road.mat are 0, so the CPU decides some signs of its svd."""
    directory = get_external_path("MATPCA_LEGACY")
    files = [file for pattern in patterns.split() for file in sorted(directory.glob(pattern))]
    report = json.loads(run_cli("check", *files, "--json").stdout)
    named = {name.rpartition(":")[2]: role for name, role in report["variables"].items()}
    assert (report["verdict"], named | roles) == (verdict, named)


def test_a_real_neural_network_holds_nothing_to_check():
    run_cli("check", get_external_path("MATPCA_LEGACY") / "network.mat", status=2)


@settings(max_examples=settings().max_examples // 5, phases=[Phase.generate])
@given(
    call=st.sampled_from(
        [
            *("pca(X)", "pca(X.T)", "pca(zscore(X))", "pca(X, Centered=False)"),
            *("pca(X, NumComponents=2)", 'pca(X, VariableWeights="variance")'),
        ]
    ),
    shape=st.sampled_from([(50, 5), (8, 30), (400, 7)]),
    kept=st.sets(st.integers(0, 5), min_size=2).filter(lambda kept: kept & {0, 1}),
    seed=st.integers(0, 999),
)
def test_unnamed_outputs_in_any_order(call, shape, kept, seed):
    rng = np.random.default_rng(seed)
    X = make_correlated_data(rng, *shape)
    result = eval(call, {"X": X, **vars(matpca)})
    kept = [i for i in kept if i < 5 or result.mu.max() > 1e-6]  # A zero mu is too plain to tell.
    arrays = [
        X,
        make_correlated_data(rng, *shape),
        rng.random(shape[1]),
        *(result[i].copy() for i in kept),
    ]
    variables = {f"v{i}": arrays[i] for i in rng.permutation(len(arrays))}
    report = check(variables, status=0)
    assert (report["verdict"], sorted(report["unused"])) == ("match", ["v1", "v2"])
    arrays[-1].flat[1] += 1e-4 * np.abs(arrays[-1]).max()
    assert check(variables, status=1)["verdict"] == "mismatch"


def test_missing_values_in_any_variable(rng):
    X = insert_missing(rng, make_correlated_data(rng, 60, 4), 0.03)
    assert check({"b": insert_missing(rng, X, 0.5), "a": X, "c": pca(X).coeff}, status=0)[
        "unused"
    ] == ["b"]


def test_the_mean_of_zscore_is_not_taken_for_pcas(study):
    X, _ = study
    Z, mu, sigma = zscore(X, nargout=3)
    coeff, score = pca(Z, nargout=2)
    variables = {"Z": Z, "raw": X, "mu": mu, "sigma": sigma, "coeff": coeff, "score": score}
    assert check(variables, status=0)["variables"]["mu"] == "mean"
    assert check({**variables, "mu": mu + 1e-4}, status=1)["verdict"] == "mismatch"


def test_eig_by_hand(study):
    X, _ = study
    C = np.cov(X.T)
    d, V = np.linalg.eigh(C)
    W = V[:, ::-1] * -np.sign(V[0, ::-1])
    variables = {"C": C, "V": V, "D": np.diag(d), "d": d[::-1], "W": W, "raw": X}
    report = check({**variables, "Y": (X - X.mean(axis=0)) @ W}, status=1)
    assert (report["causes"], report["unused"]) == (["signs"], ["C"])
    assert check({"C": C, **pcacov(C)._asdict()}, status=0)["call"] == "pcacov(X)"


def test_every_analysis_in_a_workspace_is_checked(study, rng):
    X, r = study
    runs = {
        name: {"X": (data := make_correlated_data(rng, 40, 5)), **pca(data)._asdict()}
        for name in "abc"
    }
    assert check(runs, status=0)["unused"] == []
    runs["b"]["score"][3, 1] += 1e-4
    assert "with the input b.X" in check(runs, status=1)["notes"][0]
    second = pca(zscore(X))
    variables = {"X": X, "coeff": r.coeff, "coeff2": second.coeff, "score2": second.score}
    assert check(variables, status=0)["unused"] == []
    corrupted = {"coeff2": second.coeff + 1e-4, "score2": second.score + 1e-4}
    assert check({**variables, **corrupted}, status=1)["verdict"] == "mismatch"
    assert check({"X": X, "coeff": r.coeff, "score": second.score}, status=1)["causes"] == []


def test_a_wrong_output_shows_by_its_name_or_its_variances(study, rng):
    X, r = study
    for name, values in [
        ("scores", (X - r.mu) @ r.coeff.T),
        ("T", rng.permutation(r.score)),
        ("e", 2 * r.latent),
    ]:
        assert check({"X": X, "coeff": r.coeff, name: values}, status=1)["unused"] == []
        assert check({"X": X, **r._asdict(), name: values}, status=1)["unused"] == []


def test_a_label_column_and_a_rounded_copy(study):
    X, r = study
    variables = {"data": np.column_stack([np.arange(200), X]), "short": r.explained.round(1)}
    report = check({**variables, **r._asdict()}, status=0)
    assert (report["call"], report["unused"]) == ("pca(X[:, 1:])", [])


def test_sheet_option_is_rejected_without_a_workbook(study):
    savemat("run.mat", {"X": study[0]})
    assert "no sheets" in run_cli("check", "run.mat", "--sheet", "1", status=2).stderr
