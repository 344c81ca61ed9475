"""Classify each value of a script: constant, input or computed; and whether it holds indices."""

import numpy as np

from matpca.legacy._comparison.dataflow import Category, Dataflow, Definition, Value, is_within
from matpca.legacy._execution.error_messages import UNKNOWN
from matpca.legacy._tracing import matlab_functions as functions
from matpca.legacy._tracing.leaves import is_text_array
from matpca.legacy._tracing.matlab_expressions import Expression, Form, analyse_expression
from matpca.legacy._tracing.trace import OUTPUT_KINDS, Kind, Site
from matpca.legacy._values import OpaqueValue, is_numeric_array

_INDEX_PRESERVING_FORMS = (Form.COPY, Form.SLICE, Form.REARRANGEMENT, Form.SELECTION)
_COUNTING_FUNCTIONS = functions.MEASURING | {"ceil", "fix", "floor", "max", "min", "mod", "round"}


def classify_values(dataflow: Dataflow) -> None:
    """Set `category`, `expression` and `is_index` of each value."""
    conditional_sites = [
        site for site in dataflow.trace.sites if site.kind is Kind.ASSIGNMENT and site.controls
    ]
    assigned = [value for value in dataflow.values if value.site.kind not in OUTPUT_KINDS]
    latest_values = {(value.site.scope, value.variable): value for value in assigned}
    for value in dataflow.values:
        categories = []
        for definition in value.definitions:
            expression = _analyse_definition(value, definition)
            if definition.site is value.site or len(value.definitions) == 1:
                value.expression = expression
            categories.append(_categorize_value(value, definition, expression, dataflow))
            value.is_index |= _yields_indices(value, definition, expression)
        value.category = max(categories, default=Category.COMPUTED)
        for site in conditional_sites if value.category is Category.CONSTANT else ():
            if _may_overwrite(site, value):
                # A default remains only because a condition is false, so it depends on that.
                keys = [(site.scope, name.partition(".")[0]) for name in site.controls]
                if controls := [latest_values[key] for key in keys if key in latest_values]:
                    value.definitions = [*value.definitions, Definition(site, [], controls)]
                    value.category = Category.COMPUTED


def get_operands(value: Value) -> list[Value]:
    """Return the inputs of `value` that are not subscripts, sizes or conditions."""
    if value.copied_from is not None:
        return [value.copied_from]
    names = {*value.expression.operands, value.variable}
    return [other for other in value.inputs if other.variable in names]


def get_output_position(value: Value, site: Site) -> int:
    """Return the index of `value` among the targets of a multiple assignment."""
    return next((k for k, target in enumerate(site.targets) if is_within(value.name, target)), 0)


def is_read_from_figure(value: Value) -> bool:
    return isinstance(value.data, OpaqueValue) and value.data.matlab_class == UNKNOWN


def is_handle(value: Value) -> bool:
    is_opaque = isinstance(value.data, OpaqueValue)
    return is_opaque and any(
        word in value.data.matlab_class for word in ("handle", "matlab.", "MException")
    )


def _may_overwrite(site: Site, value: Value) -> bool:
    is_in_scope = (site.file, site.scope) == (value.site.file, value.site.scope)
    is_later = is_in_scope and site.line >= value.site.line and value.site.kind is Kind.ASSIGNMENT
    return is_later and any(is_within(value.name, target) for target in site.targets)


def _analyse_definition(value: Value, definition: Definition) -> Expression:
    site = definition.site
    if site.kind is Kind.WORKSPACE and functions.LOADING_VARIABLES.intersection(site.reads):
        return Expression(Form.LOAD)
    if not site.expression:
        return Expression(Form.COPY if value.copied_from else Form.ARITHMETIC)
    # Indexing a function handle calls it.
    handles = {other.variable for other in definition.inputs if is_handle(other)}
    return analyse_expression(site.expression, definition.variables - handles)


def _categorize_value(
    value: Value, definition: Definition, expression: Expression, dataflow: Dataflow
) -> Category:
    site, form, source = definition.site, expression.form, value.copied_from
    categories = {other.category for other in definition.inputs}
    is_output = site.kind in OUTPUT_KINDS or site.kind is Kind.FORMAT
    if is_output and is_read_from_figure(value):
        return Category.COMPUTED  # MATLAB would output a number, which cannot be verified.
    if form is Form.INCIDENTAL or is_handle(value):
        return Category.INCIDENTAL
    if site.kind is Kind.COUNTER:
        is_range = form <= Form.SIZE or all(other.is_index for other in definition.inputs)
        return (
            Category.BOOKKEEPING
            if is_range and form is not Form.COPY
            else max(categories, default=Category.BOOKKEEPING)
        )
    is_conditional = any(map(_is_data, definition.controls))
    if is_conditional and (not is_output or Category.BOOKKEEPING in categories):
        return Category.INPUT if form is Form.LOAD else Category.COMPUTED
    is_passed = source is not None and source.site.scope != site.scope
    if source is not None and (form is Form.COPY or is_passed or site.kind is Kind.CALL):
        return source.category
    if site.kind is Kind.CALL:  # An argument that is an expression.
        return (
            Category.CONSTANT
            if _is_literal_of(value, site, expression)
            else _categorize_arithmetic(value, definition, expression, categories)
        )
    # After the traced iterations, the inputs on record are not the values that were read.
    is_stale = form is Form.COPY or any(
        dataflow.is_assigned_in_loop(site, other.variable) and other.site.loop != site.loop
        for other in definition.inputs
    )
    if is_output and is_stale and categories <= {Category.CONSTANT}:
        return Category.COMPUTED
    has_timing = Category.INCIDENTAL in categories or expression.functions & functions.INCIDENTAL
    is_read = expression.functions & functions.READING
    if has_timing and not is_read and not any(map(_is_data, definition.inputs)):
        return Category.INCIDENTAL
    if form is Form.LOAD:
        return max({Category.INPUT, *categories})
    if form is Form.SIZE and Category.COMPUTED not in categories:
        return Category.BOOKKEEPING
    if form <= Form.TEXT:
        return max(categories, default=Category.CONSTANT)
    if (
        expression.functions <= functions.MEASURING
        and not expression.operands
        and form is Form.ARITHMETIC
    ):
        categories = {
            min(c, Category.BOOKKEEPING) if c is Category.INPUT else c for c in categories
        }
    return _categorize_arithmetic(value, definition, expression, categories)


def _categorize_arithmetic(
    value: Value, definition: Definition, expression: Expression, categories: set[Category]
) -> Category:
    """Treat an integer that is derived from counters and sizes as a counter or a size itself."""
    if not (is_numeric_array(value.data) and value.data.size == 1) or value.is_loop_exit:
        return Category.COMPUTED
    operands = [other for other in definition.inputs if other.variable in expression.operands]
    is_counting = expression.functions <= _COUNTING_FUNCTIONS and not any(map(_is_data, operands))
    # A counter as a fraction of a size, which reports progress.
    is_progress = any(other.origin.site.kind is Kind.COUNTER for other in operands) and (
        definition.site.kind in (Kind.PRINT, Kind.FORMAT)
        and "/" in expression.operators
        and len({other.variable for other in definition.inputs}) > 1
    )
    is_bookkeeping = max(categories, default=0) == Category.BOOKKEEPING and is_counting
    is_integer = bool(np.all(value.data == np.round(value.data * 1.0)))
    return (
        Category.BOOKKEEPING
        if is_bookkeeping and (is_integer or is_progress)
        else Category.COMPUTED
    )


def _is_data(value: Value) -> bool:
    """Test whether `value` is loaded, computed, or an array that is typed into the script."""
    is_array = is_numeric_array(value.data) and value.data.size > 2
    return value.category >= Category.INPUT or (value.category is Category.CONSTANT and is_array)


def _is_literal_of(value: Value, site: Site, expression: Expression) -> bool:
    if is_text_array(value.data):
        return all(text in site.expression for text in value.data.flat)
    return is_numeric_array(value.data) and bool(
        np.isin(np.abs(value.data), expression.numbers).all()
    )


def _yields_indices(value: Value, definition: Definition, expression: Expression) -> bool:
    site, function = definition.site, expression.outermost_function
    if value.copied_from is not None and value.copied_from.is_index:
        return True
    if site.kind is Kind.CALL:
        return False
    if expression.form is Form.SIZE:
        return ":" in site.expression and not function
    position = get_output_position(value, site)
    if position in functions.INDEX_OUTPUTS.get(function, ()):
        return True
    if expression.form not in _INDEX_PRESERVING_FORMS and function not in functions.SET_OPERATIONS:
        return False
    operands = [
        other
        for other in definition.inputs
        if other.variable in expression.operands and np.size(other.data) > 0
    ]
    return bool(operands) and all(other.is_index for other in operands)
