"""Evaluate and format the expressions in table rows, so that the printed code is the code run.

Only text from this package's tables is evaluated. Data enters as values, never as text.
"""

import ast
import functools
from collections.abc import Mapping
from types import CodeType
from typing import Any

import numpy as np


class Code(str):
    """Python source, which `format_expression` inserts without quotes."""


@functools.cache
def _compile_expression(expression: str) -> CodeType:
    return compile(expression, "<table>", "eval")


def evaluate_expression(expression: str, namespace: Mapping[str, Any]) -> Any:
    return eval(_compile_expression(expression), {"np": np}, namespace)


def get_referenced_names(expression: str) -> tuple[str, ...]:
    return _compile_expression(expression).co_names


def _make_node(value: Any) -> ast.expr:
    if isinstance(value, slice):
        parts = (value.start, value.stop, value.step)
        return ast.Slice(*(None if part is None else ast.Constant(int(part)) for part in parts))
    if isinstance(value, np.ndarray):
        value = Code(f"np.array({value.tolist()})")
    elif isinstance(value, np.generic):
        value = value.item()
    return ast.parse(value if isinstance(value, Code) else repr(value), mode="eval").body


def format_expression(expression: str, namespace: Mapping[str, Any]) -> Code:
    """Replace the names in `expression` with their values, in parentheses where needed."""

    class NameSubstitution(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return _make_node(namespace[node.id]) if node.id in namespace else node

    tree = NameSubstitution().visit(ast.parse(expression, mode="eval"))
    return Code(ast.unparse(tree).replace("'", '"'))
