"""Plots of results. Needs ``matpca[plot]``.

Every function takes ``ax``, returns its artists, and neither shows nor styles the figure. Without
``ax`` it uses the current axes if they are empty, and a new figure otherwise.
"""

from matpca.plot._biplot import biplot
from matpca.plot._monitor import monitor
from matpca.plot._pareto import ParetoResult, pareto
from matpca.plot._results import errors, reconstruction, scores, scree

__all__ = [
    "ParetoResult",
    "biplot",
    "errors",
    "monitor",
    "pareto",
    "reconstruction",
    "scores",
    "scree",
]
