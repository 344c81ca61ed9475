"""Check outputs that have no input against one another. See docs/consistency.md."""

from matpca._crosscheck.consistency.check import check_consistency
from matpca._crosscheck.consistency.roles import detect_analyses

__all__ = ["check_consistency", "detect_analyses"]
