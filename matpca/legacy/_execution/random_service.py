"""The random stream of a run, and whether its position is still MATLAB's.

Python owns the stream. Each reply gives Octave a lookahead of the next values, from which it takes
small draws without a round trip. Each request reports how far Octave advanced in it.
"""

import copy
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from matpca._calling.errors import MatpcaError
from matpca._functions.random.evidence import NOT_ESTABLISHED, NOT_ESTABLISHED_SUFFIX
from matpca._functions.random.generator_pair import MAX_SEED, Distribution, is_twister
from matpca._functions.random.stream import RandStream, get_generator_pair, get_legacy_keyword
from matpca._functions.registry import to_matlab_value
from matpca.legacy._execution.program import Routine, Statement
from matpca.legacy._values import is_numeric_array, make_cell_row

_DISTRIBUTIONS: tuple[Distribution, ...] = ("rand", "randn")
_NORMAL_FUNCTIONS = ("randn", "normrnd", "mvnrnd")
# For the functions with size arguments, the index of the first.
_SIZE_INDEX_BY_FUNCTION = {"rand": 0, "randn": 0, "randi": 1, "normrnd": 2, "unifrnd": 2}
# These draw in MATLAB, even where Octave lacks them or its version does not draw.
_UNKNOWN_DRAW_FUNCTIONS = frozenset({
    "RandStream", "TreeBagger", "awgn", "bootci", "bootstrp", "crossval", "crossvalind",
    "cvpartition", "datasample", "dividerand", "fitgmdist", "imnoise", "kmeans", "kmedoids",
    "lhsdesign", "nnmf", "randsample", "sparsefilt", "tsne", "wgn",
})  # fmt: skip
# For matpca's fits that draw in MATLAB, the arguments that cause it; none if they always may.
_RANDOM_OPTION_BY_FIT = {"pca": "als", "plsregress": "cv", "factoran": "", "ppca": "", "rica": ""}
_OTHER_GENERATORS = {
    "simdtwister", "combrecursive", "multfibonacci", "philox", "threefry", "v4", "v5uniform",
    "v5normal",
}  # fmt: skip
_PARFOR = re.compile(r"(?:^|[;,])\s*parfor\b", re.MULTILINE)
_LOSSES_FIELD = "PositionLosses"
_MIN_LOOKAHEAD, _MAX_LOOKAHEAD = 1024, 65536


@dataclass(frozen=True)
class PositionLoss:
    """The statement after which the position of the stream in MATLAB is unknown."""

    line: int
    source: str
    reason: str


@dataclass(frozen=True)
class UnknownDraws:
    """The draws of a statement at an unknown position, and the library `functions` among them."""

    loss: PositionLoss
    functions: Sequence[str]

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> UnknownDraws:
        return cls(PositionLoss(**fields["loss"]), fields["functions"])


class RandomService:
    """Handles the script's calls of the random functions."""

    def __init__(self, add_note: Callable[[str], None]) -> None:
        self._add_note = add_note
        self._stream = RandStream()
        self._generator_name = "twister"
        self._loss_by_distribution: dict[Distribution, PositionLoss] = {}
        # The current statement, and what happened in it.
        self._line, self._source = 1, ""
        self._function_name = ""
        self._foreign_functions: set[str] = set()
        self._statement_loss: PositionLoss | None = None
        self._has_drawn = self._has_parfor = False
        self._undetected_functions: set[str] = set()

    def start_statement(
        self, statement: Statement, function_names: set[str], routines: Sequence[Routine]
    ) -> None:
        """Prepare for `statement`, which may call `function_names` and the user's `routines`."""
        self._line, self._source = statement.line, statement.source
        self._statement_loss, self._has_drawn, self._foreign_functions = None, False, set()
        self._undetected_functions = function_names & _UNKNOWN_DRAW_FUNCTIONS
        sources = [statement.source, *(routine.translated for routine in routines)]
        self._has_parfor = any(map(_PARFOR.search, sources))

    def finish_statement(self) -> UnknownDraws | None:
        """Return the statement's draws at an unknown position, if there were any."""
        for name in sorted(self._undetected_functions):
            self._record_foreign_draw(name)
        if self._has_drawn and self._has_parfor:
            self._function_name = "parfor"
            self._lose_position("the streams of parfor workers are not established")
            self._record_draw("rand")
        loss = self._statement_loss
        return UnknownDraws(loss, sorted(self._foreign_functions)) if loss else None

    def record_fit(self, name: str, arguments: Sequence[Any]) -> None:
        """Record a dispatched call, for which MATLAB may draw a random start or random folds."""
        self._function_name, option = name, _RANDOM_OPTION_BY_FIT.get(name)
        texts = {argument.lower() for argument in arguments if isinstance(argument, str)}
        if option == "" or any(option and text and option.startswith(text) for text in texts):
            self._lose_position(f"the number of draws in MATLAB's {name} is not established")

    def handle_request(self, offsets: Any, name: str, inputs: Any) -> list[Any]:
        """Advance the stream by `offsets`, and call `name`. Return its outputs and a lookahead."""
        counts, arguments = [int(offset) for offset in offsets.flat], list(inputs.flat)
        self._advance_stream(*counts)
        self._function_name = name
        outputs: list[Any] = []
        if name == "library":
            self._undetected_functions.discard(arguments[0])
            self._record_foreign_draw(arguments[0])
            # The seed of Octave's generators, so that its draws repeat after rng(seed) too.
            with warnings.catch_warnings(action="ignore"):
                outputs = [float(self._stream.randi(2**31))]
        elif name == "rng":
            outputs = [self._call_rng(arguments)]
        elif name != "synchronize":
            outputs = self._call_function(name, arguments)
        size = min(max(4 * sum(counts), _MIN_LOOKAHEAD), _MAX_LOOKAHEAD)
        return [make_cell_row(outputs), *self._compute_lookahead(size)]

    # The lookahead

    def _advance_stream(self, uniform_offset: int, normal_offset: int) -> None:
        """Consume what Octave took. On a shared generator, all of it is in `uniform_offset`."""
        for distribution, count in zip(
            _DISTRIBUTIONS, (uniform_offset, normal_offset), strict=True
        ):
            if count:
                self._function_name = distribution
                with self._capture_warnings(distribution):
                    get_generator_pair(self._stream).draw_values(distribution, count)
                self._record_draw(distribution)

    def _compute_lookahead(self, size: int) -> list[Any]:
        """Return uniform values, normal values, the offset after each of those, and its index."""
        pair = get_generator_pair(self._stream)
        uniforms = copy.deepcopy(pair.generators["rand"]).draw_uniform(size)
        normal_generator = copy.deepcopy(pair.generators["randn"])
        if pair.is_legacy:
            with warnings.catch_warnings(action="ignore"):  # The script may never draw these.
                normals, end_offsets = normal_generator.draw_normal(size), np.arange(1, size + 1)
        else:
            normals, end_offsets = normal_generator.draw_lookahead(size)
        return [uniforms, normals, end_offsets.astype(float), 2.0 if pair.is_legacy else 1.0]

    # Calls

    def _call_function(self, name: str, arguments: list[Any]) -> list[Any]:
        distribution: Distribution = "randn" if name in _NORMAL_FUNCTIONS else "rand"
        if name == distribution and (keyword := get_legacy_keyword(distribution, arguments)):
            return self._call_legacy_form(distribution, keyword, arguments[1:])
        size_index = _SIZE_INDEX_BY_FUNCTION.get(name, len(arguments))
        if len(arguments) < (size_index if name in _SIZE_INDEX_BY_FUNCTION else 1):
            raise MatpcaError("MATLAB:minrhs", f"{name} needs {size_index or 1} inputs or more.")
        # MATLAB takes a negative size as 0.
        arguments[size_index:] = [
            np.maximum(size, 0) if is_numeric_array(size) and size.dtype.kind in "bif" else size
            for size in arguments[size_index:]
        ]
        with self._capture_warnings(distribution):
            values = getattr(self._stream, name)(*arguments)
        self._record_draw(distribution)
        if name == "randperm" and len(arguments) == 2 and len(values) == arguments[0].item() > 0:
            reason = "the number of draws in randperm(n, n) is not established"
            self._lose_position(reason, distribution)
        return [np.atleast_2d(values.astype(float) if values.dtype == np.int64 else values)]

    def _call_legacy_form(
        self, distribution: Distribution, keyword: str, arguments: list[Any]
    ) -> list[Any]:
        pair = get_generator_pair(self._stream)
        if not arguments:
            self._add_note(f"{distribution}('{keyword}') restores the state, but is not MATLAB's.")
            return [to_matlab_value(pair.get_legacy_state(distribution, keyword))]
        was_legacy = pair.is_legacy
        with self._capture_warnings(distribution):
            pair.seed_legacy_generator(distribution, keyword, arguments[0])
            for reseeded in [distribution] if was_legacy else _DISTRIBUTIONS:
                self._loss_by_distribution.pop(reseeded, None)
        self._add_loss_note(self._loss_by_distribution.get(distribution))
        return []

    def _call_rng(self, arguments: list[Any]) -> dict[str, Any]:
        """Apply ``rng(...)``, and return the previous settings."""
        settings = self._stream.rng()._asdict()
        settings["Seed"] = np.uint32(settings["Seed"])
        if self._generator_name != "twister" and settings["Type"] == "twister":
            settings["Type"] = self._generator_name
        if self._loss_by_distribution:  # Restoring these settings restores the losses too.
            settings[_LOSSES_FIELD] = dict(self._loss_by_distribution)
        if arguments and isinstance(arguments[0], dict):
            self._restore_settings(arguments[0])
        elif arguments:
            self._seed_stream(*arguments)
        octave_settings: dict[str, Any] = to_matlab_value(settings)
        return octave_settings

    def _restore_settings(self, settings: dict[str, Any]) -> None:
        name = str(settings.get("Type"))
        is_other_generator = name.lower() in _OTHER_GENERATORS
        if is_other_generator and _LOSSES_FIELD not in settings:  # MATLAB saved these settings.
            self._seed_stream(settings["Seed"], name)
            return
        self._stream.rng({**settings, "Type": "twister"} if is_other_generator else settings)
        self._generator_name = name if is_other_generator else "twister"
        self._loss_by_distribution = {
            distribution: PositionLoss(int(loss.line.item()), loss.source, loss.reason)
            for distribution, loss in settings.get(_LOSSES_FIELD, {}).items()
        }

    def _seed_stream(self, seed: Any, generator_name: str | None = None) -> None:
        """Seed the twister, also in place of another generator, which stays selected."""
        reason, keyword = "", seed.lower() if isinstance(seed, str) else None
        if keyword == "shuffle":
            reason = "rng('shuffle') seeds from the clock"
        elif keyword is not None:
            seed, generator_name = 0, "twister" if keyword == "default" else seed
        elif is_numeric_array(seed) and seed.size == 1 and 0 < seed.item() < MAX_SEED and seed % 1:
            seed, reason = np.floor(seed), "the state for a non-integer seed is not established"
        generator_name = generator_name or self._generator_name
        self._stream.rng(
            seed, None if generator_name.lower() in _OTHER_GENERATORS else generator_name
        )
        self._generator_name = "twister" if is_twister(generator_name) else generator_name
        if self._generator_name != "twister":
            reason = f"the generator '{generator_name}' is not supported"
        self._loss_by_distribution = {}
        if reason:
            self._lose_position(reason)
            self._add_loss_note(self._loss_by_distribution["rand"])

    # Losses of the position

    @contextmanager
    def _capture_warnings(self, distribution: Distribution) -> Iterator[None]:
        """Convert each warning about a draw that is not established to a loss."""
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield
        for warning in caught:
            if getattr(warning.message, "identifier", "") == NOT_ESTABLISHED:
                reason = str(warning.message).partition(": ")[2]
                self._lose_position(reason.removesuffix(NOT_ESTABLISHED_SUFFIX), distribution)

    def _lose_position(self, reason: str, distribution: Distribution | None = None) -> None:
        """Record a loss, unless there is an earlier one. It is noted when a draw follows."""
        lines, pattern = self._source.split("\n"), rf"^[^%]*\b{re.escape(self._function_name)}\b"
        # In a loop or a conditional, name the line that has the call, if only one has it.
        indices = [index for index, line in enumerate(lines) if re.search(pattern, line)]
        index = indices[0] if len(indices) == 1 else 0
        loss = PositionLoss(self._line + index, lines[index].strip(), reason)
        is_separate = distribution and get_generator_pair(self._stream).is_legacy
        for affected in [distribution] if distribution and is_separate else _DISTRIBUTIONS:
            self._loss_by_distribution.setdefault(affected, loss)

    def _record_foreign_draw(self, name: str) -> None:
        self._function_name = name
        self._foreign_functions.add(name)
        self._lose_position(f"the draws of MATLAB's {name} are not established")
        self._record_draw("rand")

    def _record_draw(self, distribution: Distribution) -> None:
        loss = self._loss_by_distribution.get(distribution)
        self._has_drawn, self._statement_loss = True, self._statement_loss or loss
        self._add_loss_note(loss)

    def _add_loss_note(self, loss: PositionLoss | None) -> None:
        if loss is not None:
            self._add_note(
                f"Line {loss.line} leaves the position of the random stream unknown: "
                f"{loss.reason}. Later draws are not MATLAB's, until the script sets a seed."
            )
