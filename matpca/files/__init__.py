"""Read matrices from the files that people have, and write results. Needs ``matpca[files]``."""

from matpca.files._read import read, read_cells, read_table
from matpca.files._table import Table
from matpca.files._write import write

__all__ = ["Table", "read", "read_cells", "read_table", "write"]
