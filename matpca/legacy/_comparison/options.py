"""The user's declarations about a port, from arguments and from a TOML file."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matpca._calling.errors import MatpcaError
from matpca._calling.options import OptionValidator
from matpca._verification.precision import Precision
from matpca.legacy._comparison.dataflow import is_within
from matpca.legacy._comparison.names import normalize_subscripts
from matpca.legacy._errors import make_legacy_error

CONVENTIONS = ("signs", "order", "transposed-output", "axis-order")
ANY_NAME = "*"
_TABLES = ("pairs", "index_base", "axis_order", "conventions", "tolerances", "ignore")
_validator = OptionValidator("compare")


@dataclass
class Declarations:
    """Each mapping is keyed by a name in the script, and applies to its fields and items too."""

    pairs: dict[str, str] = field(default_factory=dict)
    index_base: dict[str, int] = field(default_factory=dict)
    axis_order: dict[str, tuple[int, ...]] = field(default_factory=dict)
    conventions: dict[str, frozenset[str]] = field(default_factory=dict)
    tolerances: dict[str, Precision] = field(default_factory=dict)
    ignore: dict[str, str] = field(default_factory=dict)  # The reason for each.
    only: list[str] = field(default_factory=list)

    def list_names(self) -> list[str]:
        names = [name for table in _TABLES for name in getattr(self, table)]
        return [name for name in (*names, *self.only) if name != ANY_NAME]


def get_declared[T](table: Mapping[str, T], names: Iterable[str]) -> T | None:
    """Return the most specific entry of `table` that covers one of `names`."""
    keys = [key for name in names for key in table if is_within(name, key)]
    return table.get(max(keys, key=len, default=ANY_NAME))


def make_declarations(
    config: Path | None = None,
    *,
    pair: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    only: Iterable[str] = (),
    allow: Iterable[str] = (),
    atol: float | None = None,
    rtol: float | None = None,
) -> Declarations:
    """Combine the file `config` with the arguments, which take precedence."""
    declarations = Declarations() if config is None else _read_config(config)
    declarations.pairs |= {normalize_subscripts(old): new for old, new in (pair or {}).items()}
    declarations.ignore = dict.fromkeys(_list_names(ignore), "") | declarations.ignore
    declarations.only = _list_names(only)
    if conventions := _validate_conventions("allow", allow):
        declarations.conventions[ANY_NAME] = conventions
    if atol is not None or rtol is not None:
        declarations.tolerances[ANY_NAME] = _validate_tolerance({"atol": atol, "rtol": rtol})
    return declarations


def _list_names(names: Iterable[str]) -> list[str]:
    return list(map(normalize_subscripts, [names] if isinstance(names, str) else names))


def _validate_conventions(option: str, names: Any) -> frozenset[str]:
    names = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return frozenset(_validator.validate_choice(option, name, CONVENTIONS) for name in names)


def _validate_tolerance(table: Any) -> Precision:
    if not isinstance(table, dict) or not table or table.keys() - {"atol", "rtol"}:
        raise _validator.make_value_error("tolerance", table, "a table such as {rtol = 1e-6}")
    values = {key: _validator.validate_number(key, x) for key, x in table.items() if x is not None}
    return Precision(atol=values.get("atol"), rtol=values.get("rtol"))


def _validate_text(option: str, value: Any, remedy: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise _validator.make_value_error(option, value, remedy)
    return value


def _validate_axis_order(value: Any) -> tuple[int, ...]:
    is_list = isinstance(value, list) and all(type(axis) is int for axis in value)
    if not is_list or sorted(value) != list(range(len(value))):
        raise _validator.make_value_error("axis_order", value, "a permutation such as [2, 0, 1]")
    return tuple(value)


def _flatten_keys(table: Mapping[str, Any], leaf_keys: Iterable[str] = ()) -> dict[str, Any]:
    """Join the nested tables that TOML makes of an unquoted key such as ``model.coeff``."""
    entries: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict) and value and value.keys().isdisjoint(leaf_keys):
            entries |= {f"{key}.{name}": x for name, x in _flatten_keys(value, leaf_keys).items()}
        else:
            entries[key] = value
    return {normalize_subscripts(name): value for name, value in entries.items()}


def _read_config(path: Path) -> Declarations:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise make_legacy_error("BadConfig", f"cannot read {path} as TOML: {error}.") from None
    for name, table in document.items():
        if name not in _TABLES or not isinstance(table, dict):
            tables = ", ".join(f"[{table_name}]" for table_name in _TABLES)
            raise make_legacy_error("BadConfig", f"{path} has {name!r}; use the tables {tables}.")
    validator_by_table: dict[str, Any] = {
        "pairs": lambda x: _validate_text("pair", x, "the port's name as a string"),
        "index_base": lambda x: _validator.validate_integer("index_base", x, 0, 1),
        "axis_order": _validate_axis_order,
        "conventions": lambda x: _validate_conventions("convention", x),
        "tolerances": _validate_tolerance,
        "ignore": lambda x: _validate_text("reason", x, "a string that says why it is ignored"),
    }
    declarations = Declarations()
    for table_name, table in document.items():
        leaf_keys = ("atol", "rtol") * (table_name == "tolerances")
        for name, value in _flatten_keys(table, leaf_keys).items():
            try:
                getattr(declarations, table_name)[name] = validator_by_table[table_name](value)
            except MatpcaError as error:
                message = f"{path}, [{table_name}] {name}: {error.message}"
                raise make_legacy_error("BadConfig", message) from None
    return declarations
