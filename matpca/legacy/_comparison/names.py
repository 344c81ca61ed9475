"""Names of variables and their parts. Internally, an item is written ``c[0]`` on both sides."""

import keyword
import re

_MATLAB_SUBSCRIPT = re.compile(r"[({](\d+)[)}]")
_VARIABLE_PART = re.compile(r"\w+(?:\.\w+|[({\[]\d+[)}\]])*")


def normalize_subscripts(name: str) -> str:
    """Convert ``c{2}`` and ``s(2).x`` to ``c[1]`` and ``s[1].x``."""
    name = name.strip()
    if not _VARIABLE_PART.fullmatch(name):
        return name
    return _MATLAB_SUBSCRIPT.sub(lambda match: f"[{int(match[1]) - 1}]", name)


def format_matlab_name(name: str) -> str:
    """Convert ``c[1]`` to ``c{2}``."""
    return re.sub(r"(?<=[\w\]])\[(\d+)\]", lambda match: f"{{{int(match[1]) + 1}}}", name)


def get_root_name(name: str) -> str:
    """Return the ``s`` of ``s.a[2]``."""
    return re.split(r"[.\[]", name)[0]


def get_pairing_key(name: str) -> str:
    """Return what two names must share to be one: ``lambda`` has to be ``lambda_`` in Python."""
    root = get_root_name(name)
    fields = re.sub(r"[ _]", "", name[len(root) :]).lower()
    return (root[:-1] if root.endswith("_") and keyword.iskeyword(root[:-1]) else root) + fields


def get_similarity_key(name: str) -> str:
    """Return what ``errorCount`` and ``report.error_count`` have in common."""
    return re.sub(r"[\W_]", "", name.rpartition(".")[2]).lower()
