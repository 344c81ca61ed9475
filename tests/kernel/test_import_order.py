"""Outputs are bitwise independent of the modules that the caller has imported."""

import json
import os
import subprocess
import sys

import pytest

# SciPy's wheels bundle a second BLAS, with its own kernels and its own thread count.
PROGRAM = """
import hashlib, json, sys
import numpy as np
from threadpoolctl import threadpool_limits

if sys.argv[2] == "limited":
    threadpool_limits(3)  # Applies only to NumPy's BLAS, the one that is loaded.
if sys.argv[1] == "imported":
    import scipy.linalg, scipy.sparse.linalg
import matpca

def hash_outputs(outputs):
    return hashlib.sha256(b"".join(np.asarray(o).tobytes() for o in outputs)).hexdigest()

rng, hashes = np.random.default_rng(0), {}
for shape in [(13, 4), (150, 7), (200, 30), (9, 40), (900, 31), (90_000, 8), (12, 50_000)]:
    X = rng.standard_normal(shape) * np.geomspace(1, 1e-3, shape[1])
    hashes[f"pca {shape}"] = hash_outputs(matpca.pca(X))
    hashes[f"weighted {shape}"] = hash_outputs(matpca.pca(X, VariableWeights="variance"))
X = rng.standard_normal((80, 2)) @ rng.standard_normal((2, 9)) + rng.standard_normal((80, 9))
hashes["pcacov"] = hash_outputs(matpca.pcacov(matpca.cov(X)))
X[0, 0] = np.nan
hashes["als"] = hash_outputs(matpca.pca(X, Algorithm="als", NumComponents=2))
assert ("scipy.linalg" in sys.modules) == (sys.argv[1] == "imported")

from scipy.sparse import coo_array

order = 25_001  # Long enough for BLAS to thread ARPACK's products, and odd to split them unevenly.
indices = rng.integers(0, order, (2, 5 * order))
X = coo_array((rng.standard_normal(5 * order) / (1 + indices[1]), tuple(indices)), (order, order))
hashes["sparse"] = hash_outputs(matpca.pca(X, NumComponents=3, nargout=2))
print(json.dumps(hashes))
"""


def compute_output_hashes(import_state, thread_state):
    process = subprocess.run(
        [sys.executable, "-c", PROGRAM, import_state, thread_state],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.mark.parametrize("thread_state", ["default", "limited"])
def test_outputs_do_not_depend_on_scipy_import(thread_state):
    expected = compute_output_hashes("not imported", thread_state)
    assert compute_output_hashes("imported", thread_state) == expected
