"""The methods, repr and pickles of results."""

import pickle

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from support import (
    assert_close,
    assert_same_outputs,
    ignore_warnings,
    make_correlated_data,
    raises_error,
)

import matpca
from matpca import denoise, pca, pcares, princomp

CALLS = {
    "pca": (),
    "princomp": (),
    "pca2": (),
    "pcares": (2,),
    "barttest": (),
    "ppca": (2,),
    "factoran": (1,),
    "PCA_Reduce_Dimension": (95, 1),
    "rotatefactors": (),
}


@pytest.mark.parametrize("name", CALLS)
def test_multi_output_result_rejects_array_conversion_and_has_short_repr(rng, name):
    with ignore_warnings():
        X = make_correlated_data(rng, 300, 4)
        full_result, partial_result = (
            getattr(matpca, name)(X, *CALLS[name], **o) for o in ({}, {"nargout": 2})
        )
    for result in (full_result, partial_result, pickle.loads(pickle.dumps(partial_result))):
        with raises_error("nargout=1"):
            np.linalg.norm(result)
        with raises_error("nargout=1"):
            matpca.eig(result)
        assert len(repr(result).splitlines()) < 16
        assert all(field in repr(result) for field in result._fields)
        assert result._repr_html_().count("<table>") >= 1


def test_repr_and_html_summary(hald):
    assert repr(pca(hald, NumComponents=2)).splitlines()[:3] == [
        "PcaResult",
        "  coeff      (4, 2) float64",
        "  score      (13, 2) float64",
    ]
    assert "PC2   67.4964  11.29         97.89" in repr(pca(hald))
    assert "… 40 more" in repr(pca(np.random.default_rng(0).random((99, 50))))
    page = pca(pd.DataFrame(hald, columns=["<script>", "a&b", "c", "d"]))._repr_html_()
    assert "<td>&lt;script&gt;</td>" in page
    assert "<script>" not in page


@pytest.mark.parametrize("weights", [None, "variance"])
def test_new_rows_are_reconstructed(rng, weights):
    X, new = np.split(make_correlated_data(rng, 60, 7), [50])
    result = pca(X, VariableWeights=weights)
    for k in (0, 2, 6):
        expected = result.project(new)[:, :k] @ result.coeff[:, :k].T + result.mu
        assert_close(result.reconstruct(k, X=new), expected)
        assert_close(result.reconstruct(k, new[0]), expected[0])
    new[1, 2] = np.nan
    assert np.isnan(result.reconstruct(2, X=new)).all(axis=1).nonzero()[0].tolist() == [1]


def test_princomp_has_the_methods_of_pca(hald):
    princomp_result, pca_result = pickle.loads(pickle.dumps(princomp(hald))), pca(hald)
    assert_close(princomp_result.project(hald + 1), pca_result.project(hald + 1))
    assert_close(princomp_result.reconstruct(2), pca_result.reconstruct(2))
    assert princomp_result.num_components(95) == 2
    with raises_error("does not store X's mean"):
        type(princomp_result)._make(princomp_result).project(hald)


@pytest.mark.parametrize("weights", [None, "variance"])
def test_rebuilt_result_projects_correctly(hald, weights):
    (computed,) = dask.compute(pca(da.from_array(hald, 5), VariableWeights=weights))
    assert_close(computed.project(hald), computed.score, 1e-9)
    with raises_error("lost X's column names"):
        computed.project(pd.DataFrame(hald))
    (first,) = dask.compute(pca(da.from_array(hald, 5), nargout=2))
    assert isinstance(first[1], np.ndarray)


def test_rebuilt_result_raises_if_weights_are_unknown(hald):
    truncated = pca(hald, NumComponents=2, VariableWeights="variance")
    with raises_error("lost its VariableWeights"):
        type(truncated)._make(truncated).project(hald)
    assert_close(truncated._replace(score=truncated.score * 0).project(hald), truncated.score)


def test_percentage_below_one_is_rejected_as_ambiguous(hald):
    for call in (pca(hald).num_components, lambda th: denoise(hald, th)):
        with raises_error("fraction or a percentage; use a percentage, such as 95"):
            call(0.95)
    assert matpca.PCA_Reduce_Dimension(hald, 0.95, 1).TransData.shape == (13, 1)


def test_denoise_accepts_component_count(hald):
    assert_close(denoise(hald, NumComponents=3), pcares(hald, 3).reconstructed)
    with raises_error("give one"):
        denoise(hald, 95, NumComponents=3)
    with raises_error("X has 4 components"):
        denoise(hald, NumComponents=5)


def test_component_count_errors_state_valid_range(rng):
    wide = make_correlated_data(rng, 20, 60)
    with raises_error("write NumComponents=2"):
        pca(wide, 2)
    with raises_error("X has 20 rows; use 1 to 19"):
        pca(wide, NumComponents=100)
    with pytest.warns(matpca.MatpcaWarning, match="allow 19"):
        assert_same_outputs(pca(wide, NumComponents=40), pca(wide))


def test_lazy_outputs_ignore_later_mutation(hald):
    result, expected = pca(da.from_array(hald, 5)), pca(hald)
    one_component = result.reconstruct(1)
    result.coeff[:, 0] *= -1
    result.mu[:] = 0
    assert_close(result.score.compute(), expected.score)
    assert_close(one_component.compute(), expected.reconstruct(1))


def test_princomp_counts_components_where_latent_overflows(hald):
    assert princomp(hald * 1e200).num_components(95) == 2
