"""The exception and warning classes, each with a MATLAB-style identifier."""

import importlib
import os
import warnings
from typing import Any

import numpy as np

from matpca._calling.public import set_public_module

# np.errstate wraps every public function, so NumPy's frames are interleaved with matpca's.
_INTERNAL_PREFIXES = tuple(
    os.path.dirname(path) + os.sep for path in (os.path.dirname(__file__), np.__file__)
)


class _IdentifiedException(Exception):
    def __init__(self, identifier: str, message: str) -> None:
        super().__init__(identifier, message)
        self.identifier = identifier
        self.message = message

    def __str__(self) -> str:
        return f"{self.identifier}: {self.message}"


@set_public_module
class MatpcaError(_IdentifiedException, ValueError):
    """Invalid input. ``identifier`` names the kind of error and prefixes the message."""


@set_public_module
class MatpcaWarning(_IdentifiedException, UserWarning):
    """A result that may be unreliable. ``identifier`` prefixes the message.

    ``warnings.filterwarnings("ignore", message=identifier)`` is equivalent to
    MATLAB's ``warning('off', identifier)``.
    """


@set_public_module
class MissingExtra(MatpcaError, ImportError):
    """An optional dependency is not installed."""


def emit_warning(identifier: str, message: str) -> None:
    """Emit a MatpcaWarning, attributed to the first stack frame outside this package."""
    warnings.warn(MatpcaWarning(identifier, message), skip_file_prefixes=_INTERNAL_PREFIXES)


def import_optional_module(module: str, extra: str) -> Any:
    """Import an optional dependency, or raise MissingExtra with the pip command for ``extra``."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise MissingExtra(
            "matpca:MissingExtra",
            f'this needs {module.partition(".")[0]}; run: pip install "matpca[{extra}]" '
            f'(in a clone of matpca: pip install ".[{extra}]")',
        ) from None


def format_element_name(name: str, row: int, column: int) -> str:
    """Format an element's location with both 0-based and 1-based indices."""
    return f"{name}[{row}, {column}] (row {row + 1}, column {column + 1})"


def format_column_name(name: str, column: int) -> str:
    """Format a column's location with both 0-based and 1-based indices."""
    return f"{name}[:, {column}] (column {column + 1})"
