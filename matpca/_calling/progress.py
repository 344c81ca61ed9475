"""The hook that reports the progress of passes over the data, as to the command line."""

import contextlib
import contextvars
from collections.abc import Callable

type Observer = Callable[[int], contextlib.AbstractContextManager[Callable[[int], object]]]

# Called with the row count at the start of a pass. Yields a callback for completed row counts.
observer: contextvars.ContextVar[Observer | None] = contextvars.ContextVar("observer", default=None)
