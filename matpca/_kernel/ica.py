"""The objective of reconstruction ICA (Le, Karpenko, Ngiam and Ng, 2011), and its gradient."""

import functools
from collections.abc import Callable

import numpy as np

from matpca._calling.arrays import Array
from matpca._kernel.blocks import ArrayBlocks, Buffers, Totals
from matpca._kernel.components import compute_eigenvectors
from matpca._kernel.decompose import compute_decomposition
from matpca._kernel.types import PcaSpec

# A contrast overwrites z with g(z), and its second argument with g′(z).
type Contrast = Callable[[Array, Array, Array], None]


def _evaluate_logcosh(z: Array, derivative: Array, scratch: Array) -> None:
    # ½·ln cosh 2z = |z| − ½·ln(1 + |tanh 2z|), which cannot overflow and reuses the derivative.
    np.tanh(np.add(z, z, out=derivative), out=derivative)
    np.abs(derivative, out=scratch)
    scratch += 1
    np.log(scratch, out=scratch)
    scratch *= 0.5
    np.abs(z, out=z)
    z -= scratch


def _evaluate_exp(z: Array, derivative: Array, scratch: Array) -> None:
    np.square(z, out=scratch)
    scratch *= -0.5
    np.multiply(z, np.exp(scratch, out=scratch), out=derivative)
    np.negative(scratch, out=z)


def _evaluate_sqrt(z: Array, derivative: Array, scratch: Array) -> None:
    np.square(z, out=scratch)
    scratch += 1e-8
    np.divide(z, np.sqrt(scratch, out=scratch), out=derivative)
    z[...] = scratch


CONTRASTS: dict[str, Contrast] = {
    "logcosh": _evaluate_logcosh,
    "exp": _evaluate_exp,
    "sqrt": _evaluate_sqrt,
}


def _sum_block_contrast(
    contrast: Contrast, weights: Array, block: Array, buffers: Buffers
) -> Totals:
    features = buffers.multiply_matrices(block, weights)
    derivative, scratch = (
        buffers.get_array(name, features.shape, float) for name in ("derivative", "scratch")
    )
    contrast(features, derivative, scratch)
    return np.ones(len(block)) @ features, block.T @ derivative


class Objective:
    """f = penalty·‖X·W·Wᵀ − X‖² + Σᵢⱼ signⱼ·g((X·W)ᵢⱼ), with W's columns scaled to length 1."""

    def __init__(self, data: Array, contrast: str, penalty: float, signs: Array) -> None:
        self._blocks = ArrayBlocks(data, elements_per_row=2 * data.shape[1] + 3 * len(signs))
        self._contrast, self._penalty, self._signs = CONTRASTS[contrast], penalty, signs
        # The first term depends on X only through XᵀX, so a p×p square root of XᵀX replaces X.
        self._root = data
        if data.shape[0] > data.shape[1]:
            decomposition = compute_decomposition(ArrayBlocks(data), PcaSpec(centre=False))
            norms = np.sqrt(decomposition.variances * len(data)) * decomposition.unit
            self._root = (compute_eigenvectors(decomposition, len(norms)) * norms).T

    def __call__(self, raw_weights: Array) -> tuple[float, Array]:
        """Return the value and the gradient at a p×q matrix."""
        norms = np.linalg.norm(raw_weights, axis=0)
        weights = raw_weights / norms
        step = functools.partial(_sum_block_contrast, self._contrast, weights)
        contrasts, derivatives = self._blocks.reduce_blocks(step, product_width=len(norms))
        features = self._root @ weights
        residual = features @ weights.T - self._root
        value = self._penalty * np.vdot(residual, residual) + contrasts @ self._signs
        gradient = self._root.T @ (residual @ weights) + residual.T @ features
        gradient = 2 * self._penalty * gradient + derivatives * self._signs
        radial_components = np.vecdot(weights.T, gradient.T)
        return float(value), (gradient - weights * radial_components) / norms
