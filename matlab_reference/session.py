"""An Octave session with the statistics package and this directory's .m files."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from matpca import MatpcaError
from matpca.legacy._execution.installation import find_octave, get_octave_environment

REFERENCE_DIRECTORY = Path(__file__).parent


def is_octave_installed() -> bool:
    try:
        find_octave()
    except MatpcaError:
        return False
    return True


@contextlib.contextmanager
def open_octave_session(timeout: float = 60) -> Iterator[Any]:
    executable = find_octave()
    # oct2py reads these on import.
    os.environ.update(get_octave_environment(executable), OCTAVE_EXECUTABLE=str(executable))
    from oct2py import Oct2Py

    with Oct2Py(backend="disable", load_octaverc=False, timeout=timeout) as octave:
        octave.eval("warning('off', 'all'); crash_dumps_octave_core(false); pkg load statistics")
        octave.addpath(str(REFERENCE_DIRECTORY))
        yield octave
