"""The generators behind one stream: their selection, seeding and saved settings."""

import secrets
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._calling.options import OptionValidator
from matpca._calling.public import set_public_module
from matpca._functions.random.evidence import warn_not_established
from matpca._functions.random.legacy_generators import Congruential, SubtractWithBorrow, Ziggurat64
from matpca._functions.random.twister import Twister

type Distribution = Literal["rand", "randn"]

MAX_SEED = 2**32 - 1
# The seed of MT19937's reference implementation, which MATLAB uses in place of 0.
_DEFAULT_SEED = 5489
LEGACY_GENERATORS: dict[Distribution, dict[str, Any]] = {
    "rand": {"seed": Congruential, "state": SubtractWithBorrow, "twister": Twister},
    "randn": {"seed": Congruential, "state": Ziggurat64},
}
_validator = OptionValidator("rng")


@set_public_module
class RngSettings(NamedTuple):
    """The settings of a stream, as `rng` returns and accepts them."""

    # 'twister', or 'Legacy' after a call such as ``rand('seed', 0)``.
    Type: str
    Seed: int
    # For 'twister', 625 uint32 values.
    State: Any

    def __repr__(self) -> str:
        return f"RngSettings(Type={self.Type!r}, Seed={self.Seed}, State=...)"


class GeneratorPair:
    """The generators of ``rand`` and ``randn``, which are one object except in legacy mode."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self.generators: dict[Distribution, Any] = dict.fromkeys(
            LEGACY_GENERATORS, Twister(seed or _DEFAULT_SEED)
        )
        # In legacy mode, the keyword of each generator that was seeded.
        self._keywords: dict[Distribution, str] = {}

    @property
    def is_legacy(self) -> bool:
        return bool(self._keywords)

    def draw_values(self, distribution: Distribution, count: int) -> Array:
        if count and self.is_legacy and distribution not in self._keywords:
            (seeded,) = self._keywords
            warn_not_established(f"the state of {distribution} after seeding only {seeded}")
        generator = self.generators[distribution]
        draw = generator.draw_uniform if distribution == "rand" else generator.draw_normal
        values: Array = draw(count)
        return values

    def seed_legacy_generator(self, distribution: Distribution, keyword: str, seed: Any) -> None:
        """Apply ``rand(keyword, seed)`` or ``randn(keyword, seed)``. `seed` may be a state."""
        validator = OptionValidator(distribution)
        generator_type = LEGACY_GENERATORS[distribution][keyword]
        if np.size(seed) > 1:
            generator = _restore_generator(validator, generator_type, seed)
            warn_not_established(f"the layout of {distribution}'s state vector")
        else:
            number = validator.validate_number("seed", seed)
            if not number.is_integer() or number > MAX_SEED:
                warn_not_established("the state for a seed that is not an integer below 2^32")
            generator = generator_type(int(number) & MAX_SEED)
        if not self.is_legacy:
            self.generators = {"rand": SubtractWithBorrow(0), "randn": Ziggurat64(0)}
        self.generators[distribution], self._keywords[distribution] = generator, keyword

    def get_legacy_state(self, distribution: Distribution, keyword: str) -> Array:
        """Return ``rand(keyword)`` or ``randn(keyword)``."""
        generator = self.generators[distribution]
        if not isinstance(generator, generator_type := LEGACY_GENERATORS[distribution][keyword]):
            generator = generator_type(0)
        return np.array(generator.get_state(), float)

    def get_settings(self) -> RngSettings:
        if not self.is_legacy:
            state = np.array(self.generators["rand"].get_state(), np.uint32)
            return RngSettings("twister", self.seed, state)
        states = {
            f"{name}_{keyword}" if (keyword := self._keywords.get(name)) else name: np.array(
                generator.get_state(), float
            )
            for name, generator in self.generators.items()
        }
        return RngSettings("Legacy", self.seed, states)

    @classmethod
    def from_settings(cls, settings: RngSettings | Mapping[str, Any]) -> GeneratorPair:
        fields = settings._asdict() if isinstance(settings, RngSettings) else settings
        if not fields.keys() >= set(RngSettings._fields):
            raise _validator.make_value_error("seed", settings, "settings that rng() returned")
        pair = cls(_validator.validate_integer("Seed", fields["Seed"], 0, MAX_SEED))
        if fields["Type"] != "Legacy" or not isinstance(fields["State"], Mapping):
            _validate_generator_name(fields["Type"])
            twister = _restore_generator(_validator, Twister, fields["State"])
            pair.generators = dict.fromkeys(LEGACY_GENERATORS, twister)
            return pair
        for key, state in fields["State"].items():
            name, _, keyword = key.partition("_")
            generator_type = LEGACY_GENERATORS[name][keyword or "state"]
            pair.generators[name] = _restore_generator(_validator, generator_type, state)
            if keyword:
                pair._keywords[name] = keyword
        return pair

    @classmethod
    def from_arguments(cls, seed: Any, generator: Any = None) -> GeneratorPair:
        """Create the generators that ``rng(seed, generator)`` selects."""
        if generator is not None:
            _validate_generator_name(generator)
        if isinstance(seed, RngSettings | Mapping):
            return cls.from_settings(seed)
        if not isinstance(seed, str):
            return cls(_validator.validate_integer("seed", seed, 0, MAX_SEED))
        if seed.lower() not in ("default", "shuffle"):
            _validate_generator_name(seed)
        return cls(secrets.randbits(32) if seed.lower() == "shuffle" else 0)


def is_twister(generator_name: object) -> bool:
    return isinstance(generator_name, str) and generator_name.lower() in ("twister", "mt19937ar")


def _validate_generator_name(name: object) -> None:
    if not is_twister(name):
        raise _validator.make_error(
            "UnsupportedGenerator",
            f"{name!r} is not a supported generator; use 'twister', with a seed that is an "
            "integer, 'default' or 'shuffle'.",
        )


def _restore_generator(validator: OptionValidator, generator_type: Any, state: Any) -> Any:
    generator = generator_type(0)
    try:
        words = np.asarray(state, float).ravel()
        if len(words) != generator.STATE_LENGTH or not all(
            w >= 0 and w.is_integer() for w in words
        ):
            raise ValueError("not a vector of nonnegative integers of the right length")
        generator.set_state([int(word) for word in words])
    except TypeError, ValueError:
        remedy = f"a saved state of this generator, which has {generator.STATE_LENGTH} values"
        raise validator.make_value_error("state", state, remedy) from None
    return generator
