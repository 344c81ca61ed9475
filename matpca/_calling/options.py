"""Name-value pairs, ``nargout`` and option validation, shared by every function."""

import collections
import functools
import inspect
import itertools
import numbers
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np

from matpca._calling.errors import MatpcaError

# For each positional parameter, the strings that select it.
type Flags = Mapping[str, Sequence[str]]

NAN_FLAGS = ("includenan", "omitnan", "includemissing", "omitmissing")
_MAX_INTEGER = 10**18


class _Signature:
    """The parameters of one function, and the binding of MATLAB-style arguments to them."""

    def __init__(self, function: Callable[..., Any], flags: Flags | None) -> None:
        names_by_kind = collections.defaultdict(list)
        parameters = inspect.signature(function).parameters
        for parameter in parameters.values():
            names_by_kind[parameter.kind].append(parameter.name)
        self.validator, self.flags = OptionValidator(function.__name__), flags
        self.positional = names_by_kind[inspect.Parameter.POSITIONAL_OR_KEYWORD]
        self.required = [
            name for name in self.positional if parameters[name].default is inspect.Parameter.empty
        ]
        self.options = names_by_kind[inspect.Parameter.KEYWORD_ONLY]
        self.takes_pairs = inspect.Parameter.VAR_POSITIONAL in names_by_kind
        self.name_by_lowercase = {name.lower(): name for name in self.positional + self.options}
        # A positional parameter that may be omitted may also be named in a pair.
        optional = self.positional[max(len(self.required), 1) :]
        self.pair_names = self.options if flags is None else optional + self.options

    def bind_arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Return every argument under its parameter's name."""
        function_name = self.validator.function_name
        arguments = list(self._name_positional_arguments(args))
        for name, value in kwargs.items():
            if name.lower() not in self.name_by_lowercase:
                names = self.options or self.positional
                raise _make_unknown_option_error(function_name, name, names)
            arguments.append((self.name_by_lowercase[name.lower()], value))
        bound = collect_unique_options(function_name, arguments)
        # A flag may skip a required parameter, as in movmean(A, 'omitnan').
        if self.flags and (missing := [name for name in self.required if name not in bound]):
            raise self.validator.make_error("MissingValue", f"{missing[0]} is required; pass it.")
        return bound

    def _name_positional_arguments(self, args: Sequence[Any]) -> Iterator[tuple[str, Any]]:
        function_name, next_index = self.validator.function_name, 0
        for index, value in enumerate(args):
            if self.flags is not None and index > 0 and isinstance(value, str):
                name = self._find_flag_parameter(value, next_index, self.flags)
            elif next_index < len(self.positional):
                name = self.positional[next_index]
            elif self.takes_pairs:
                name = None
            else:
                raise self.validator.make_error(
                    "TooManyArguments",
                    f"argument {index + 1} has no parameter; {function_name} takes "
                    f"{', '.join(self.positional)}, in that order.",
                )
            if name is None:
                yield from read_pairs(function_name, args[index:], self.pair_names)
                return
            yield name, value
            next_index = self.positional.index(name) + 1

    def _find_flag_parameter(self, text: str, start: int, flags: Flags) -> str | None:
        """Return the parameter that accepts the flag ``text``, or None if it starts the pairs."""
        # Searching the earlier parameters last lets flags come in any order.
        for name in self.positional[start:] + self.positional[:start]:
            if _match_names(text, flags.get(name, ())):
                return name
        if flags and not _match_names(text, self.pair_names):
            known_flags = dict.fromkeys(itertools.chain(*flags.values()))
            names = [*map(repr, known_flags), *self.options]
            raise _make_unknown_option_error(self.validator.function_name, text, names)
        return None


@overload
def bind_matlab_arguments[**P, R](function: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def bind_matlab_arguments[**P, R](
    *, flags: Flags
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def bind_matlab_arguments(function: Any = None, /, *, flags: Flags | None = None) -> Any:
    """Decorate ``function`` with MATLAB's calling convention.

    Arguments that would go to ``*pairs`` become keywords, and keywords are case-insensitive.
    NumPy's floating-point warnings are disabled, because the functions check their own results.

    With ``flags``, even an empty one, optional positional arguments may be omitted, as in
    ``std(A, 'omitnan')``. A string after the first argument then goes to the next parameter that
    lists it in ``flags``, and any other string starts the name-value pairs.
    """
    if function is None:
        return functools.partial(bind_matlab_arguments, flags=flags)
    signature, call = _Signature(function, flags), np.errstate(all="ignore")(function)
    # For each number of positional arguments, the keywords that need no binding.
    exact_keywords = [
        {*signature.positional[argument_count:], *signature.options}
        for argument_count in range(len(signature.positional) + 1)
    ]

    @functools.wraps(function)
    def call_with_bound_arguments(*args: Any, **kwargs: Any) -> Any:
        try:
            if (
                len(args) < len(exact_keywords)
                and (not kwargs or kwargs.keys() <= exact_keywords[len(args)])
                and (flags is None or len(args) < 2 or not _contains_string(args[1:]))
            ):
                return call(*args, **kwargs)
            return call(**signature.bind_arguments(args, kwargs))
        except MemoryError as error:
            raise MatpcaError(
                "matpca:TooLarge",
                f"{function.__name__} ran out of memory; request a smaller result. {error}",
            ) from error

    return call_with_bound_arguments


def _contains_string(values: Iterable[Any]) -> bool:
    return any(isinstance(value, str) for value in values)


def read_pairs(
    function_name: str, pairs: Sequence[Any], names: Sequence[str]
) -> list[tuple[str, Any]]:
    """Resolve ``'name', value, …`` against ``names``, ignoring case and allowing prefixes."""
    resolved_pairs = []
    for index in range(0, len(pairs), 2):
        name = pairs[index]
        matches = _match_names(name, names)
        if not matches:
            raise _make_unknown_option_error(function_name, name, names)
        if len(matches) > 1:
            raise MatpcaError(
                f"matpca:{function_name}:AmbiguousOption",
                f"{name!r} could mean {' or '.join(matches)}; use the full name.",
            )
        if index + 1 == len(pairs):
            raise MatpcaError(
                f"matpca:{function_name}:MissingValue",
                f"{name!r} has no value; pass 'Name', value pairs.",
            )
        resolved_pairs.append((matches[0], pairs[index + 1]))
    return resolved_pairs


def collect_unique_options(
    function_name: str, options: Iterable[tuple[str, Any]]
) -> dict[str, Any]:
    """Collect ``options`` in a dict. Raise MatpcaError if a name is repeated."""
    collected = {}
    for name, value in options:
        if name in collected:
            raise MatpcaError(
                f"matpca:{function_name}:RepeatedOption", f"{name} is given twice; give it once."
            )
        collected[name] = value
    return collected


def _match_names(text: object, names: Sequence[str]) -> list[str]:
    if not isinstance(text, str) or not text:
        return []
    lowered = text.lower()
    exact = [name for name in names if name.lower() == lowered]
    return exact or [name for name in names if name.lower().startswith(lowered)]


def _make_unknown_option_error(
    function_name: str, name: object, names: Sequence[str]
) -> MatpcaError:
    remedy = f"use {', '.join(names)}"
    if isinstance(name, numbers.Real) and "NumComponents" in names:
        remedy = f"to set the number of components, write NumComponents={_format_value(name)}"
    return MatpcaError(
        f"matpca:{function_name}:UnknownOption",
        f"{_format_value(name)} is not an option of {function_name}; {remedy}.",
    )


def _format_value(value: object) -> str:
    return reprlib.repr(value.item() if isinstance(value, np.generic) else value)


def _unwrap_scalar(value: Any) -> Any:
    """Unwrap a NumPy scalar, or a 1×1 array as loaded from a .mat file."""
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        return value.item()
    return value


def is_unset(value: Any) -> bool:
    """Test whether ``value`` is None or MATLAB's ``[]``, both of which select the default."""
    if isinstance(value, np.ndarray):
        return value.size == 0
    return value is None or (isinstance(value, list | tuple) and not value)


class OptionValidator:
    """Validates the options of one function, whose name is part of each error identifier."""

    def __init__(self, function_name: str) -> None:
        self.function_name = function_name

    def make_error(self, kind: str, message: str) -> MatpcaError:
        return MatpcaError(f"matpca:{self.function_name}:{kind}", message)

    def make_value_error(
        self, name: str, value: object, remedy: str, reason: str = ""
    ) -> MatpcaError:
        reason_clause = f", but {reason}" if reason else ""
        return self.make_error(
            f"Bad{name[0].upper()}{name[1:]}",
            f"{name} is {_format_value(value)}{reason_clause}; use {remedy}.",
        )

    def validate_choice(self, name: str, value: object, choices: Sequence[str]) -> str:
        if isinstance(value, str) and value in choices:
            return value
        matches = _match_names(value, choices)
        if len(matches) != 1:
            raise self.make_value_error(name, value, " or ".join(map(repr, choices)))
        return matches[0]

    def validate_flag(self, name: str, value: object) -> bool:
        if isinstance(value, bool):
            return value
        if len(matches := _match_names(value, ("on", "off"))) == 1:
            return matches[0] == "on"
        return self.validate_binary_flag(name, value, "True or False, 1 or 0, 'on' or 'off'")

    def validate_binary_flag(self, name: str, value: object, remedy: str = "0 or 1") -> bool:
        """Validate a flag that is given as the number 0 or 1."""
        number = _unwrap_scalar(value)
        if not (isinstance(number, numbers.Real) and number in (0, 1)):
            raise self.make_value_error(name, value, remedy)
        return bool(number)

    def validate_integer(
        self, name: str, value: object, low: int, high: int = _MAX_INTEGER, reason: str = ""
    ) -> int:
        if type(value) is int and low <= value <= high:
            return value
        number = _unwrap_scalar(value)
        remedy = f"{low} to {high}" if high < _MAX_INTEGER else f"{low} or more, up to 1e18"
        is_integer = isinstance(number, int) or (isinstance(number, float) and number.is_integer())
        if not is_integer or isinstance(number, bool):
            raise self.make_value_error(name, value, f"an integer, {remedy}")
        if not low <= number <= high:
            raise self.make_value_error(name, value, remedy, reason if number > high else "")
        return int(number)

    def validate_number(
        self,
        name: str,
        value: object,
        remedy: str = "a number, 0 or more",
        is_allowed: Callable[[float], bool] = lambda number: number >= 0,
    ) -> float:
        number = _unwrap_scalar(value)
        is_real = isinstance(number, int | float) and not isinstance(number, bool)
        if not (is_real and abs(number) < 1e308 and is_allowed(number)):
            raise self.make_value_error(name, value, remedy)
        return float(number)

    def validate_positive(self, name: str, value: object) -> float:
        return self.validate_number(name, value, "a positive number", lambda number: number > 0)

    def validate_percent(self, name: str, value: object, allow_below_one: bool = False) -> float:
        """Validate a percentage. A value in (0, 1) may be a fraction, so it is opt-in."""
        number = self.validate_number(
            name, value, "a percentage from 0 to 100", lambda v: 0 <= v <= 100
        )
        if 0 < number < 1 and not allow_below_one:
            reason = "a value between 0 and 1 could be a fraction or a percentage"
            raise self.make_value_error(
                name, value, f"a percentage, such as {100 * number:g}", reason
            )
        return number

    def validate_nanflag(self, value: object) -> bool:
        """Validate MATLAB's ``nanflag``, and return whether NaN is omitted."""
        if is_unset(value):
            return False
        return self.validate_choice("nanflag", value, NAN_FLAGS).startswith("omit")

    def validate_nargout(self, value: object, output_count: int) -> int:
        if type(value) is int and 0 < value <= output_count:
            return value
        return self.validate_integer("nargout", value, 1, output_count)

    def make_generator(self, seed: Any) -> np.random.Generator:
        """Create a generator from a seed or a Generator. None selects the fixed seed 0."""
        try:
            return np.random.default_rng(0 if seed is None else seed)
        except TypeError, ValueError:
            raise self.make_value_error(
                "Seed", seed, "an integer, 0 or more, or a Generator"
            ) from None
