import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from support import (
    ROOT,
    assert_close,
    compute_reference_pca,
    ignore_warnings,
    insert_missing,
    make_correlated_data,
    make_data_with_spectrum,
    raises_error,
)

import matpca
from matpca import crosscheck, pca, pca2, princomp, zscore
from matpca._crosscheck.candidates import FUNCTIONS
from matpca.testing import assert_matches

NAMES = ("coeff", "score", "latent", "tsquared", "explained", "mu")
FEWER = settings(max_examples=settings().max_examples // 3, phases=[Phase.generate])
SHAPES = [(40, 5), (700, 6), (7, 20)]


def copy_outputs(result):
    return {name: np.array(value) for name, value in zip(NAMES, result, strict=False)}


def run_lines(lines, X):
    names = {"X": X, "np": np, **vars(matpca)}
    exec("\n".join(lines), names)
    return names


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "call",
    [
        "pca(X)",
        "pca(X.T)",
        "pca(zscore(X))",
        "pca(zscore(X, 1))",
        "pca(zscore(X.T), NumComponents=3)",
        "pca(X, Centered=False)",
        'pca(X, VariableWeights="variance")',
        'pca(X.T, Centered=False, VariableWeights="variance", NumComponents=2)',
    ],
)
def test_names_the_call(rng, shape, call):
    X = make_correlated_data(rng, *shape)
    report = crosscheck(X, **copy_outputs(run_lines([f"r = {call}"], X)["r"]))
    assert (report.verdict, report.causes, report.call) == ("match", [], call)


@pytest.mark.parametrize("size", [1, 2])
def test_any_subset_matches(rng, size):
    X = make_correlated_data(rng, 300, 4)
    stored = copy_outputs(compute_reference_pca(X))
    for names in itertools.combinations(NAMES, size):
        report = crosscheck(X, **{name: stored[name] for name in names})
        assert (report.verdict, report.call, tuple(report.outputs)) == ("match", "pca(X)", names)


def test_vectors_in_any_orientation_and_cut_outputs(hald):
    r = pca(hald)
    report = crosscheck(
        hald, coeff=r.coeff[:, 0], score=r.score[:, :2], latent=r.latent[None, :3], mu=r.mu[:, None]
    )
    assert (report.verdict, report.call) == ("match", "pca(X, NumComponents=2)")


def test_princomp_pca2_rows_and_weights(rng):
    wide, tall = make_correlated_data(rng, 5, 9), make_correlated_data(rng, 60, 4)
    assert crosscheck(wide, **copy_outputs(princomp(wide))).call == "pca(X, Economy=False)"
    vectors, scores, values, ratio, mean = pca2(tall)
    report = crosscheck(tall, coeff=vectors, score=scores, latent=values, explained=ratio, mu=mean)
    assert (report.verdict, report.call) == ("match", "pca2(X)")
    incomplete = insert_missing(rng, tall + rng.standard_normal(tall.shape), 0.02)
    assert (
        crosscheck(incomplete, **copy_outputs(compute_reference_pca(incomplete))).call == "pca(X)"
    )
    report = crosscheck(
        incomplete, **copy_outputs(compute_reference_pca(incomplete, Rows="pairwise"))
    )
    assert (report.verdict, report.call) == ("match", 'pca(X, Rows="pairwise")')
    weights = rng.uniform(1, 3, 60)
    stored = copy_outputs(compute_reference_pca(tall, Weights=weights))
    assert crosscheck(tall, **stored).verdict == "mismatch"
    report = crosscheck(tall, **stored, Weights=weights)
    assert report.verdict == "match"
    assert_close(run_lines([f"r = {report.call}"], tall)["r"].coeff, stored["coeff"])


def apply_conventions(X, causes):
    """pca's outputs as another program would give them."""
    s = copy_outputs(
        compute_reference_pca(X[~np.isnan(X).any(axis=1)] if "complete-row-mean" in causes else X)
    )
    n = len(s["score"])
    if "truncated-tsquared" in causes:
        s["tsquared"] = (s["score"][:, :2] ** 2 / s["latent"][:2]).sum(axis=1)
    if "uncentered-projection" in causes:
        s["score"] += s["mu"] @ s["coeff"]
    if "divisor-n" in causes:
        s["latent"] *= (n - 1) / n
    if "scaled" in causes:
        s["coeff"] *= np.sqrt(s["latent"])
    if "fraction" in causes:
        s["explained"] /= 100
    if "signs" in causes:
        s["coeff"][:, 1] *= -1
        s["score"][:, 1] *= -1
    if "order" in causes:
        s.update({name: s[name][..., ::-1] for name in ("coeff", "score", "latent", "explained")})
    if "transposed-output" in causes:
        s["coeff"] = s["coeff"].T
    return s


CAUSES = [
    *("signs", "transposed-output", "divisor-n", "order", "fraction", "scaled"),
    *("uncentered-projection", "complete-row-mean", "truncated-tsquared"),
]


def check_causes(rng, shape, causes):
    X = make_correlated_data(rng, *shape)
    if "complete-row-mean" in causes:
        X[1, 0] = X[3, 2] = np.nan
    stored = apply_conventions(X, causes)
    report = crosscheck(X, **stored)
    assert (report.verdict, set(report.causes), report.call) == ("explained", set(causes), "pca(X)")
    converted = run_lines(report.conversion, X)
    for name, value in stored.items():
        assert_close(converted[name], value, 1e-8)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("cause", CAUSES)
def test_each_cause_alone(rng, shape, cause):
    check_causes(rng, shape, [cause])


@FEWER
@given(st.sets(st.sampled_from(CAUSES), min_size=2), st.sampled_from(SHAPES), st.integers(0, 99))
def test_causes_combine(causes, shape, seed):
    check_causes(np.random.default_rng(seed), shape, causes)


def test_every_kind_of_scaling(hald):
    r = pca(hald)
    roots = np.sqrt(r.latent)
    for stored in (
        {"score": r.score / roots},
        {"score": r.score / roots / np.sqrt(12)},
        {"score": r.score * roots},
        {"latent": roots},
        {"latent": roots * np.sqrt(12)},
        {"latent": r.latent * 12},
    ):
        assert crosscheck(hald, **stored).causes == ["scaled"]


def test_names_the_sign_rule(rng):
    X = make_correlated_data(rng, 50, 8)
    r = pca(X)
    old = np.sign(r.score[np.abs(r.score).argmax(axis=0), range(8)])
    assert "scikit-learn before 1.5" in str(crosscheck(X, coeff=r.coeff * old))
    flipped = str(crosscheck(X, coeff=r.coeff * -old))
    assert "old princomp" in " ".join(flipped.split())


@pytest.mark.parametrize("solver", ["full", "covariance_eigh"])
@pytest.mark.parametrize("mean", [0, 300])
def test_a_scikit_learn_port(rng, solver, mean):
    X = make_correlated_data(rng, 500, 7) + mean
    model = PCA(4, svd_solver=solver).fit(X)
    report = crosscheck(
        X,
        coeff=model.components_,
        score=model.transform(X),
        latent=model.explained_variance_,
        explained=model.explained_variance_ratio_,
    )
    assert report.causes == ["transposed-output", "fraction"]
    assert report.call == "pca(X, NumComponents=4)"


@pytest.mark.parametrize("condition", [10, 1e5, 1e10])
def test_a_port_with_eig(rng, condition):
    X = make_data_with_spectrum(rng, 400, 8, condition)
    values, vectors = np.linalg.eigh(np.cov(X.T))
    report = crosscheck(X, coeff=vectors, latent=np.diag(values), score=(X - X.mean(0)) @ vectors)
    assert report.causes == ["signs", "order"]


def test_hints_at_a_randomised_solver(rng):
    X = make_data_with_spectrum(rng, 300, 80, 8)
    model = PCA(12, svd_solver="randomized", iterated_power=3, random_state=0).fit(X)
    report = crosscheck(X, coeff=model.components_.T, latent=model.explained_variance_)
    assert (report.verdict, report.causes) == ("mismatch", [])
    assert "randomised solver" in str(report)


@FEWER
@example(shape=(12, 12), name="coeff", alone=True, condition=1e6, size=1, mean=1e4, seed=252)
@given(
    shape=st.sampled_from([*SHAPES, (3000, 3), (12, 12)]),
    name=st.sampled_from(NAMES),
    alone=st.booleans(),
    condition=st.sampled_from([3, 1e3, 1e6, 1e12]),
    size=st.sampled_from([1, 1e3]),
    mean=st.sampled_from([0, 1e4]),
    seed=st.integers(0, 999),
)
def test_one_wrong_cell_does_not_pass(shape, name, alone, condition, size, mean, seed):
    rng = np.random.default_rng(seed)
    X = make_data_with_spectrum(rng, *shape, condition) * size * np.sqrt(shape[0]) + mean
    with ignore_warnings():
        stored = copy_outputs(pca(X))
    stored = {name: stored[name]} if alone else stored
    assert crosscheck(X, **stored).verdict == "match"
    where = tuple(rng.integers(stored[name].shape).tolist())
    # T² of nearly null components carries few digits, and a huge variance hides 1e-4.
    stored[name][where] += {
        "tsquared": 1e-4 if condition < 1e6 else 100,
        "latent": 1e-4 * size,
    }.get(name, 1e-4)
    if name == "tsquared" and condition >= 1e6:
        stored[name][where] *= 1e3
    report = crosscheck(X, **stored)
    # Rounding can move a nearly null component by 1e-4, which then proves nothing either way.
    assert report.verdict in ("mismatch", "unverified")
    assert not report.causes
    assert not report.outputs[name].passed
    if condition < 1e6:
        assert report.verdict == "mismatch"
        assert report.outputs[name].where == where
        assert "randomised" not in str(report)


@pytest.mark.parametrize("shape", SHAPES)
def test_other_injected_errors(rng, shape):
    X = make_correlated_data(rng, *shape)
    r = pca(X)
    flip = np.where(np.arange(len(r.latent)) == 2, -1, 1)
    with_nan_row = r.score.copy()
    with_nan_row[3] = np.nan
    for stored in (
        {"coeff": r.coeff * flip, "score": r.score},
        {"coeff": r.coeff, "score": r.score * flip},
        {"coeff": r.coeff, "score": r.score[:-1]},
        {"score": r.score[::-1]},
        {"score": with_nan_row},
        {"score": np.zeros_like(r.score)},
        {"coeff": r.coeff, "latent": r.latent[::-1]},
        {"coeff": r.coeff * np.nan},
        {"latent": r.latent * np.inf},
        {"latent": np.ones(99)},
        copy_outputs(pca(X[1:])),
        {"coeff": pca(X[1:]).coeff},
    ):
        report = crosscheck(X, **stored)
        assert (report.verdict, report.causes) == ("mismatch", []), stored
        assert "FAILS" in str(report)
        json.dumps(report.to_dict(), allow_nan=False)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("store", "precision", "visible"),
    [
        (lambda v: v.astype(np.float32), "single", 0.05),
        (lambda v: v.astype(np.float32).astype(float), "single", 0.05),
        (lambda v: v.round(4), "4 decimals", 2e-4),
        (np.vectorize(lambda v: float(f"{v:.7e}")), "8 digits", 1e-4),
    ],
)
def test_tolerance_follows_the_stored_precision(rng, shape, store, precision, visible):
    X = make_correlated_data(rng, *shape)
    stored = {name: store(value) for name, value in copy_outputs(pca(X)).items()}
    report = crosscheck(X, **stored)
    assert (report.verdict, report.outputs["score"].precision) == ("match", precision)
    assert crosscheck(None, **stored).verdict == "consistent"
    stored["score"][2, 1] += visible
    assert crosscheck(X, **stored).verdict == "mismatch"


def test_results_computed_in_single_precision(rng):
    X = make_correlated_data(rng, 2000, 6).astype(np.float32)
    model = PCA(svd_solver="full").fit(X)
    stored = {"coeff": model.components_.T, "score": model.transform(X), "mu": model.mean_}
    assert crosscheck(X, **stored, latent=model.explained_variance_).verdict == "match"


def test_the_caller_can_set_the_tolerance(hald):
    coeff = pca(hald).coeff
    assert crosscheck(hald, coeff=coeff + 0.004).verdict == "mismatch"
    assert crosscheck(hald, coeff=coeff.round(1)).verdict == "unverified"
    assert crosscheck(hald, coeff=coeff + 0.004, atol=0.005).verdict == "match"
    assert crosscheck(hald, coeff=coeff.round(4), rtol=1e-9).verdict == "mismatch"
    assert crosscheck(hald, coeff=coeff.round(4), precision="double").verdict == "mismatch"


@pytest.mark.parametrize("rows", [60, 900])
@pytest.mark.parametrize("names", [("coeff",), ("score",), ("coeff", "score", "latent")])
@pytest.mark.parametrize(("width", "decimals"), [(7, None), (2, None), (7, 4)])
def test_tied_and_null_components_are_subspaces(rng, rows, names, width, decimals):
    left = np.linalg.qr(zscore(rng.standard_normal((rows, 5))))[0]
    axes = np.linalg.qr(rng.standard_normal((7, 7)))[0]
    X = left * [90, 50, 50, 50, 10] @ axes[:, :5].T + 3
    coeff = axes.copy()
    for group in (slice(1, 4), slice(5, 7)):
        size = group.stop - group.start
        coeff[:, group] = coeff[:, group] @ np.linalg.qr(rng.standard_normal((size, size)))[0]
    coeff = (coeff * np.sign(coeff[np.abs(coeff).argmax(axis=0), range(7)]))[:, :width]
    score = (X - X.mean(axis=0)) @ coeff
    every = {"coeff": coeff, "score": score, "latent": score.var(axis=0, ddof=1)}
    stored = {name: every[name].round(decimals) if decimals else every[name] for name in names}
    report = crosscheck(X, **stored)
    assert report.verdict == "match"
    assert "Tied components" in str(report)
    assert ("Null components" in str(report)) == (width == 7)
    stored[names[0]][:, 1] *= 1.01
    assert crosscheck(X, **stored).verdict == "mismatch"


def test_complex_data(rng):
    X = make_correlated_data(rng, 30, 4) + 1j * make_correlated_data(rng, 30, 4)
    stored = copy_outputs(compute_reference_pca(X))
    assert crosscheck(X, **stored).verdict == "match"
    assert crosscheck(X, coeff=stored["coeff"] * 1j).causes == ["signs"]


@pytest.mark.parametrize(
    "options", [{}, {"Centered": False}, {"VariableWeights": "variance"}, {"NumComponents": 2}]
)
def test_consistent_without_the_input(rng, options):
    report = crosscheck(None, **copy_outputs(pca(make_correlated_data(rng, 80, 5), **options)))
    assert (report.verdict, report.call) == ("consistent", None)
    assert "Not checked" in str(report)


@pytest.mark.parametrize("name", NAMES[:5])
def test_inconsistent_without_the_input(rng, name):
    stored = copy_outputs(pca(make_correlated_data(rng, 80, 5)))
    stored[name].flat[2] += 1e-4
    assert crosscheck(None, **stored).verdict == "mismatch"


def test_a_plain_match_decomposes_once(rng, monkeypatch):
    X, calls = make_correlated_data(rng, 500, 5), []
    monkeypatch.setitem(FUNCTIONS, "pca", lambda A: calls.append(A) or pca(A))
    assert crosscheck(X, **pca(X)._asdict()).verdict == "match"
    assert len(calls) == 1


def test_labelled_outputs_are_matched_by_label(hald):
    frame = pd.DataFrame(hald, columns=list("abcd"), index=[f"r{i}" for i in range(13)])
    r = pca(frame).to_pandas()
    assert (
        crosscheck(frame, coeff=r.coeff[::-1], score=r.score[::-1], mu=r.mu[::-1]).verdict
        == "match"
    )
    assert crosscheck(frame, mu=r.mu.set_axis(list("badc"))).verdict == "mismatch"


def test_unsorted_eigenpairs_are_not_blamed_on_a_randomised_solver(rng):
    X = make_data_with_spectrum(rng, 100, 9, 8)
    coeff = pca(X).coeff[:, [0, 1, 2, 4, 3, 8, 5]] + 1e-6
    report = crosscheck(X, coeff=coeff)
    assert report.verdict == "mismatch"
    assert "randomised" not in str(report)


def test_a_cut_through_tied_components_is_unverified(rng):
    left = np.linalg.qr(zscore(rng.standard_normal((50, 3))))[0]
    X = left * [5, 5, 1] @ np.linalg.qr(rng.standard_normal((3, 3)))[0]
    tsquared = (left[:, :2] @ [0.6, 0.8]) ** 2 * 49
    assert not crosscheck(X, tsquared=tsquared)
    report = crosscheck(None, latent=[3.0, 2.5, 1.1])
    assert (report.verdict, bool(report), report.to_dict()["outputs"]["latent"]["compared"]) == (
        "unverified",
        False,
        False,
    )


def test_a_stored_report_opens_and_prints_whole():
    report = pickle.loads((ROOT / "tests" / "stored" / "report.pickle").read_bytes())
    text = " ".join(str(report).split())
    assert (report.verdict, report.to_dict()["causes"]) == ("explained", ["signs", "divisor-n"])
    assert text.isascii()
    assert "divide by n = 13; MATLAB divides by n - 1" in text
    assert all(line in text for line in [*report.conversion, *report.outputs])


def test_bad_input(hald):
    with raises_error("at least one of coeff"):
        crosscheck(hald)
    with raises_error("latent is 2×3"):
        crosscheck(hald, latent=np.ones((2, 3)))
    with raises_error("Weights is 2×1; pass 13 values"):
        crosscheck(hald, latent=[1], Weights=[1, 2])
    with raises_error("mu alone"):
        crosscheck(None, mu=[1, 2])


def test_assert_matches_verifies_only_the_stated_call(hald):
    r, z = pca(hald), pca(zscore(hald))
    assert assert_matches(hald, coeff=r.coeff).verdict == "match"
    assert assert_matches(hald, call="pca(zscore(X))", **z._asdict()).call == "pca(zscore(X))"
    assert assert_matches(
        hald, call="pca(X, 'Centered', False)", latent=pca(hald, Centered=False).latent
    )
    assert assert_matches(hald, call="eig(cov(X))", coeff=matpca.eig(matpca.cov(hald)).V)
    assert assert_matches(hald, allow=["signs"], coeff=-r.coeff).causes == ["signs"]
    for message, arguments in [
        ("EXPLAINED.*signs", {"coeff": -r.coeff}),
        ("EXPLAINED.*signs", {"coeff": matpca.svd(hald - r.mu, "econ").V}),
        ("transposed-output", {"coeff": -r.coeff.T, "allow": ["signs"]}),
        (r"not those of pca\(X\).*search.*zscore", {"coeff": z.coeff}),
        ("returns 2 components", {"coeff": r.coeff, "NumComponents": 2}),
        ("not those of eig", {"coeff": r.coeff, "call": "eig(cov(X))"}),
    ]:
        with pytest.raises(AssertionError, match=f"(?s){message}"):
            assert_matches(hald, **arguments)
    for bad in ({"call": "X +"}, {"call": "pca(Y)"}, {"allow": ["nothing"]}):
        with raises_error("call|allow"):
            assert_matches(hald, coeff=r.coeff, **bad)


@pytest.mark.parametrize("options", [{"NumComponents": 3}, {"call": "pca(X, NumComponents=3)"}])
def test_assert_matches_enforces_the_stated_component_count(hald, options):
    fit = pca(hald)
    assert assert_matches(hald, coeff=fit.coeff[:, :3], latent=fit.latent, **options)
    with pytest.raises(AssertionError, match="returns 3 components, not 1"):
        assert_matches(hald, coeff=fit.coeff[:, :1], score=fit.score[:, :1], **options)


def test_assert_matches_fails_what_it_did_not_compare(hald):
    X, fit = hald / 100 + 1, pca(hald)
    assert crosscheck(X, coeff=pca(X).coeff, mu=np.ones(4)).verdict == "unverified"
    assert crosscheck(X, coeff=-pca(X).coeff, mu=np.ones(4)).verdict == "unverified"
    with pytest.raises(AssertionError):
        assert_matches(X, coeff=pca(X).coeff, mu=np.ones(4))
    with pytest.raises(AssertionError, match="NumComponents=2"):
        assert_matches(None, coeff=fit.coeff, score=fit.score, NumComponents=2)
    with pytest.raises(AssertionError, match="latent could not be compared"):
        assert_matches(None, coeff=fit.coeff, latent=[3.1, 2.2, 1.3, 0.4])


@pytest.mark.parametrize("dtype", [int, float])
def test_assert_matches_takes_whole_numbers_as_exact(hald, dtype):
    with pytest.raises(AssertionError, match="MISMATCH"):
        assert_matches(hald, latent=pca(hald).latent.round().astype(dtype))


def test_divisor_n_is_named_on_z_scores(rng):
    X = make_correlated_data(rng, 50, 6)
    fit = pca(zscore(X))
    for data in (X, zscore(X)):
        report = crosscheck(data, coeff=fit.coeff, latent=fit.latent * 49 / 50)
        assert (report.verdict, report.causes) == ("explained", ["divisor-n"])


def test_small_input_with_several_trailing_zeros_counts_as_rounded():
    rng = np.random.default_rng(47)
    X = rng.standard_normal((4, 4)) @ rng.standard_normal((4, 4))
    X = X * np.linspace(1, 3, 4) + rng.uniform(1, 9, 4)
    assert crosscheck(X.round(4), coeff=pca(X).coeff.round(4)).verdict == "match"
