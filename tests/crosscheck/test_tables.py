"""Every row of the cross-check's tables is recognised, and its printed lines give the values."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import ignore_warnings, make_correlated_data

import matpca
from benchmarks.crosscheck_trial import run_trial
from matpca._crosscheck.methods import SOLVER_METHODS
from matpca._crosscheck.names import get_named_role
from matpca._crosscheck.outputs import OUTPUT_DEFINITIONS
from matpca._crosscheck.steps import STEPS
from matpca._crosscheck.variables import Variable
from matpca._crosscheck.workspace import check_workspace
from matpca._verification.conventions import CONVENTIONS

FEW = settings(max_examples=max(settings().max_examples // 50, 1), phases=[Phase.generate])
SEEDS = st.integers(0, 10**6)
PUBLIC = {"np": np, **{name: getattr(matpca, name) for name in matpca.__all__}}

# Each script starts from a positive 40×6 X. Its outputs have pca's names, or are `out`.
BOTH = "coeff, score, latent = pca({}, nargout=3)"
MISSING = "X[3, 1] = X[7, 4] = np.nan; "
STEP_SCRIPTS = {
    "transposed": "X = X.T; " + BOTH.format("X.T"),
    "complete rows": MISSING + BOTH.format("np.delete(X, [3, 7], 0)"),
    "complete rows, in place": MISSING + "A = X.copy(); A[[3, 7]] = np.nan; score = pca(A).score",
    "no empty rows": "X[5] = np.nan; " + BOTH.format("np.delete(X, 5, 0)"),
    "first rows": BOTH.format("X[:25]"),
    "one label": "labels = np.arange(40) % 3; " + BOTH.format("X[labels == 1]"),
    "all labels but one": "labels = np.arange(40) % 3; " + BOTH.format("X[labels > 0]"),
    "indexed rows": "index = np.arange(40, 10, -1); " + BOTH.format("X[index - 1]"),
    "stacked": "A, X, X2 = X, X[:25], X[25:]; " + BOTH.format("A"),
    "stacked blocks": "A = X; X, *blocks = np.split(A, [10, 25]); g1, g2 = blocks; "
    + BOTH.format("A"),
    **{
        name + suffix: mask
        + "column_weights = np.geomspace(1, 5, 6); w = column_weights; "
        + f"coeff = pca(({scaled})[:, ~np.isnan(X[0])]).coeff"
        for name, scaled in (
            ("stored weights", "X * w"),
            ("roots of stored weights", "X * w**0.5"),
            ("stored scales", "X / w"),
        )
        for suffix, mask in (("", ""), (", before a mask", "X[:, 2] = np.nan; "))
    },
    "unmasked columns": "X[:, 2] = np.nan; " + BOTH.format("np.delete(X, 2, 1)"),
    "complete columns": "X[4, 2] = np.nan; coeff = pca(np.delete(X, 2, 1)).coeff",
    "column range": "coeff = pca(X[:, 1:]).coeff",
    "indexed columns": "mask = np.arange(6) % 3 > 0; coeff = pca(X[:, mask]).coeff",
    "varying columns": "X[:, 2] = 1; coeff = pca(np.delete(X, 2, 1)).coeff",
    "log": BOTH.format("np.log(X)"),
    "log10": BOTH.format("np.log10(X)"),
    "log2": BOTH.format("np.log2(X)"),
    "log(1 + X)": BOTH.format("np.log(X + 1)"),
    "log2(1 + X)": BOTH.format("np.log2(X + 1)"),
    "log10(1 + X)": BOTH.format("np.log10(X + 1)"),
    "z-scores": BOTH.format("(X - X.mean(0)) / X.std(0, ddof=1)"),
    "z-scores by n": BOTH.format("(X - X.mean(0)) / X.std(0)"),
    "z-scores that skip NaN": MISSING
    + BOTH.format("(X - np.nanmean(X, 0)) / np.nanstd(X, 0, ddof=1)"),
    "z-scores by n that skip NaN": MISSING
    + BOTH.format("(X - np.nanmean(X, 0)) / np.nanstd(X, 0)"),
    "min-max": BOTH.format("(X - X.min(0)) / np.ptp(X, 0)"),
    "min-max from -1 to 1": BOTH.format("(X - X.min(0)) / np.ptp(X, 0) * 2 - 1"),
    "deviations": "coeff, score, latent, _, _, mu = pca(X / X.std(0, ddof=1), Centered=False)",
    "grey levels": "X = np.round(X / X.max() * 250); " + BOTH.format("X / 255"),
    "regressed columns": BOTH.format("X[:, [0, 2, 3, 5]]"),
    "regressed scales": BOTH.format("X[:, [0, 2, 3, 5]] / [1, 7, 0.3, 2], NumComponents=3"),
    "multiple of usual scales": BOTH.format("X * 3"),
    "complete rows, of z-scores": MISSING
    + BOTH.format("np.delete((X - np.nanmean(X, 0)) / np.nanstd(X, 0, ddof=1), [3, 7], 0)"),
    "complete rows, in place, of z-scores": MISSING
    + "A = (X - np.nanmean(X, 0)) / np.nanstd(X, 0, ddof=1); A[[3, 7]] = np.nan; "
    + "score = pca(A).score",
    "covariance": BOTH.format("np.cov(X.T)"),
}
R = "r = pca(X); c, s, l = r[:3]; "
WIDE = "X = X.T; A = X - X.mean(0); D, V = np.linalg.eigh(A @ A.T); F = A.T @ V[:, ::-1]; "
OUTPUT_SCRIPTS = {
    **{name: R + f"coeff = c; {name} = r.{name}" for name in matpca.PcaResult._fields},
    "loadings": R + "coeff = c * l**0.5",
    "eigenfaces": R + "coeff = c * (l * 39) ** 0.5",
    "orthonormal coeff": "coeff = pca(X, VariableWeights='variance').coeff; "
    "out = coeff / X.std(0, ddof=1)[:, None]",
    "whitener": R + "coeff = c / l**0.5",
    "regularized whitener": R + "coeff = c / (l + 0.1) ** 0.5",
    "unit eigenfaces": WIDE + "out = F / np.linalg.norm(F, axis=0)",
    "scores on unit eigenfaces": WIDE + "coeff = F / np.linalg.norm(F, axis=0); score = A @ coeff",
    "uncentered projection on eigenfaces": R + "score = X @ c * (l * 39) ** 0.5",
    "whitened": R + "score = s / l**0.5",
    "left vectors": R + "score = s / np.linalg.norm(s, axis=0)",
    "unit scores": "X[5] = np.nan; " + R + "score = s / (l * 38) ** 0.5",
    "regularized whitening": R + "score = s / (l * 39 / 40 + 1e-5) ** 0.5",
    "scores on loadings": R + "score = s * l**0.5",
    "scores on eigenfaces": R + "score = s * (l * 39) ** 0.5",
    "uncentered projection": R + "score = X @ c",
    "recentered projection": R + "coeff = c; Xnew = X[:9] ** 2; out = (Xnew - Xnew.mean(0)) @ c",
    "deviations": R + "latent = l**0.5",
    "singular values": R + "latent = np.diag((l * 39) ** 0.5)",
    "sums of squares": R + "latent = l * 39",
    "sums of squares over p": R + "latent = l * 39 / 6",
    "sums of squares over p - 1": R + "latent = l * 39 / 5",
    "percentages of the total variance": R + "coeff = c; latent = r.explained",
    "cumulative latent": R + "coeff = c; out = np.cumsum(l)",
    "cumulative sums of squares": R + "coeff = c; out = np.cumsum(l) * 39",
    "explained of the kept components": R + "coeff = c; explained = l[:3] / l[:3].sum()",
    "cumulative explained of the kept components": R
    + "coeff = c; out = np.cumsum(l[:3]) / l[:3].sum()",
    "cumulative explained": R + "explained = np.cumsum(l) / l.sum()",
    "T² without small components": "X[:, 5] *= 1e-9; " + R + "tsquared = (s**2 / l)[:, :5].sum(1)",
    "truncated T²": R + "tsquared = (s**2 / l)[:, :2].sum(1)",
    "mean of the input": "coeff = pca(zscore(X)).coeff; mu = X.mean(0)",
    "reconstruction": R + "out = s[:, :2] @ c[:, :2].T + r.mu",
    "clipped reconstruction": "X = (X / X.mean() * 250).clip(0, 255); "
    + R
    + "coeff = c; out = r.reconstruct(2).clip(0, 255)",
    "centered reconstruction": R + "out = s[:, :2] @ c[:, :2].T",
    "unscaled reconstruction": "out = pca(zscore(X)).reconstruct(3) * X.std(0, ddof=1) + X.mean(0)",
    "uncentered reconstruction": R + "coeff = c; out = X @ c[:, :2] @ c[:, :2].T",
    "residuals": R + "coeff = c; out = X - r.reconstruct(2)",
    "squared residuals": R + "coeff = c; out = ((X - r.reconstruct(2)) ** 2).sum(1)",
    "ZCA": R + "out = s / l**0.5 @ c.T",
    "regularized ZCA": R + "score = s / (l + 0.1) ** 0.5 @ c.T",
    "ZCA of the first components": R + "coeff = c; out = (s / l**0.5)[:, :3] @ c[:, :3].T",
    "varimax loadings": R + "coeff = rotatefactors(c[:, :3] * l[:3] ** 0.5, nargout=1)",
    "varimax axes": R + "coeff = c; out = rotatefactors(c[:, :3], nargout=1)",
    "row of coeff": R + "coeff = c[1]",
    "transposed projection": R + "coeff = c; score = (X - r.mu) @ c.T",
    "z-scores on unscaled axes": R + "coeff = c; score = zscore(X) @ c",
    "score as coeff": R + "coeff = s",
    "coeff as score": R + "score = c",
}
CONVENTION_SCRIPTS = {
    "signs": R + "coeff, score, tsquared = -c, -s, r.tsquared",
    "transposed-output": R + "coeff = c[:, :3].T",
    "divisor-n": R + "latent = l * 39 / 40",
    "order": R + "coeff, latent = c[:, [2, 0, 1]], l[[2, 0, 1]]",
    "fraction": R + "explained = l / l.sum()",
    "subset": R + "score = s[:, [1, 3]]",
    "flattening": "coeff, score, _, _, _, mu = pca(X.reshape(40, 2, 3).mT.reshape(40, 6))",
    "flipped-rows": R + "coeff = c[::-1, ::-1]",
    "sorted-rows": R + "order = [0, 4, 3, 1, 5, 2]; coeff = c[:, order][np.argsort(order)]",
}
CENTRED = "A = X - X.mean(0); "
METHOD_SCRIPTS = {
    "pca2(A)": "coeff, score, latent, explained, mu = pca2(X)",
    "svd(C, 'econ')": CENTRED + "out, latent, coeff = svd(A, 0); score = A @ coeff",
    "svd(C.T, 'econ')": CENTRED
    + "X = X.T; coeff, latent, _ = svd(A.T, 'econ'); score = coeff.T @ A.T",
    "eig(corrcoef(B))": "coeff, latent = eig(corrcoef(X, nargout=1))",
    "eig(cov(A))": CENTRED + "coeff, latent = eig(cov(X)); score = A @ coeff[:, :-3:-1]",
    "eig(cov(A, 1))": "coeff, latent = eig(cov(X, 1))",
    "eig(C.T @ C)": CENTRED + "coeff, latent = eig(A.T @ A)",
    "eig(A)": "X = cov(X); coeff, latent = eig(X)",
    "svd(cov(A))": "coeff, latent, _ = svd(cov(X))",
    "svd(cov(A, 1))": "coeff, latent, _ = svd(cov(X, 1))",
    "svd(A)": "X = cov(X); coeff, latent, _ = svd(X)",
    "eig(C @ C.T)": "X = X.T; " + CENTRED + "V, latent = eig(A @ A.T); coeff = A.T @ V[:, 1:]",
}
OUTPUTS = (*matpca.PcaResult._fields, "out")
INPUTS = ("X", "X2", "Xnew", "labels", "index", "mask", "g1", "g2", "column_weights")


def run_and_convert(script, seed):
    """The report on a script's workspace, after its lines have given each output back."""
    X = make_correlated_data(np.random.default_rng(seed), 40, 6)
    names = {**PUBLIC, "X": X - X.min() + 1}
    with ignore_warnings():
        exec(script, names)
    stored = {name: np.asarray(names[name]) for name in (*INPUTS, *OUTPUTS) if name in names}
    variables = [Variable(k, v.reshape(len(v), -1), get_named_role(k)) for k, v in stored.items()]
    report, roles, _ = check_workspace(variables, {})
    assert report.verdict in ("match", "explained"), report
    assert {variable.name for variable in roles} == stored.keys() - {"mask"}
    converted = {**PUBLIC, **{name: stored[name] for name in INPUTS if name in stored}}
    converted["blocks"] = names.get("blocks")
    with ignore_warnings(), np.errstate(all="ignore"):
        exec("\n".join(report.conversion), converted)
    for variable, role in roles.items():
        if variable.name in OUTPUTS:
            label = next(k for k in (variable.name, role) if k in report.outputs)
            expected = np.squeeze(variable.stored)
            atol = 1e-7 * np.nanmax(np.abs(expected))
            actual = np.squeeze(converted[label])
            if any(f"of {label}, because" in note for note in report.notes):
                actual, expected = actual[:, :-1], expected[:, :-1]  # The null one is undefined.
            np.testing.assert_allclose(actual, expected, 0, atol)
    return report


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
@FEW
@given(seed=SEEDS)
def test_each_step(step, seed):
    report = run_and_convert(STEP_SCRIPTS[step.name], seed)
    assert report.causes == [step.cause] * bool(step.cause)


@pytest.mark.parametrize("row", OUTPUT_DEFINITIONS, ids=lambda row: row.name)
@FEW
@given(seed=SEEDS)
def test_each_output_definition(row, seed):
    report = run_and_convert(OUTPUT_SCRIPTS[row.name], seed)
    assert set(report.causes) <= {row.cause, "fraction", "signs"}
    assert row.cause in report.causes or not row.is_mistake


@pytest.mark.parametrize("convention", CONVENTIONS, ids=lambda row: row.cause)
@FEW
@given(seed=SEEDS)
def test_each_convention(convention, seed):
    assert convention.cause in run_and_convert(CONVENTION_SCRIPTS[convention.cause], seed).causes


@pytest.mark.parametrize("method", SOLVER_METHODS, ids=lambda method: method.expression)
@FEW
@given(seed=SEEDS)
def test_each_method(method, seed):
    report = run_and_convert(METHOD_SCRIPTS[method.expression], seed)
    assert report.verdict == "match"
    assert not any("signs" in line for line in report.conversion)


@pytest.mark.parametrize("method", SOLVER_METHODS, ids=lambda method: method.expression)
def test_each_method_is_named_on_some_data(method):
    reports = (run_and_convert(METHOD_SCRIPTS[method.expression], seed) for seed in range(5))
    function = method.expression.partition("(")[0]
    assert any(report.call.startswith(f"{function}(") for report in reports)


@pytest.mark.parametrize(
    ("axes", "cause"),
    [("c[::-1]", "flipped-rows"), ("(c * [1, -1, 1, 1, -1, 1])[:2].T", "row-as-component")],
)
@FEW
@given(seed=SEEDS)
def test_scores_on_mistaken_axes_are_explained_with_them(axes, cause, seed):
    report = run_and_convert(R + f"coeff = {axes}; score = (X - r.mu) @ coeff", seed)
    assert report.causes == [cause]


@pytest.mark.parametrize(
    "script",
    [
        R + "coeff = c[::-1, :3].T; score = (X - r.mu) @ coeff.T",
        "coeff = pca(X, Centered=False).coeff[::-1] * [1, -1, 1, 1, 1, 1]; score = X @ coeff",
    ],
    ids=["transposed", "uncentered"],
)
def test_the_lines_for_mistaken_axes_follow_the_call(script):
    assert "flipped-rows" in run_and_convert(script, 0).causes


@FEW
@given(seed=SEEDS)
def test_scores_that_were_split_at_random(seed):
    script = R + "coeff = c; out = s[np.random.default_rng(0).permutation(40)[:25], :3]"
    assert run_and_convert(script, seed).verdict == "match"


def test_pca_of_a_correlation_matrix_is_a_mistake():
    assert run_and_convert(BOTH.format("np.corrcoef(X.T)"), 0).causes == ["pca-of-covariance"]


@pytest.mark.parametrize(
    "call", ["denoise(X, 95)", "PCA_Filter_Noise(X, 90, 1)", "PCA_Filter_Noise(X, 99, 0)"]
)
def test_each_denoising_routine(call):
    assert run_and_convert(f"out = {call}", 0).call.partition("(")[0] == call.partition("(")[0]


@pytest.mark.parametrize("seed", range(settings().max_examples // 4))
def test_generated_workspaces_are_recognised_and_fail_once_corrupted(seed):
    assert run_trial(seed) == {}


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(seed, id=kind)
        for kind, seed in {
            "a residual that could pass for the input": 328,
            "loadings that could pass for the input": 40242,
            "a unnamed spectrum whose first value is wrong": 54291,
            "two unnamed scores, of which one is wrong": 53343,
            "one wrong column within the bound for single": 40069,
            "a common factor within the bound for single": 229,
            "a small matrix of loadings": 413,
            "a second analysis that fits by its tolerance": 2057,
            "one outlying cell in a mean": 2244,
            "scales that only coeff determines": 197,
            "a wrong coeff beside regressed scales": 545,
            "scaled scores of some rows": 50195,
            "a wrong coeff that is nearly its own varimax": 11780,
            "a missing cell in the first row": 50580,
            "a outlying value among tiny variances": 51352,
            "the other divisor of z-scores": 235,
            "a unnamed mean, wrong by a share of its largest": 50008,
            "a unnamed mean, wrong as no observation is": 53335,
            "a small coeff whose wrong column hides its rounding": 81620,
            "a T² that tells z-scores from their uncentered twin": 50640,
            "wrong residuals that the other z-scores hide": 51747,
            "a wrong score that passes as a projection": 54795,
            "a wrong cell in a column that another row skips": 100787,
            "a wrong multiple of a reconstruction of other z-scores": 101035,
            "wrong shares beside regressed scales": 53918,
            "wrong whitened scores beside regressed scales": 81860,
            "a wide residual that could pass for the input": 70306,
            "whitened scores that a reconstruction makes PLS's": 130871,
            "wrong residuals that only the worst-case bound passes": 122816,
            "a unnamed T² with noise in every cell": 201971,
            "a wrong first variance beside roughly rounded ones": 210297,
            "a factor close to that of the other divisor": 142374,
            "a factor close to that of the other z-scores": 227546,
            "six decimals that could pass for single precision": 142883,
            "noisy variances of the other z-scores": 230507,
            "a residual whose factor hides its low rank": 216587,
            "a mistake on residuals that only the worst-case bound passes": 233436,
            "a further column that single precision hides": 300710,
            "a reconstruction whose wrong column hides its rounding": 403402,
            "an outlier beside the other divisor": 710030,
            "an outlier among fractions": 800016,
            "z-scores whose trace any standardised matrix has": 800023,
            "noisy fractions that are nearer to a T² of other rows": 950076,
            "noise that imitates the other divisor": 1001185,
            "a stack that is explained before the search ends": 110088,
        }.items()
    ],
)
def test_hard_kinds_of_workspace(seed):
    assert run_trial(seed) == {}
