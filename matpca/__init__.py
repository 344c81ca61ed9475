"""MATLAB's ``pca`` and its relatives for Python: exact, fast, and able to cross-check results."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# Each name is imported on first use, which keeps ``import matpca`` fast.
_MODULES = ("datasets", "files", "legacy", "plot", "testing")
_NAMES_BY_MODULE = {
    "_calling.errors": ("MatpcaError", "MatpcaWarning"),
    "_crosscheck.api": ("crosscheck",),
    "_crosscheck.report": ("Report",),
    "_functions.barttest": ("BarttestResult", "barttest"),
    "_functions.canoncorr": ("CanoncorrResult", "CanoncorrStats", "canoncorr"),
    "_functions.corr": ("CorrResult", "corr"),
    "_functions.cov": ("CorrcoefResult", "corrcoef", "cov"),
    "_functions.denoise": ("PCA_Filter_Noise", "PCA_Reduce_Dimension", "ReduceResult", "denoise"),
    "_functions.detrend": ("detrend",),
    "_functions.eig": ("EigResult", "eig"),
    "_functions.factoran": ("FactoranResult", "FactoranStats", "factoran"),
    "_functions.mahal": ("mahal",),
    "_functions.mapminmax": ("MapminmaxResult", "MapminmaxSettings", "mapminmax"),
    "_functions.monitor": ("MonitorResult",),
    "_functions.normalize": ("NormalizeResult", "normalize"),
    "_functions.pca": ("pca",),
    "_functions.pca2": ("Pca2Result", "pca2"),
    "_functions.pca_result": ("LabelledOutputs", "PcaResult"),
    "_functions.pcacov": ("PcacovResult", "pcacov"),
    "_functions.pcares": ("PcaresResult", "pcares"),
    "_functions.plsregress": ("PlsregressResult", "PlsregressStats", "plsregress"),
    "_functions.ppca": ("PpcaFit", "PpcaResult", "ppca"),
    "_functions.prctile": ("prctile", "quantile"),
    "_functions.princomp": ("PrincompResult", "princomp"),
    "_functions.random.functions": (
        *("mvnrnd", "normrnd", "rand", "randi", "randn", "randperm", "rng", "unifrnd"),
    ),
    "_functions.random.generator_pair": ("RngSettings",),
    "_functions.random.stream": ("RandStream",),
    "_functions.rescale": ("rescale",),
    "_functions.rica": ("ReconstructionICA", "RicaFitInfo", "RicaParameters", "rica", "transform"),
    "_functions.rotatefactors": ("RotatefactorsResult", "rotatefactors"),
    "_functions.statset": ("StatOptions", "statset"),
    "_functions.std": ("StdResult", "VarResult", "std", "var"),
    "_functions.svd": ("SvdResult", "svd"),
    "_functions.toolbox.classify": ("ClassifyResult", "classify"),
    "_functions.toolbox.fitcknn": ("ClassificationKNN", "PredictResult", "fitcknn", "predict"),
    "_functions.toolbox.images": ("imresize", "rgb2gray"),
    "_functions.toolbox.interp2": ("interp2",),
    "_functions.toolbox.knnsearch": ("KnnsearchResult", "knnsearch"),
    "_functions.toolbox.ksdensity": ("KsdensityResult", "ksdensity"),
    "_functions.toolbox.moving": ("movmean", "smooth"),
    "_functions.toolbox.outliers": (
        *("FilloutliersResult", "IsoutlierResult", "filloutliers", "isoutlier"),
    ),
    "_functions.toolbox.procrustes": ("ProcrustesResult", "ProcrustesTransform", "procrustes"),
    "_functions.zscore": ("ZscoreResult", "zscore"),
    "plot": ("biplot", "pareto"),
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
# Not part of the API. Pickles refer to these names here, so that their modules can move.
_MODULE_BY_PICKLED_NAME = {
    "LabelledArray": "_calling.labelled_array",
    "MissingExtra": "_calling.errors",
    "first_outputs": "_calling.results",
}

if TYPE_CHECKING:  # The same names, for type checkers and editors.
    from matpca import datasets as datasets
    from matpca import files as files
    from matpca import legacy as legacy
    from matpca import plot as plot
    from matpca import testing as testing
    from matpca._calling.errors import MatpcaError as MatpcaError
    from matpca._calling.errors import MatpcaWarning as MatpcaWarning
    from matpca._crosscheck.api import crosscheck as crosscheck
    from matpca._crosscheck.report import Report as Report
    from matpca._functions.barttest import BarttestResult as BarttestResult
    from matpca._functions.barttest import barttest as barttest
    from matpca._functions.canoncorr import CanoncorrResult as CanoncorrResult
    from matpca._functions.canoncorr import CanoncorrStats as CanoncorrStats
    from matpca._functions.canoncorr import canoncorr as canoncorr
    from matpca._functions.corr import CorrResult as CorrResult
    from matpca._functions.corr import corr as corr
    from matpca._functions.cov import CorrcoefResult as CorrcoefResult
    from matpca._functions.cov import corrcoef as corrcoef
    from matpca._functions.cov import cov as cov
    from matpca._functions.denoise import PCA_Filter_Noise as PCA_Filter_Noise
    from matpca._functions.denoise import PCA_Reduce_Dimension as PCA_Reduce_Dimension
    from matpca._functions.denoise import ReduceResult as ReduceResult
    from matpca._functions.denoise import denoise as denoise
    from matpca._functions.detrend import detrend as detrend
    from matpca._functions.eig import EigResult as EigResult
    from matpca._functions.eig import eig as eig
    from matpca._functions.factoran import FactoranResult as FactoranResult
    from matpca._functions.factoran import FactoranStats as FactoranStats
    from matpca._functions.factoran import factoran as factoran
    from matpca._functions.mahal import mahal as mahal
    from matpca._functions.mapminmax import MapminmaxResult as MapminmaxResult
    from matpca._functions.mapminmax import MapminmaxSettings as MapminmaxSettings
    from matpca._functions.mapminmax import mapminmax as mapminmax
    from matpca._functions.monitor import MonitorResult as MonitorResult
    from matpca._functions.normalize import NormalizeResult as NormalizeResult
    from matpca._functions.normalize import normalize as normalize
    from matpca._functions.pca import pca as pca
    from matpca._functions.pca2 import Pca2Result as Pca2Result
    from matpca._functions.pca2 import pca2 as pca2
    from matpca._functions.pca_result import LabelledOutputs as LabelledOutputs
    from matpca._functions.pca_result import PcaResult as PcaResult
    from matpca._functions.pcacov import PcacovResult as PcacovResult
    from matpca._functions.pcacov import pcacov as pcacov
    from matpca._functions.pcares import PcaresResult as PcaresResult
    from matpca._functions.pcares import pcares as pcares
    from matpca._functions.plsregress import PlsregressResult as PlsregressResult
    from matpca._functions.plsregress import PlsregressStats as PlsregressStats
    from matpca._functions.plsregress import plsregress as plsregress
    from matpca._functions.ppca import PpcaFit as PpcaFit
    from matpca._functions.ppca import PpcaResult as PpcaResult
    from matpca._functions.ppca import ppca as ppca
    from matpca._functions.prctile import prctile as prctile
    from matpca._functions.prctile import quantile as quantile
    from matpca._functions.princomp import PrincompResult as PrincompResult
    from matpca._functions.princomp import princomp as princomp
    from matpca._functions.random.functions import mvnrnd as mvnrnd
    from matpca._functions.random.functions import normrnd as normrnd
    from matpca._functions.random.functions import rand as rand
    from matpca._functions.random.functions import randi as randi
    from matpca._functions.random.functions import randn as randn
    from matpca._functions.random.functions import randperm as randperm
    from matpca._functions.random.functions import rng as rng
    from matpca._functions.random.functions import unifrnd as unifrnd
    from matpca._functions.random.generator_pair import RngSettings as RngSettings
    from matpca._functions.random.stream import RandStream as RandStream
    from matpca._functions.rescale import rescale as rescale
    from matpca._functions.rica import ReconstructionICA as ReconstructionICA
    from matpca._functions.rica import RicaFitInfo as RicaFitInfo
    from matpca._functions.rica import RicaParameters as RicaParameters
    from matpca._functions.rica import rica as rica
    from matpca._functions.rica import transform as transform
    from matpca._functions.rotatefactors import RotatefactorsResult as RotatefactorsResult
    from matpca._functions.rotatefactors import rotatefactors as rotatefactors
    from matpca._functions.statset import StatOptions as StatOptions
    from matpca._functions.statset import statset as statset
    from matpca._functions.std import StdResult as StdResult
    from matpca._functions.std import VarResult as VarResult
    from matpca._functions.std import std as std
    from matpca._functions.std import var as var
    from matpca._functions.svd import SvdResult as SvdResult
    from matpca._functions.svd import svd as svd
    from matpca._functions.toolbox.classify import ClassifyResult as ClassifyResult
    from matpca._functions.toolbox.classify import classify as classify
    from matpca._functions.toolbox.fitcknn import ClassificationKNN as ClassificationKNN
    from matpca._functions.toolbox.fitcknn import PredictResult as PredictResult
    from matpca._functions.toolbox.fitcknn import fitcknn as fitcknn
    from matpca._functions.toolbox.fitcknn import predict as predict
    from matpca._functions.toolbox.images import imresize as imresize
    from matpca._functions.toolbox.images import rgb2gray as rgb2gray
    from matpca._functions.toolbox.interp2 import interp2 as interp2
    from matpca._functions.toolbox.knnsearch import KnnsearchResult as KnnsearchResult
    from matpca._functions.toolbox.knnsearch import knnsearch as knnsearch
    from matpca._functions.toolbox.ksdensity import KsdensityResult as KsdensityResult
    from matpca._functions.toolbox.ksdensity import ksdensity as ksdensity
    from matpca._functions.toolbox.moving import movmean as movmean
    from matpca._functions.toolbox.moving import smooth as smooth
    from matpca._functions.toolbox.outliers import FilloutliersResult as FilloutliersResult
    from matpca._functions.toolbox.outliers import IsoutlierResult as IsoutlierResult
    from matpca._functions.toolbox.outliers import filloutliers as filloutliers
    from matpca._functions.toolbox.outliers import isoutlier as isoutlier
    from matpca._functions.toolbox.procrustes import ProcrustesResult as ProcrustesResult
    from matpca._functions.toolbox.procrustes import ProcrustesTransform as ProcrustesTransform
    from matpca._functions.toolbox.procrustes import procrustes as procrustes
    from matpca._functions.zscore import ZscoreResult as ZscoreResult
    from matpca._functions.zscore import zscore as zscore
    from matpca.plot import biplot as biplot
    from matpca.plot import pareto as pareto
else:
    __all__ = sorted([*_MODULE_BY_NAME, "datasets", "plot"])

    def __getattr__(name):
        if name in _MODULES:
            return importlib.import_module(f"matpca.{name}")
        module = _MODULE_BY_NAME.get(name) or _MODULE_BY_PICKLED_NAME.get(name)
        if module is None:
            raise AttributeError(f"module 'matpca' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"matpca.{module}"), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *_MODULE_BY_NAME, *_MODULES})
