"""pandas and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import assert_close, assert_same_outputs, raises_error

from matpca import mahal, pca, rica
from matpca.sklearn import MatlabPCA


@pytest.fixture
def frame(hald):
    return pd.DataFrame(hald, index=list("abcdefghijklm"), columns=["w", "x", "y", "z"])


def test_frames_go_in_and_arrays_come_out(frame, hald):
    assert {type(output) for output in pca(frame)} == {np.ndarray}
    mixed = frame.astype({"w": "Int64", "x": "float32", "y": object})
    mixed.loc["c", "w"], hald[2, 0] = pd.NA, np.nan
    assert_same_outputs(pca(mixed), pca(hald))
    for column in (["red"] * 13, pd.date_range("2020", periods=13)):
        with raises_error("column 'kind' of X contains"):
            pca(frame.assign(kind=column))


def test_to_pandas(frame):
    result = pca(frame, NumComponents=2)
    labelled = result.to_pandas()
    assert_same_outputs(labelled, result, 0)
    assert labelled.coeff.loc["z", "PC2"] == result.coeff[3, 1]
    assert labelled.score.index.equals(frame.index)
    assert (labelled.tsquared["m"], labelled.mu["z"]) == (result.tsquared[-1], 30)
    assert list(labelled.latent.index) == ["PC1", "PC2", "PC3", "PC4"]


def test_new_data_is_matched_by_name(frame):
    result, shuffled = pca(frame), frame[["z", "w", "y", "x"]].assign(note="extra")
    assert_close(result.project(shuffled), result.score)
    assert_close(result.project(shuffled.iloc[2]), result.score[2])
    assert_close(mahal(shuffled, frame), result.tsquared)
    model = rica(frame, 2)
    assert_close(model.transform(shuffled), model.transform(frame.to_numpy()))
    with raises_error("no column 'y'"):
        result.project(frame.rename(columns={"y": "Y"}))


@parametrize_with_checks([MatlabPCA(), MatlabPCA(0.9, variable_weights="variance")])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("weights", [None, "variance"])
def test_the_transformer_has_matlabs_numbers(frame, weights):
    result = pca(frame, VariableWeights=weights)
    kept = result.num_components(95)
    for model in (MatlabPCA(wanted, variable_weights=weights) for wanted in (kept, 0.95)):
        scores = model.set_output(transform="pandas").fit_transform(frame)
        assert_close(scores, result.score[:, :kept])
        assert_close(model.components_, result.coeff[:, :kept].T)
        assert_close(model.explained_variance_ratio_, result.explained[:kept] / 100)
        assert_close(model.inverse_transform(scores), result.reconstruct(kept))
        assert list(scores.columns) == [f"matlabpca{i}" for i in range(kept)]
    with raises_error("fraction between 0 and 1"):
        MatlabPCA(95.0).fit(frame)


def test_the_transformer_honours_masks_and_its_own_attributes(hald):
    masked = np.ma.masked_greater(hald, 65)
    model = MatlabPCA(2).fit(masked)
    assert_close(model.transform(masked), pca(masked, NumComponents=2).score)
    model.components_ = -model.components_
    assert_close(model.transform(masked), -pca(masked, NumComponents=2).score)
