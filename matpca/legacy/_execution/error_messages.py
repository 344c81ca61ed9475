"""Rewrite Octave's errors so that they name their cause."""

import re
from collections.abc import Iterable

from matpca.legacy._values import OpaqueValue

# The class of a value that is read from a figure.
UNKNOWN = "matpca_unknown"
UNSUPPORTED = "matpca:legacy:Unsupported"
_REMEDY = "To run the script in MATLAB instead, use `matpca instrument`."
_FILE_ERROR = re.compile(
    r"(unable to|cannot|could not|couldn't|failed to) (open|find)|No such file|stream number = -1",
    re.IGNORECASE,
)
_TYPE_ERROR = re.compile(r"\bclass\b|invalid type")
_REJECTED_CALL = re.compile(r"[Ii]nvalid call to (\w+)")


def find_undefined_name(message: str) -> str | None:
    match = re.match(r"'(\w+)' undefined", message)
    return match[1] if match else None


def describe_error(
    message: str, identifier: str, missing_file: str | None, operands: Iterable[object]
) -> tuple[str, str]:
    """Return the message and identifier to report.

    `missing_file` is the last file that was not found, and `operands` are the statement's.
    """
    if missing_file is not None and _FILE_ERROR.search(message):
        message = f"there is no file '{missing_file}', and the path cannot be repaired."
        return message, "matpca:legacy:NoSuchFile"
    if identifier == "Octave:invalid-fun-call" and (call := _REJECTED_CALL.match(message)):
        message, identifier = f"Octave's {call[1]} does not accept these arguments.", UNSUPPORTED
    has_unknown = any(isinstance(x, OpaqueValue) and x.matlab_class == UNKNOWN for x in operands)
    if UNKNOWN in message or (has_unknown and _TYPE_ERROR.search(message)):
        message = "no figure is drawn, so a value that this statement reads from one is unknown."
        identifier = UNSUPPORTED
    if identifier == UNSUPPORTED and "matpca instrument" not in message:
        message = f"{message.removesuffix('.')}. {_REMEDY}"
    return message, identifier
