"""Encoding detection and decoding."""

import codecs
import itertools
import json
import mmap
import re
from collections.abc import Iterator

import numpy as np

from matpca._calling.errors import import_optional_module
from matpca.files._table import make_file_error

Bytes = bytes | mmap.mmap

# chardetng returns WHATWG names, which denote these supersets.
_SUPERSETS = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "Big5": "cp950"}
_SAMPLE_LINE_COUNT = 100
_LINE_END = re.compile(rb"\r\n?|\n")


def iter_line_spans(raw: Bytes, start: int, size: int) -> Iterator[slice]:
    """Yield consecutive slices of about `size` bytes that end at line boundaries."""
    while start < len(raw):
        end = _LINE_END.search(raw, start + size)
        stop = end.end() if end else len(raw)
        yield slice(start, stop)
        start = stop


def detect_encoding(raw: Bytes) -> str:
    """Return the Python codec name for `raw`."""
    bom_encoding = json.detect_encoding(raw[:4])  # chardetng handles neither UTF-16 nor BOMs.
    if bom_encoding != "utf-8":
        return bom_encoding
    # chardetng takes 0.1 s per megabyte, and ASCII lines do not affect its result.
    byte_values = np.frombuffer(raw, np.uint8)
    blocks = (raw[span] for span in iter_line_spans(raw, 0, 2**20) if byte_values[span].max() > 127)
    lines = (line for block in blocks for line in block.splitlines(True) if not line.isascii())
    sample = b"".join(itertools.islice(lines, _SAMPLE_LINE_COUNT))
    name = (
        import_optional_module("chardetng_py", "files").detect(sample, allow_utf8=True)
        if sample
        else "ascii"
    )
    return codecs.lookup(_SUPERSETS.get(name, name)).name


def decode_text(raw: Bytes, encoding: str | None = None) -> str:
    """Decode `raw` with `encoding` or the detected one, and remove a byte-order mark."""
    encoding = encoding or detect_encoding(raw)
    try:
        return str(raw, encoding).removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        raise make_file_error(
            "BadEncoding", f"decoding as {encoding} failed ({error}); pass encoding=."
        ) from None
