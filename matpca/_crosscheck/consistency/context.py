"""What the outputs that were checked so far establish for the next one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca._crosscheck.consistency.bounds import BoundedArray, Columns, bound_variances
from matpca._crosscheck.consistency.identities import Identity
from matpca._crosscheck.variables import Variable


class Form(NamedTuple):
    """Stored values are ``(the scores' sums of squares) ** power / divisor ** degree``.

    With a `total`, they are fractions of it instead.
    """

    power: float
    degree: float
    description: str = ""
    total: int = 0


class Spectrum(NamedTuple):
    """The variances that an output gives: its values, or the squared lengths of its columns."""

    variable: Variable
    role: str
    sizes: BoundedArray  # The leading component first.
    is_ascending: bool
    forms: tuple[Form, ...]
    is_cumulative: bool  # Running totals pair with no component by index.


@dataclass(frozen=True)
class Context:
    roles: Mapping[Variable, str]
    options: Mapping[str, Any]
    is_lenient: bool = False  # Whether small components may be lost beside the largest.
    max_rank: float = np.inf
    score: Columns | None = None
    is_complete_row: Array | None = None  # By row of the stored scores.
    score_means: BoundedArray | None = None  # Only where the scores are X·coeff.
    coeff: Columns | None = None
    spectra: tuple[Spectrum, ...] = ()

    def get_variables(self, role: str) -> list[Variable]:
        return [variable for variable in self.roles if self.roles[variable] == role]

    def list_sizes(self) -> list[BoundedArray]:
        """List the variances so far in their stored forms, and latent even if it is yet to come."""
        latents = map(bound_variances, self.get_variables("latent"))
        return [*(spectrum.sizes for spectrum in self.spectra), *latents]

    @property
    def latent(self) -> Array | None:
        """Descending, and not yet verified. It only bounds errors."""
        magnitudes = (np.abs(variable.values) for variable in self.get_variables("latent"))
        return next((np.sort(values, axis=None)[::-1] for values in magnitudes), None)


@dataclass(frozen=True)
class Interpretation:
    """One way to read an output. If its identities hold, `context` is that of the next output."""

    context: Context
    identities: list[Identity] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # What no identity covers.
    reason: str = "no other output gives the variances"  # For an output that nothing verifies.
    is_inconclusive: bool = False  # A damaged output would look the same.

    def extend(
        self,
        *identities: Identity,
        notes: tuple[str, ...] = (),
        unchecked: tuple[str, ...] = (),
        **context_changes: Any,
    ) -> Interpretation:
        """Return a copy with `identities` before its own, and the other arguments added."""
        return replace(
            self,
            context=replace(self.context, **context_changes),
            identities=[*identities, *self.identities],
            notes=notes + self.notes,
            unchecked=unchecked + self.unchecked,
        )
