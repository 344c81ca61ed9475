"""Built-in data."""

import numpy as np
from numpy.typing import NDArray

__all__ = ["hald"]


def hald() -> NDArray[np.float64]:
    """Return the 13×4 matrix that MATLAB's ``load hald`` calls ``ingredients``.

    Percentages of four compounds in 13 batches of Portland cement, measured by Woods, Steinour
    and Starke (1932) and printed in Hald (1952).

    Examples
    --------
    >>> hald().shape
    (13, 4)
    """
    columns = [
        [7, 1, 11, 11, 7, 11, 3, 1, 2, 21, 1, 11, 10],
        [26, 29, 56, 31, 52, 55, 71, 31, 54, 47, 40, 66, 68],
        [6, 15, 8, 8, 6, 9, 17, 22, 18, 4, 23, 9, 8],
        [60, 52, 20, 47, 33, 22, 6, 44, 22, 26, 34, 12, 12],
    ]
    return np.array(columns, dtype=np.float64).T.copy()
