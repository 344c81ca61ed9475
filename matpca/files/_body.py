"""The rows of a table below its header, from a text file or a worksheet."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from matpca._calling.arrays import Array
from matpca.files._cells import LOGICAL_VALUES, Cell, as_text


@dataclass(frozen=True)
class TableBody:
    """All nonempty rows. Column indices are zero-based and refer to the file."""

    row_numbers: Array  # One-based, in the file.
    parsed_columns: list[int]  # The columns that were read as numbers.
    values: Array  # Shape (rows, parsed_columns); NaN if the cell is not a number.
    is_invalid: Array  # Same shape; True if the cell is neither a number nor missing.
    ragged_rows: dict[int, int]  # Cell count by row number, if it differs from the table's.
    get_cell: Callable[[int, int], Cell]
    get_column: Callable[[int], list[str]]

    def get_text(self, row: int, column: int) -> str:
        """Return the cell as a stripped string."""
        return as_text(self.get_cell(row, column))

    def parse_logical_column(self, column: int) -> None:
        """Store TRUE as 1 and FALSE as 0, as a workbook does, in a parsed column."""
        (index,) = self.get_parsed_indices([column])
        numbers = np.array([LOGICAL_VALUES.get(s.lower(), np.nan) for s in self.get_column(column)])
        is_logical = ~np.isnan(numbers)
        self.values[is_logical, index] = numbers[is_logical]
        self.is_invalid[is_logical, index] = False

    def get_parsed_indices(self, columns: list[int]) -> list[int]:
        """Convert column indices of the file to column indices of `values`."""
        return list(np.searchsorted(self.parsed_columns, columns).tolist())
