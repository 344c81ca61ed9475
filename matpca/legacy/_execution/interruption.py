"""Call a function with a timeout."""

import contextvars
import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future


def call_with_timeout[T](function: Callable[[], T], timeout: float) -> Future[T] | None:
    """Return the completed future of `function`, or None if `timeout` seconds expire first.

    The call runs in a thread, because a signal handler would wait for compiled code to return.
    An abandoned thread exits at its next bytecode instruction.
    """
    future: Future[T] = Future()

    def complete_future() -> None:
        try:
            future.set_result(function())
        except Exception as exception:
            future.set_exception(exception)
        except SystemExit:
            future.cancel()

    thread = threading.Thread(
        target=complete_future, daemon=True, context=contextvars.copy_context()
    )
    thread.start()
    try:
        thread.join(timeout)
    finally:
        is_abandoned = thread.is_alive()
        if is_abandoned and thread.ident is not None:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident), ctypes.py_object(SystemExit)
            )
    return None if is_abandoned else future
