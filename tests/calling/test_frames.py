"""For every frame library, data is matched by label or the call raises."""

import copy
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import assert_close, assert_same_outputs, make_correlated_data, raises_error

from matpca import mahal, pca, ppca, princomp, rica, zscore
from matpca.sklearn import MatlabPCA

X = make_correlated_data(np.random.default_rng(0), 40, 4)
FRAME, REVERSED = pd.DataFrame(X, np.arange(40) * 3, list("abcd")), list("dcba")
LIBRARIES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "arrow batch": lambda frame: pa.RecordBatch.from_pandas(frame, preserve_index=False),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=2),
}


@pytest.fixture(params=LIBRARIES)
def convert(request):
    return LIBRARIES[request.param]


def test_columns_are_matched_by_name(convert):
    training = convert(FRAME)
    reordered = convert(FRAME[REVERSED].assign(note="x"))
    expected = pca(X)
    assert_same_outputs(pca(training), expected, 1e-12)
    assert_close(pca(training).project(reordered), expected.score)
    assert_close(princomp(training).reconstruct(X=reordered), X)
    assert_close(mahal(reordered, training), expected.tsquared)
    model = rica(training, 2)
    assert_close(model.transform(reordered), model.transform(X))
    assert list(pca(training).to_pandas().coeff.index) == list("abcd")
    with raises_error("no column 'c'"):
        pca(training).project(convert(FRAME.rename(columns={"c": "C"})))


@pytest.mark.parametrize(
    "column",
    [pd.date_range("2020", periods=40), pd.to_timedelta(np.arange(40), "D"), ["red"] * 40],
)
def test_dates_and_text_are_rejected(convert, column):
    frame = convert(FRAME.assign(day=column))
    for call in (pca, zscore, MatlabPCA().fit):
        with raises_error("column 'day' of X contains"):
            call(frame)


def test_nulls_are_missing(convert):
    frame = FRAME.round().astype("Int64").assign(flag=pd.array(X[:, 0] > X[0, 0], "boolean"))
    frame.iloc[3, 1] = frame.iloc[5, 4] = pd.NA
    assert_same_outputs(pca(convert(frame)), pca(frame.to_numpy(float, na_value=np.nan)))


def test_sparse_columns():
    assert_same_outputs(pca(FRAME.astype(pd.SparseDtype(float, 0))), pca(X))


@pytest.mark.parametrize("library", ["pandas", "dask"])
def test_weights_are_matched_by_label(rng, library):
    weights = pd.Series(rng.uniform(0.1, 5, 40), FRAME.index)
    frame = LIBRARIES[library](FRAME)
    assert_same_outputs(pca(frame, Weights=weights.sort_values()), pca(X, Weights=weights.values))
    assert_same_outputs(pca(FRAME[5:], Weights=weights), pca(X[5:], Weights=weights.values[5:]))
    with raises_error("Weights has no row 117"):
        pca(frame, Weights=weights.rename({117: -1}))
    with raises_error("row labels repeat"):
        pca(FRAME.iloc[[0, 0, 1, 2]], Weights=weights.iloc[[1, 0, 0, 2]])


def test_variable_weights_are_matched_by_label(convert):
    weights = 1 / FRAME.var()
    expected, shuffled = pca(X, VariableWeights=weights.to_numpy()), weights[REVERSED]
    unlabelled, one_row = weights.reset_index(drop=True), convert(shuffled.to_frame().T)
    for variable_weights in (shuffled, dict(shuffled), one_row, unlabelled):
        assert_same_outputs(pca(convert(FRAME), VariableWeights=variable_weights), expected)
        assert_close(
            MatlabPCA(variable_weights=variable_weights).fit_transform(convert(FRAME)),
            expected.score,
        )


def test_transformer_rejects_reordered_columns(convert):
    for training, reordered in ((FRAME, FRAME[REVERSED]), (FRAME[REVERSED], FRAME)):
        model = MatlabPCA().fit(convert(training))
        with pytest.raises(ValueError, match="same order"):
            model.transform(convert(reordered))
        with pytest.raises(ValueError, match="same order"):
            MatlabPCA().fit(zscore(convert(training))).transform(zscore(convert(reordered)))


def test_initial_values_are_matched_by_label():
    frame = FRAME.mask(np.eye(40, 4, dtype=bool))
    start = pd.DataFrame(np.arange(1.0, 5)[:, None], list("abcd"))
    single_iteration = {"Options": {"TolX": 1e9}}
    assert_close(
        *(
            ppca(frame, 1, W0=W0, **single_iteration).coeff
            for W0 in (start.loc[REVERSED], start.values)
        ),
        0,
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda Z: Z,
        lambda Z: Z[:30],
        lambda Z: np.nan_to_num(Z.round(12))[..., :],
        lambda Z: Z[(0, 1, 2, 3, 4, 5), :],
        lambda Z: Z[np.arange(40) % 3 > 0, :],
        lambda Z: Z[:, ::-1],
        lambda Z: Z[:, [2, 0, 1, 3]],
        lambda Z: 2 * Z.copy().astype(float) + 1,
        lambda Z: copy.deepcopy(pickle.loads(pickle.dumps(Z))),
    ],
)
def test_zscore_propagates_labels(convert, change):
    Z = change(zscore(convert(FRAME)))
    result = pca(Z)
    new = pd.DataFrame(np.asarray(Z), columns=list(result.to_pandas().coeff.index))
    assert_close(result.project(new[REVERSED]), result.score)
    assert_close(change(zscore(FRAME[list("abcd")])), new.to_numpy())


def test_single_standardised_row_is_matched_by_label():
    result = pca(zscore(FRAME))
    assert_close(result.project(zscore(FRAME[REVERSED])[3]), result.score[3])


def test_labelled_array_behaves_as_ndarray():
    Z, baseline = zscore(FRAME), zscore(X)
    assert isinstance(Z, np.ndarray)
    assert repr(Z) == repr(np.asarray(Z))
    for operation in (
        *(np.sum, np.transpose, np.ravel, np.sort, list, np.cov, np.linalg.norm),
        *(lambda A: A[3], lambda A: A[3, 1], lambda A: A[A > 0], lambda A: A[..., None]),
        *(lambda A: A[[1, 2], [0, 1]], lambda A: A.mean(axis=0), lambda A: A[()], lambda A: A[[]]),
    ):
        assert_close(operation(Z), operation(baseline), 1e-12)
    assert type(Z.sum()) is np.float64
    for unlabelled in (
        Z @ np.eye(4)[::-1],
        np.sort(Z),
        np.roll(Z, 1, axis=1),
        Z.T.T.reshape(40, 4),
    ):
        assert list(pca(unlabelled).to_pandas().coeff.index) == [0, 1, 2, 3]
