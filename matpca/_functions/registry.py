"""The table of public functions: their outputs, and the shapes and structs that MATLAB uses.

The Octave shims for these functions are generated from it, and it determines the layout of results
in a .mat file.
"""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from matpca._functions.barttest import BarttestResult, barttest
from matpca._functions.canoncorr import CanoncorrResult, CanoncorrStats, canoncorr
from matpca._functions.corr import CorrResult, corr
from matpca._functions.cov import CorrcoefResult, corrcoef, cov
from matpca._functions.denoise import PCA_Filter_Noise, PCA_Reduce_Dimension, ReduceResult, denoise
from matpca._functions.detrend import detrend
from matpca._functions.eig import EigResult, eig
from matpca._functions.factoran import FactoranResult, factoran
from matpca._functions.mahal import mahal
from matpca._functions.mapminmax import MapminmaxResult, mapminmax
from matpca._functions.normalize import NormalizeResult, normalize
from matpca._functions.pca import pca
from matpca._functions.pca2 import Pca2Result, pca2
from matpca._functions.pca_result import PcaResult
from matpca._functions.pcacov import PcacovResult, pcacov
from matpca._functions.pcares import PcaresResult, pcares
from matpca._functions.plsregress import PlsregressResult, plsregress
from matpca._functions.ppca import PpcaResult, ppca
from matpca._functions.prctile import prctile, quantile
from matpca._functions.princomp import PrincompResult, princomp
from matpca._functions.rescale import rescale
from matpca._functions.rica import ReconstructionICA, rica, transform
from matpca._functions.rotatefactors import RotatefactorsResult, rotatefactors
from matpca._functions.statset import statset
from matpca._functions.std import StdResult, VarResult, std, var
from matpca._functions.svd import SvdResult, svd
from matpca._functions.toolbox.classify import ClassifyResult, classify
from matpca._functions.toolbox.fitcknn import ClassificationKNN, PredictResult, fitcknn, predict
from matpca._functions.toolbox.images import imresize, rgb2gray
from matpca._functions.toolbox.interp2 import interp2
from matpca._functions.toolbox.knnsearch import KnnsearchResult, knnsearch
from matpca._functions.toolbox.ksdensity import KsdensityResult, ksdensity
from matpca._functions.toolbox.moving import movmean, smooth
from matpca._functions.toolbox.outliers import (
    FilloutliersResult,
    IsoutlierResult,
    filloutliers,
    isoutlier,
)
from matpca._functions.toolbox.procrustes import ProcrustesResult, procrustes
from matpca._functions.zscore import ZscoreResult, zscore


class FunctionSpec(NamedTuple):
    """The MATLAB signature of one public function."""

    call: Callable[..., Any]
    # The named tuple of its outputs; None if it has one output.
    result: type[Any] | None = None
    # The outputs and struct fields whose vectors are rows. All other vectors are columns.
    rows: tuple[str, ...] = ()
    # Whether those outputs are statistics along ``dim``, which broadcast against the input.
    reduces: bool = False
    # The outputs after those of ``result``, which are returned only with an explicit ``nargout``.
    extra_outputs: tuple[str, ...] = ()
    # The class of the object that it returns, which MATLAB code sees as a struct.
    model: type[Any] | None = None

    @property
    def outputs(self) -> tuple[str, ...]:
        """MATLAB's names of the outputs."""
        if self.result is None:
            return (ONLY_OUTPUT,)
        return (*map(to_matlab_name, self.result._fields), *self.extra_outputs)


ONLY_OUTPUT = "out"

# They implement only some of MATLAB's forms, and a script's other calls fail as unsupported.
TOOLBOX_FUNCTIONS = {
    function.call.__name__: function
    for function in (
        FunctionSpec(classify, ClassifyResult),
        FunctionSpec(filloutliers, FilloutliersResult, rows=("L", "U", "C"), reduces=True),
        FunctionSpec(fitcknn, rows=("Mu", "Sigma"), model=ClassificationKNN),
        FunctionSpec(imresize),
        FunctionSpec(interp2),
        FunctionSpec(isoutlier, IsoutlierResult, rows=("L", "U", "C"), reduces=True),
        FunctionSpec(knnsearch, KnnsearchResult),
        FunctionSpec(ksdensity, KsdensityResult, rows=("f", "xi")),
        FunctionSpec(movmean),
        FunctionSpec(predict, PredictResult),
        FunctionSpec(procrustes, ProcrustesResult),
        FunctionSpec(rgb2gray),
        FunctionSpec(smooth),
    )
}

FUNCTIONS = TOOLBOX_FUNCTIONS | {
    function.call.__name__: function
    for function in (
        FunctionSpec(PCA_Filter_Noise),
        FunctionSpec(PCA_Reduce_Dimension, ReduceResult, rows=("mean",)),
        FunctionSpec(barttest, BarttestResult),
        FunctionSpec(canoncorr, CanoncorrResult, rows=("r", *CanoncorrStats._fields)),
        FunctionSpec(corr, CorrResult),
        FunctionSpec(corrcoef, CorrcoefResult),
        FunctionSpec(cov),
        FunctionSpec(denoise),
        FunctionSpec(detrend),
        FunctionSpec(eig, EigResult, extra_outputs=("W",)),
        FunctionSpec(factoran, FactoranResult),
        FunctionSpec(mahal),
        FunctionSpec(mapminmax, MapminmaxResult),
        FunctionSpec(normalize, NormalizeResult, rows=("C", "S"), reduces=True),
        FunctionSpec(pca, PcaResult, rows=("mu",)),
        FunctionSpec(pca2, Pca2Result, rows=("meanValue",)),
        FunctionSpec(pcacov, PcacovResult),
        FunctionSpec(pcares, PcaresResult),
        FunctionSpec(plsregress, PlsregressResult),
        FunctionSpec(ppca, PpcaResult, rows=("mu",)),
        FunctionSpec(prctile, rows=(ONLY_OUTPUT,), reduces=True),
        FunctionSpec(princomp, PrincompResult),
        FunctionSpec(quantile, rows=(ONLY_OUTPUT,), reduces=True),
        FunctionSpec(rescale),
        FunctionSpec(rica, model=ReconstructionICA),
        FunctionSpec(rotatefactors, RotatefactorsResult),
        FunctionSpec(statset),
        FunctionSpec(std, StdResult, rows=("S", "M"), reduces=True),
        FunctionSpec(svd, SvdResult),
        FunctionSpec(transform),
        FunctionSpec(var, VarResult, rows=("V", "M"), reduces=True),
        FunctionSpec(zscore, ZscoreResult, rows=("mu", "sigma"), reduces=True),
    )
}

# The names that are stored as row vectors when the function is unknown.
_DEFAULT_ROW_VECTORS = ("mu", "sigma", "meanValue", "mean")


def to_matlab_name(name: str) -> str:
    """Convert a field name to MATLAB, where ``lambda`` is not a keyword."""
    return "lambda" if name == "lambda_" else name


def get_fields(value: Any) -> dict[str, Any] | None:
    """Return the fields of a result, struct or mapping under MATLAB's names; otherwise None."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if not isinstance(value, Mapping):
        return None
    return {to_matlab_name(str(name)): field for name, field in value.items()}


def to_matlab_variables(outputs: Any) -> dict[str, Any]:
    """Convert a result, or a mapping of values, to MATLAB variables.

    Arrays have at least two dimensions, structs are dicts, and text stays ``str``, as
    `scipy.io.savemat` expects. An output that was not computed is ``[]``.
    """
    rows = _get_row_vector_names(outputs, _DEFAULT_ROW_VECTORS)
    fields = get_fields(outputs) or {}
    return {name: to_matlab_value(value, name, rows) for name, value in fields.items()}


def to_matlab_value(value: Any, name: str = "", rows: Collection[str] = ()) -> Any:
    """Convert one value to MATLAB's shape. A vector is a row if ``name`` is in ``rows``."""
    if isinstance(value, str):
        return value
    if value is None:
        return np.zeros((0, 0))
    if (fields := get_fields(value)) is not None:
        # statset keeps its unset fields; a fit omits the statistics that do not apply.
        keeps_unset = isinstance(value, Mapping)
        return {
            key: to_matlab_value(field, key, _get_row_vector_names(value, rows))
            for key, field in fields.items()
            if keeps_unset or field is not None
        }
    array = np.asarray(float(value) if type(value) is int else value)
    if array.dtype.kind in "UT":
        array = array.astype(object)  # A cell array of text.
    if array.ndim >= 2:
        return array
    return array.reshape((1, array.size) if name in rows else (array.size, 1))


def _get_row_vector_names(value: Any, default: Collection[str]) -> Collection[str]:
    for function in FUNCTIONS.values():
        if type(value) in (function.result, function.model):
            return function.rows
    return default
