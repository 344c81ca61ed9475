import functools

import pytest
from legacy_support import write_file
from scipy.io import savemat

from matpca import legacy


@pytest.fixture(scope="session")
def record_source(tmp_path_factory):
    """Record the trace of MATLAB source, once per session."""

    @functools.cache
    def record(source, timeout=None):
        directory = tmp_path_factory.mktemp("script")
        script = write_file(directory / "script.m", source)
        legacy.run(script, trace=directory / "trace.mat", timeout=timeout)
        return directory / "trace.mat"

    return record


@pytest.fixture
def compare_source(record_source, tmp_path):
    """Compare MATLAB source with a mapping of variables, or with Python source."""

    def compare(source, port, timeout=None, config=None, **options):
        if isinstance(port, str):
            port = write_file(tmp_path / "port.py", port)
        if config is not None:
            config = write_file(tmp_path / "port.toml", config)
        return legacy.compare(record_source(source, timeout), port, config=config, **options)

    return compare


@pytest.fixture
def compare_saved(tmp_path):
    def compare(variables, port, **options):
        savemat(tmp_path / "old.mat", variables)
        return legacy.compare(tmp_path / "old.mat", port, **options)

    return compare
