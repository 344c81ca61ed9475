"""Verify one array against another. `verify_output` is the only function that passes a value."""

from matpca._verification.error_bounds import ErrorBound, RotationBound, make_default_bound
from matpca._verification.precision import Precision, infer_precision
from matpca._verification.verifier import (
    FAILED,
    UNVERIFIED,
    VERIFIED,
    Verification,
    verify_output,
)

__all__ = [
    "FAILED",
    "UNVERIFIED",
    "VERIFIED",
    "ErrorBound",
    "Precision",
    "RotationBound",
    "Verification",
    "infer_precision",
    "make_default_bound",
    "verify_output",
]
