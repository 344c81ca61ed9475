"""Verdicts that are easy to get wrong, in either direction."""

import contextlib
import io
import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.linalg
from click.testing import CliRunner
from sklearn import datasets

from matpca import (
    PCA_Filter_Noise,
    crosscheck,
    denoise,
    pca,
    pcacov,
    zscore,
)
from matpca._cli import main
from matpca.testing import assert_matches

pytestmark = pytest.mark.filterwarnings("ignore::matpca.MatpcaWarning")

IRIS, WINE = datasets.load_iris().data, datasets.load_wine().data
CANCER = datasets.load_breast_cancer().data
R = pca(WINE)


@pytest.fixture
def check(tmp_path):
    """Save variables and run ``matpca check --json``: its exit status, and its report."""

    def check(*options, **variables):
        scipy.io.savemat(tmp_path / "run.mat", variables)
        result = CliRunner().invoke(
            main, ["check", str(tmp_path / "run.mat"), "--json", *options], catch_exceptions=False
        )
        return result.exit_code, json.loads(result.stdout or "{}")

    return check


def apply_sign_rule(coeff):
    return coeff * np.sign(coeff[np.abs(coeff).argmax(axis=0), range(coeff.shape[1])])


def make_rotation(size, seed=0):
    return apply_sign_rule(np.linalg.qr(np.random.default_rng(seed).normal(size=(size, size)))[0])


def round_to_digits(values, count):
    return np.vectorize(lambda value: float(f"{value:.{count}g}"))(values)


# False matches: real components taken as null


@pytest.mark.parametrize(
    ("X", "first"),
    [(CANCER.astype(np.float32), 8), (WINE * np.r_[np.ones(12), 1e4], 4)],
    ids=["single", "badly-scaled"],
)
def test_scrambled_components_do_not_match(X, first):
    """Components that an SVD finds well were mixed with later ones."""
    result = pca(X)
    coeff = result.coeff.copy()
    coeff[:, first:] = apply_sign_rule(coeff[:, first:] @ make_rotation(X.shape[1] - first))
    assert not crosscheck(X, coeff=coeff, score=(X - result.mu) @ coeff).ok


def test_doubled_variances_do_not_match():
    """22 of 30 single-precision variances are twice too large."""
    X = CANCER.astype(np.float32)
    latent = pca(X).latent
    latent[8:] *= 2
    assert not crosscheck(X, latent=latent).ok


def test_an_svd_in_single_precision_matches():
    """A correct port that computes in float32 throughout is a match."""
    X = CANCER.astype(np.float32)
    centred = X - X.mean(axis=0)
    _, sizes, axes = scipy.linalg.svd(centred, full_matrices=False)
    coeff = apply_sign_rule(axes.T)
    assert crosscheck(X, coeff=coeff, score=centred @ coeff, latent=sizes**2 / (len(X) - 1)).ok


# False matches: wrong outputs left unused


def test_a_right_mean_alone_is_no_match(check):
    """Wrong components V and scores Y lie beside a right mu."""
    V = make_rotation(13)[:, :3]
    assert check(X=WINE, mu=R.mu, V=V, Y=(WINE - R.mu) @ V)[0] != 0


@pytest.mark.parametrize("name", ["coeff_py", "coeff2"])
def test_a_wrong_second_coeff_is_no_match(check, name):
    """A port's wrong coeff was saved beside the original."""
    assert check(X=WINE, coeff=R.coeff, **{name: make_rotation(13)})[0] == 1


def test_a_wrong_second_score_is_no_match(check):
    """A wrong score_py lies beside the right score."""
    wrong = (WINE - R.mu) @ make_rotation(13)
    assert check(X=WINE, coeff=R.coeff, score=R.score, score_py=wrong)[0] == 1


def test_a_wrong_reconstruction_is_no_match(check):
    """`reconstructed` was built with coeff for coeff.T."""
    wrong = R.score[:, :2] @ R.coeff[:2] + R.mu
    assert check(X=WINE, coeff=R.coeff, reconstructed=wrong)[0] != 0


def test_a_wrong_denoised_matrix_is_no_match(check):
    """`denoised` has its columns reversed."""
    assert check(X=IRIS, coeff=pca(IRIS).coeff, denoised=denoise(IRIS)[:, ::-1])[0] != 0


def test_right_extras_and_unrelated_variables_match(check):
    """A right copy, a right reconstruction and some unrelated variables leave a match."""
    extras = {"coeff_py": R.coeff, "reconstructed": R.reconstruct(2), "year": 2009}
    extras |= {"labels": np.arange(178) % 3, "image": np.random.default_rng(0).random((20, 30))}
    assert check(X=WINE, coeff=R.coeff, **extras)[0] == 0


def test_a_mislabelled_coeff_is_no_match():
    """Each loading of a labelled coeff is on the wrong variable."""
    frame = pd.DataFrame(IRIS, columns=list("abcd"))
    coeff = pd.DataFrame(pca(IRIS).coeff, list("dcba"))
    assert crosscheck(frame, coeff=coeff).causes == ["flipped-rows"]


# assert_matches


@pytest.mark.parametrize(
    "port",
    [lambda X: pca(X, Centered=False), lambda X: pca(zscore(X))],
    ids=["forgot-centring", "standardised"],
)
def test_assert_matches_fails_a_port_of_another_call(port):
    """A port of pca(X) that computes another analysis fails its test."""
    coeff, score, latent = port(WINE)[:3]
    with pytest.raises(AssertionError):
        assert_matches(WINE, coeff=coeff, score=score, latent=latent)


def test_assert_matches_passes_the_stated_call():
    """A right port passes, with its options stated and its outputs cut."""
    assert_matches(WINE, coeff=R.coeff[:, :2], latent=R.latent)
    assert_matches(WINE, Centered=False, coeff=pca(WINE, Centered=False).coeff)
    assert_matches(zscore(WINE), coeff=pca(zscore(WINE)).coeff)


# False alarms


@pytest.mark.parametrize(
    ("mean", "stored"),
    [
        ([-0.00064320, 0.01291694, 0.00336470], [-0.0006432, 0.012917, 0.0033647]),
        ([-0.01261802, 0.01703497, 0.00010472], [-0.0126180, 0.0170350, 0.0001047]),
    ],
    ids=["5-digits", "7-decimals"],
)
def test_a_mean_near_a_hundredth(mean, stored):
    """A right mu fits both 5 digits and 7 decimals."""
    X = np.random.default_rng(0).normal(size=(60, 3))
    assert crosscheck(X - X.mean(axis=0) + mean, mu=stored).ok


@pytest.mark.parametrize(
    "outputs",
    [
        {"explained": R.explained.round(2), "coeff": R.coeff.round(3)},
        {"latent": round_to_digits(R.latent, 4)},
        {"latent": [99202, 173, 9, 5, 1, 1, 0, 0, 0, 0, 0, 0, 0]},
    ],
    ids=["table-in-a-paper", "4-digits", "format-short-times-1e4"],
)
def test_right_figures_typed_from_print(outputs):
    """Right figures with few digits match."""
    assert crosscheck(WINE, **outputs).ok


def test_wrong_printed_figures_fail():
    """Figures that are wrong in their last printed digit do not match."""
    assert not crosscheck(IRIS, explained=[92.43, 5.34, 1.71, 0.52]).ok
    assert not crosscheck(IRIS, latent=[4.2285, 0.2427, 0.0782, 0.0238]).ok


@pytest.mark.parametrize("count", [5, 8], ids=["csvwrite", "save-ascii"])
def test_an_input_rounded_like_its_outputs(check, count):
    """X and its right outputs were all saved with 5, or 8, digits."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(100, 4)) @ rng.normal(size=(4, 4))
    variables = dict(zip(("X", "coeff", "score", "latent"), (X, *pca(X, nargout=3)), strict=True))
    assert (
        check(**{name: round_to_digits(values, count) for name, values in variables.items()})[0]
        == 0
    )


def test_a_wrong_cell_fails_beside_short_input():
    """Measurements with one decimal are exact, and hide no error in the scores."""
    score = pca(IRIS).score
    score[4, 1] += 1e-3
    assert not crosscheck(IRIS, score=score).ok


def test_a_subset_of_the_components():
    """Only components 2 and 3 were kept, and are right."""
    result = pca(IRIS)
    report = crosscheck(IRIS, coeff=result.coeff[:, 1:3], score=result.score[:, 1:3])
    assert report.verdict in ("match", "explained")


# Other routines


def test_pcacov_results_are_recognised():
    """pcacov(V)'s own outputs match."""
    V = np.cov(IRIS.T)
    report = crosscheck(V, **pcacov(V)._asdict())
    assert (report.verdict, report.call) == ("match", "pcacov(X)")


def test_pcacov_results_of_another_matrix_fail(check):
    """coeff and latent beside V belong to another covariance."""
    coeff, latent, _ = pcacov(np.cov(WINE[:, :4].T))
    assert check(V=np.cov(IRIS.T), coeff=coeff, latent=latent)[0] == 1


def test_filtered_data_can_be_checked(check):
    """RawData and PCA_Filter_Noise's output match, and a wrong one fails."""
    filtered = PCA_Filter_Noise(IRIS, 95, 1)
    assert check(RawData=IRIS, Filtered=filtered)[0] == 0
    filtered[7, 2] += 0.01
    assert check(RawData=IRIS, Filtered=filtered)[0] == 1


# The report


def run_conversion(report, **names):
    """The variables after running the report's 'To convert' lines."""
    names |= {"np": np, "pca": pca}
    exec("\n".join(report.conversion), names)
    return names


INCOMPLETE = np.where(np.random.default_rng(0).random(IRIS.shape) < 0.05, np.nan, IRIS)
COMPLETE = ~np.isnan(INCOMPLETE).any(axis=1)


def test_the_conversion_puts_incomplete_rows_back():
    """The 'To convert' lines rebuild the stored 150×4 score."""
    score = np.full(INCOMPLETE.shape, np.nan)
    score[COMPLETE] = pca(INCOMPLETE[COMPLETE]).score
    report = crosscheck(INCOMPLETE, score=score)
    np.testing.assert_allclose(run_conversion(report, X=INCOMPLETE)["score"], score, atol=1e-10)


def test_the_conversion_drops_the_weights_of_dropped_rows():
    """The 'To convert' lines run with Weights."""
    weights = np.linspace(1, 2, 150)
    coeff = pca(INCOMPLETE[COMPLETE], Weights=weights[COMPLETE]).coeff
    report = crosscheck(INCOMPLETE, coeff=coeff, Weights=weights)
    np.testing.assert_allclose(
        run_conversion(report, X=INCOMPLETE, Weights=weights)["coeff"], coeff
    )


@pytest.mark.parametrize("encoding", ["cp1252", "cp936"])
def test_a_report_prints_in_a_windows_code_page(encoding):
    """print(report) works when redirected on Windows."""
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    with contextlib.redirect_stdout(stream):
        print(crosscheck(WINE, latent=R.latent * 177 / 178), flush=True)
    assert b"divisor-n" in stream.buffer.getvalue()
