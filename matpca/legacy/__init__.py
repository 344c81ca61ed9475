"""Run old MATLAB code in GNU Octave, and compare it with its port. Needs ``matpca[legacy]``."""

from matpca.legacy._api import call, run
from matpca.legacy._comparison.api import compare
from matpca.legacy._comparison.assertions import assert_port_matches, assert_script_matches
from matpca.legacy._comparison.report import Comparison
from matpca.legacy._execution.workspace import Workspace
from matpca.legacy._tracing.instrumented_copy import instrument
from matpca.legacy._tracing.traced_values import TracedValues, load_trace

__all__ = [
    "Comparison",
    "TracedValues",
    "Workspace",
    "assert_port_matches",
    "assert_script_matches",
    "call",
    "compare",
    "instrument",
    "load_trace",
    "run",
]
