"""What people do when they port or check a PCA, and what the cross-check then says."""

import json

import numpy as np
import scipy.io
from support import run_cli

from matpca import (
    crosscheck,
    pca,
    pcacov,
    rotatefactors,
    zscore,
)
from matpca.testing import assert_matches


def make_data(rows=30, columns=5, seed=0):
    """Correlated columns with unequal means and spreads."""
    rng = np.random.default_rng(seed)
    mixed = rng.standard_normal((rows, columns)) @ rng.standard_normal((columns, columns))
    return mixed * rng.uniform(0.5, 3, columns) + rng.uniform(-5, 9, columns)


def make_incomplete_data():
    X = make_data()
    X[3, 1] = X[11, 4] = np.nan
    return X


def make_singular_data():
    X = make_data(columns=3)
    return np.column_stack([X, X[:, 0] + X[:, 1]])


def run_json_command(*arguments):
    return json.loads(run_cli(*arguments, "--json").stdout)


# Results that must not be accepted.


def test_flipped_sign_where_the_largest_loadings_tie():
    """A port of two z-scored variables flips the component (+, −); the call differs: explained."""
    Z = zscore(make_data(columns=2))
    coeff, score = pca(Z, nargout=2)
    signs = np.sign(coeff[0] * coeff[1])
    assert sorted(signs) == [-1, 1]
    assert crosscheck(Z, coeff=coeff * signs, score=score * signs).verdict == "explained"


def test_noise_in_the_null_column_of_whitened_scores():
    """Whitened scores hold noise of size 1e6 in their null component: a mismatch."""
    X = make_singular_data()
    _, score, latent = pca(X, nargout=3)
    noise = 1e6 * np.random.default_rng(1).standard_normal(len(X))
    white = np.column_stack([score[:, :3] / np.sqrt(latent[:3]), noise])
    assert crosscheck(X, score=white).verdict == "mismatch"


def test_noise_in_the_null_column_of_a_whitening_matrix():
    """The last column of coeff/√latent lies along the first axis, not the null one: a mismatch."""
    X = make_singular_data()
    coeff, _, latent = pca(X, nargout=3)
    whitener = np.column_stack([coeff[:, :3] / np.sqrt(latent[:3]), 1e3 * coeff[:, 0]])
    assert crosscheck(X, coeff=whitener).verdict == "mismatch"


# Right results.


def test_own_standardised_output_with_missing_values(tmp_path):
    """A user checks what `matpca pca --standardize -o` wrote for data with gaps: a match."""
    data, result = tmp_path / "data.csv", tmp_path / "result.mat"
    np.savetxt(data, make_incomplete_data(), delimiter=",")
    run_json_command("pca", data, "--standardize", "-o", result)
    assert run_json_command("check", data, result)["verdict"] == "match"


def test_standardised_by_hand_ignoring_missing_values():
    """A user z-scores with each column's present values and then calls pca: a match."""
    X = make_incomplete_data()
    Z = (X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0, ddof=1)
    coeff, score, latent = pca(Z, nargout=3)
    assert crosscheck(X, coeff=coeff, score=score, latent=latent).verdict == "match"


def test_input_and_outputs_typed_from_one_printout():
    """Input and outputs all have four decimals: a match as printed, unless a cell is wrong."""
    X = make_data()
    coeff, score, latent = (output.round(4) for output in pca(X, nargout=3))
    assert_matches(X.round(4), coeff=coeff, score=score, latent=latent, precision="printed")
    score[4, 1] += 0.05
    assert crosscheck(X.round(4), score=score, precision="printed").verdict == "mismatch"


def test_pcacov_outputs_against_their_covariance():
    """A user has only a covariance matrix and pcacov's three outputs: a match."""
    V = np.cov(make_data().T)
    coeff, latent, explained = pcacov(V)
    assert crosscheck(V, coeff=coeff, latent=latent, explained=explained).verdict == "match"


def test_pcacov_workspace_with_the_covariance_named(tmp_path):
    """A user names a workspace's covariance matrix as the input of pcacov's outputs: a match."""
    V = np.cov(make_data().T)
    scipy.io.savemat(tmp_path / "old.mat", {"V": V, **pcacov(V)._asdict()})
    assert run_json_command("check", tmp_path / "old.mat", "--input", "V")["verdict"] == "match"


# Common mistakes and conventions.


def test_components_in_no_order():
    """A port keeps eigenpairs in the arbitrary order that a general eig returns: explained."""
    X = make_data()
    coeff, _, latent = pca(X, nargout=3)
    order = [0, 4, 3, 1, 2]
    assert crosscheck(X, coeff=coeff[:, order], latent=latent[order]).verdict == "explained"


def test_rows_of_the_eigenvectors_sorted():
    """A port sorts an unordered eig with V[order] in place of V[:, order]: explained."""
    X = make_data()
    coeff, _, latent = pca(X, nargout=3)
    vectors, values = coeff[:, [0, 4, 3, 1, 2]], latent[[0, 4, 3, 1, 2]]
    order = np.argsort(-values)
    assert crosscheck(X, coeff=vectors[order], latent=values[order]).verdict == "explained"


def test_rows_of_the_eigenvectors_flipped():
    """A port reverses ascending eigenvectors with flipud in place of fliplr: explained."""
    X = make_data()
    values, vectors = np.linalg.eigh(np.cov(X.T))
    assert crosscheck(X, coeff=np.flipud(vectors), latent=values[::-1]).verdict == "explained"


def test_row_of_coeff_taken_as_a_component():
    """A user reads the first row of coeff as the first component: explained."""
    X = make_data()
    assert crosscheck(X, coeff=pca(X).coeff[0]).verdict == "explained"


def test_scores_from_the_transposed_coeff():
    """A port projects with Xc·coeff' in place of Xc·coeff: explained."""
    X = make_data()
    coeff = pca(X, nargout=1)
    score = (X - X.mean(axis=0)) @ coeff.T
    assert crosscheck(X, coeff=coeff, score=score).verdict == "explained"


def test_standardised_data_on_unscaled_axes():
    """A user projects zscore(X) on the coeff of the unscaled X: explained."""
    X = make_data()
    coeff = pca(X, nargout=1)
    assert crosscheck(X, coeff=coeff, score=zscore(X) @ coeff).verdict == "explained"


def test_coeff_and_score_swapped():
    """A script takes the outputs in another toolbox's order, scores first: explained."""
    X = make_data()
    coeff, score = pca(X, nargout=2)
    assert crosscheck(X, coeff=score, score=coeff).verdict == "explained"


def test_pca_of_the_covariance_matrix():
    """A script calls pca(cov(X)) where it meant pcacov: recognised, not a mismatch."""
    X = make_data()
    coeff, _, latent = pca(np.cov(X.T), nargout=3)
    assert crosscheck(X, coeff=coeff, latent=latent).verdict in ("match", "explained")


def test_varimax_loadings():
    """A user holds varimax-rotated loadings of the correlation matrix: explained."""
    X = make_data(columns=6)
    coeff, _, latent = pca(zscore(X), nargout=3)
    rotated = rotatefactors(coeff[:, :3] * np.sqrt(latent[:3]), nargout=1)
    assert crosscheck(X, coeff=rotated).verdict == "explained"


def test_zca_whitened_data():
    """A user holds whitened scores rotated back to the variables' axes (ZCA): explained."""
    X = make_data()
    coeff, score, latent = pca(X, nargout=3)
    assert crosscheck(X, score=score / np.sqrt(latent) @ coeff.T).verdict == "explained"


def test_whitening_with_a_regulariser():
    """A script whitens by √(latent + 1e-5), as the usual recipe does: explained."""
    X = make_data()
    _, score, latent = pca(X, nargout=3)
    assert crosscheck(X, score=score / np.sqrt(latent + 1e-5)).verdict == "explained"


def test_images_flattened_in_the_other_order():
    """Images were flattened by columns for the old result and by rows for the port: explained."""
    images = make_data(40, 12).reshape(40, 3, 4)
    coeff, score, latent = pca(images.transpose(0, 2, 1).reshape(40, 12), nargout=3)
    report = crosscheck(images.reshape(40, 12), coeff=coeff, score=score, latent=latent)
    assert report.verdict == "explained"
