"""MATLAB's ``statset``, and the iteration options that it defines."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from matpca._calling.errors import emit_warning
from matpca._calling.options import OptionValidator, collect_unique_options, is_unset, read_pairs
from matpca._calling.public import set_public_module


class IterationOptions(NamedTuple):
    """The stopping criteria and verbosity of an iterative fit."""

    Display: str = "off"
    MaxFunEvals: int | None = None
    MaxIter: int = 1000
    TolFun: float = 1e-6
    TolX: float = 1e-6

    def report_iteration(self, iteration: int, name: str, loss: float) -> None:
        if self.Display == "iter":
            print(f"iteration {iteration:>4}  {name} {loss:.10g}")

    def report_termination(self, function_name: str, iterations: int, converged: bool) -> None:
        if self.Display != "off":
            print(
                f"{function_name} {'converged' if converged else 'stopped'} at iteration "
                f"{iterations}"
            )
        if not converged:
            emit_warning(
                f"matpca:{function_name}:IterationLimit",
                f"no convergence in {iterations} iterations; this is the best fit so far. Raise "
                "the limit, or fit fewer components.",
            )


# MATLAB's other fields, which ported code may set. No fit reads them.
_UNUSED_FIELDS = (
    *("TolBnd", "TolTypeFun", "TolTypeX", "GradObj", "Jacobian", "DerivStep", "FunValCheck"),
    *("Robust", "RobustWgtFun", "WgtFun", "Tune", "UseParallel", "UseSubstreams", "Streams"),
    "OutputFcn",
)
_DEFAULTS = {
    "pca": IterationOptions(),
    "ppca": IterationOptions(),
    "factoran": IterationOptions(MaxFunEvals=400, MaxIter=100, TolFun=1e-8, TolX=1e-8),
}


@set_public_module
class StatOptions(dict[str, Any]):
    """A dict whose fields are attributes too, as in ``opts.MaxIter = 2000``."""

    def __getattr__(self, name: str) -> Any:
        if name not in self and name not in _UNUSED_FIELDS:
            raise AttributeError(name)
        return self.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self.update(_validate_fields(OptionValidator("statset"), [name, value]))


def _flatten_to_pairs(options: Mapping[str, Any]) -> list[Any]:
    return [part for pair in options.items() if not is_unset(pair[1]) for part in pair]


def _validate_fields(validator: OptionValidator, pairs: list[Any]) -> dict[str, Any]:
    names = (*IterationOptions._fields, *_UNUSED_FIELDS)
    fields = collect_unique_options(
        validator.function_name, read_pairs(validator.function_name, pairs, names)
    )
    for name, value in fields.items():
        if is_unset(value):
            fields[name] = None
        elif name == "Display":
            fields[name] = validator.validate_choice(name, value, ("off", "final", "iter"))
        elif name.startswith("Max"):
            fields[name] = validator.validate_integer(name, value, 1)
        elif name not in _UNUSED_FIELDS:
            fields[name] = validator.validate_number(name, value)
    return fields


@set_public_module
def statset(*pairs: Any, **fields: Any) -> StatOptions:
    """Build the ``Options`` of an iterative fit.

    Parameters
    ----------
    *pairs
        Optionally 'pca', 'ppca' or 'factoran' for that function's defaults, or options to
        start from; then ``'Name', value`` pairs.
    **fields
        Display ('off', 'final' or 'iter'), MaxFunEvals, MaxIter, TolFun and TolX. MATLAB's
        other fields, such as UseParallel, are kept and have no effect.

    Returns
    -------
    dict
        With at least those five fields, which are attributes too. None selects the default.

    Examples
    --------
    >>> from matpca import statset
    >>> options = statset("ppca")
    >>> options.MaxIter = 2000
    >>> statset(options, "TolX", 1e-9)
    {'Display': 'off', 'MaxFunEvals': None, 'MaxIter': 2000, 'TolFun': 1e-06, 'TolX': 1e-09}
    """
    validator = OptionValidator("statset")
    options, rest = StatOptions.fromkeys(IterationOptions._fields), list(pairs)
    if rest and isinstance(rest[0], str) and rest[0].lower() in _DEFAULTS:
        options.update(_DEFAULTS[rest.pop(0).lower()]._asdict())
    while rest and isinstance(rest[0], Mapping):
        options.update(_validate_fields(validator, _flatten_to_pairs(rest.pop(0))))
    options.update(
        _validate_fields(validator, [part for pair in fields.items() for part in pair] + rest)
    )
    return StatOptions(options)


def read_iteration_options(validator: OptionValidator, name: str, options: Any) -> IterationOptions:
    """Return the function's default iteration options, updated with ``options``."""
    if is_unset(options):
        return _DEFAULTS[validator.function_name]
    if not isinstance(options, Mapping):
        raise validator.make_value_error(
            name, options, "a mapping, such as statset('MaxIter', 2000)"
        )
    fields = _validate_fields(validator, _flatten_to_pairs(options)).items()
    known_fields = {name: value for name, value in fields if name in IterationOptions._fields}
    return _DEFAULTS[validator.function_name]._replace(**known_fields)
