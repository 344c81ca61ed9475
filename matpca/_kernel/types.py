"""The immutable values that the kernel's stages pass to each other."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.blocks import Blocks, Buffers, broadcast_row


class PcaSpec(NamedTuple):
    """The options that define a decomposition."""

    centre: bool = True
    weights: Array | None = None
    scale: Array | None = None  # The square roots of the variable weights.
    standardise: bool = False  # Scale by the inverse standard deviations instead.
    pairwise: bool = False
    missing_value_remedy: str = ""  # If set, NaN raises an error with this remedy.
    leading_count: int | None = None  # If set, later components may be omitted.
    keep_gram: bool = False  # Keeps the p×p Gram matrix, to save a later pass.


class Centring(NamedTuple):
    """Maps data to ``data·unit − shift``. Units are powers of two, so the product is exact."""

    shift: Array
    unit: Array | None = None

    def load_block(self, block: Array, buffers: Buffers) -> Array:
        """Return the centred block, in a buffer that the caller may overwrite."""
        loaded = buffers.get_array("loaded", block.shape, self.shift.dtype)
        if self.unit is not None:
            block = np.multiply(block, self.unit, out=loaded)
        elif block.dtype != loaded.dtype:
            loaded[...] = block
            block = loaded
        return broadcast_row(np.subtract, block, self.shift, loaded)

    def to_data_units(self, values: Array) -> Array:
        return values if self.unit is None else values / self.unit


class Moments(NamedTuple):
    """Column statistics over all present values, in the units of ``centring``."""

    centring: Centring  # Its shift is the mean, or zero if the data is not centred.
    mean: Array  # In the data's units, even if the data is not centred.
    residual: Array | None  # The rounding error of the shift, if significant.
    sum_squares: Array  # Weighted sums of squares about the shift.
    variance: Array  # Unbiased, and about the mean even if the data is not centred.
    missing_counts: Array  # NaN count per column.
    complete_count: int  # Rows without NaN.
    gram: Array | None = None  # Of the complete rows, weighted, about the shift.
    # The data minus the shift, if it is one block, unweighted and finite.
    centred: Array | None = None

    @property
    def deviation(self) -> Array:
        """The standard deviations, in the data's units."""
        return self.centring.to_data_units(np.sqrt(self.variance))


class Scaling(NamedTuple):
    """How centred data is scaled before it is decomposed."""

    scale: Array | None = None  # The square roots of the variable weights.
    factor: Array | None = None  # Maps centred columns to weighted multiples of ``magnitude``.
    magnitude: float = 1.0  # A power of two that keeps squares within the range of doubles.
    weight: float = 1.0  # The row weights were divided by this.


class Operand(Protocol):
    """Products with A: the centred and scaled data or, if that is wide, its adjoint."""

    def compute_gram(self, basis: Array | None = None) -> Array:
        """Return (A·basis)ᴴ·(A·basis)."""

    def multiply_basis(self, basis: Array) -> Array:
        """Return A·basis."""


class Decomposition(NamedTuple):
    """Principal components. ``variances`` are descending, in multiples of ``unit²``.

    Tall data has ``right_vectors``. Wide data has ``left_vectors`` over the complete rows, and an
    ``operand`` from which the right singular vectors are computed on demand.
    """

    blocks: Blocks
    spec: PcaSpec
    centring: Centring
    column_means: Array  # Even if the data is not centred.
    complete_count: int
    dof: int
    variances: Array
    right_vectors: Array | None
    centred: Array | None = None  # As in Moments.
    gram: Array | None = None  # Scaled, if the spec asked to keep it.
    sum_squares: Array | None = None  # As in Moments; None if it must be computed from ``centred``.
    scaling: Scaling = Scaling()
    left_vectors: Array | None = None
    operand: Operand | None = None

    @property
    def mean(self) -> Array:
        """The subtracted mean, in the data's units."""
        return self.centring.to_data_units(self.centring.shift)

    @property
    def unit(self) -> float:
        return self.scaling.magnitude * math.sqrt(self.scaling.weight)

    @property
    def latent(self) -> Array:
        unit = self.unit
        return self.variances if unit == 1 else self.variances * unit * unit
