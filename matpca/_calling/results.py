"""Methods of every multi-output result: array conversion raises, and the repr is a summary."""

import collections
import dataclasses
import functools
import html
import itertools
from collections.abc import Iterator
from typing import Any, NoReturn, cast

from matpca._calling.errors import MatpcaError
from matpca._calling.public import set_public_module

type Table = list[list[str]]
_MAX_DISPLAY_ROWS, _MAX_DISPLAY_COLUMNS = 10, 5


def _reject_array_conversion(outputs: tuple[Any, ...], *_: Any, **__: Any) -> NoReturn:
    raise MatpcaError(
        "matpca:SeveralOutputs",
        f"this result has {len(outputs)} outputs, so it is not one array; pass nargout=1 for "
        "the first, or unpack it.",
    )


@functools.cache
def _make_partial_type(fields: tuple[str, ...]) -> type[Any]:
    """Create a named tuple type. Dask traverses only named and plain tuples, not subclasses."""
    partial_type = cast(Any, collections.namedtuple("Outputs", fields))
    partial_type.__reduce__ = lambda outputs: (first_outputs, (fields, tuple(outputs)))
    return add_result_methods(partial_type)


@set_public_module
def first_outputs(fields: tuple[str, ...], outputs: tuple[Any, ...]) -> Any:
    """Build a result of the leading outputs. Stored pickles refer to this function by name."""
    return _make_partial_type(fields)(*outputs)


def _append_overflow_row(rows: Table, total_row_count: int) -> Table:
    overflow_row = [[f"… {total_row_count - _MAX_DISPLAY_ROWS:,} more"] + [""] * (len(rows[0]) - 1)]
    return rows + overflow_row * (total_row_count > _MAX_DISPLAY_ROWS)


def make_variance_table(variances: Any, percentages: Any) -> Table:
    """Tabulate the variances of the leading components, and their percentages of the total."""
    leading = zip(
        variances[:_MAX_DISPLAY_ROWS], percentages, itertools.accumulate(percentages), strict=False
    )
    rows = [
        [f"PC{number}", f"{variance:.6g}", f"{percent:.2f}", f"{cumulative_percent:.2f}"]
        for number, (variance, percent, cumulative_percent) in enumerate(leading, 1)
    ]
    return _append_overflow_row([["", "variance", "%", "cumulative %"], *rows], len(variances))


def make_loadings_table(coeff: Any, names: Any) -> Table:
    """Tabulate the first rows and columns of ``coeff``, labelled with the variable names."""
    submatrix = coeff[:_MAX_DISPLAY_ROWS, :_MAX_DISPLAY_COLUMNS]
    rows = [
        [str(name), *(f"{value:.4f}" for value in row)]
        for name, row in zip(names, submatrix, strict=False)
    ]
    header = ["coeff", *(f"PC{number + 1}" for number in range(submatrix.shape[1]))]
    return _append_overflow_row([header, *rows], len(coeff))


def _describe_value(value: Any) -> str:
    if dataclasses.is_dataclass(value):
        return "struct with " + ", ".join(field.name for field in dataclasses.fields(value))
    if hasattr(value, "_fields"):
        return "struct with " + ", ".join(value._fields)
    if not getattr(value, "shape", ()):
        return f"{value:.6g}" if isinstance(value, float) else str(value)
    return f"{value.shape} {getattr(value, 'dtype', type(value).__name__)}"


def _iterate_tables(result: Any) -> Iterator[Table]:
    rows = [[name, _describe_value(value)] for name, value in result._asdict().items()]
    yield [["output", "value"], *rows]
    if hasattr(result, "_iterate_summary_tables"):
        yield from result._iterate_summary_tables()


def _format_as_text(result: Any) -> str:
    lines = [type(result).__name__]
    for index, table in enumerate(_iterate_tables(result)):
        column_widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        align = str.rjust if index else str.ljust
        lines += [""] * bool(index)
        for first, *rest in table if index else table[1:]:
            cells = [
                first.ljust(column_widths[0]),
                *map(align, rest, column_widths[1:], strict=False),
            ]
            lines.append(f"  {'  '.join(cells)}".rstrip())
    return "\n".join(lines)


def _format_html_row(tag: str, cells: list[str]) -> str:
    return "<tr>{}</tr>".format("".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells))


def _format_as_html(result: Any) -> str:
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    parts = [f'<div class="tex2jax_ignore mathjax_ignore"><b>{type(result).__name__}</b>']
    for header, *rows in _iterate_tables(result):
        body = "".join(_format_html_row("td", row) for row in rows)
        parts.append(f"<table>{_format_html_row('th', header)}{body}</table>")
    return "".join(parts) + "</div>"


def add_result_methods[T](result_type: type[T]) -> type[T]:
    """Add the shared result methods to a named tuple class.

    The class may define ``_iterate_summary_tables()`` to yield more tables, each with its header
    row first.
    """
    methods = {
        "__array__": _reject_array_conversion,
        "__repr__": _format_as_text,
        "_repr_html_": _format_as_html,
    }
    for name, method in methods.items():
        setattr(result_type, name, method)
    return result_type


def pack_outputs(result_type: type[Any], nargout: int, *outputs: Any) -> Any:
    """Return the first ``nargout`` outputs: the bare value if 1, otherwise a named tuple."""
    if nargout == 1:
        return outputs[0]
    if nargout == len(result_type._fields):
        return result_type(*outputs)
    return first_outputs(result_type._fields[:nargout], outputs[:nargout])
