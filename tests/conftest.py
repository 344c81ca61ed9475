import os
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from matlab_reference.session import is_octave_installed, open_octave_session
from matpca import datasets

os.environ["MPLBACKEND"] = "Agg"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("MATPCA_EXAMPLES", "100")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture
def hald():
    return datasets.hald()


@pytest.fixture(scope="session")
def octave():
    if not is_octave_installed():
        reason = "GNU Octave is not installed (Debian: octave and octave-statistics)"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with open_octave_session() as session:
        yield session


def pytest_collection_modifyitems(items):
    for item in items:
        if "octave" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.octave)


@pytest.fixture
def close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
