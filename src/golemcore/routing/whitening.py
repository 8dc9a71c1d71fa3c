"""Plays down the directions in which texts of the same skill differ: their phrasing, as against their subject."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from golemcore.domain.ports.embedding import Vectors

FEWEST_TEXTS, MOST_TEXTS = 100, 4000
SHRINKAGE = 4
# The cost grows with the cube of a vector's size.
LARGEST_SIZE = 1024


@dataclass(frozen=True)
class Whitening:
    matrix: Vectors
    texts: int
    """How many it was learned from."""


def learn(groups: Sequence[NDArray[np.float16]]) -> Whitening | None:
    """From each skill's vectors. None where there are too few to tell."""
    texts, size = sum(len(group) for group in groups if len(group) > 1), groups[0].shape[1] if groups else 0
    if texts < FEWEST_TEXTS or size > LARGEST_SIZE:
        return None
    sample, scatter = groups[:: 1 + texts // MOST_TEXTS], np.zeros((size, size), np.float32)
    # A slice at a time, because the process keeps whatever memory it has once needed.
    for at in range(0, len(sample), 32):
        spread = np.concatenate([group - group.mean(axis=0, dtype=np.float32) for group in sample[at : at + 32]])
        scatter += spread.T @ spread
    scatter *= size / max(float(scatter.trace()), 1e-6)
    scatter[np.diag_indices(size)] += SHRINKAGE
    return Whitening(_inverse_root(scatter), texts)


def _inverse_root(matrix: Vectors) -> Vectors:
    """The transposed inverse of its Cholesky factor, row by row. LAPACK would add megabytes of code and workspace."""
    inverse = np.zeros_like(matrix)
    for row in range(len(matrix)):
        known = inverse[:row, :row]
        factor = known @ matrix[row, :row]
        pivot = np.sqrt(matrix[row, row] - factor @ factor)
        inverse[row, :row], inverse[row, row] = -(factor @ known) / pivot, 1 / pivot
    return inverse.T
