"""Long work: a progress bar that only a person sees, and ways for Ctrl-C to stop the work.

Python notices Ctrl-C only between calls, and only on the main thread.
"""

import contextvars
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import TypeVar

from tqdm import tqdm

Result = TypeVar("Result")

SECONDS_BEFORE_SHOWING = 2.0

_inside_bar = contextvars.ContextVar("inside_bar", default=False)
_this_thread = threading.local()


class _Bar(tqdm):  # type: ignore[misc]
    def display(self, *arguments: object, **options: object) -> None:
        # An error must stop here, or tqdm keeps its lock and the other threads wait for ever.
        with suppress(Exception):
            super().display(*arguments, **options)


def person_is_watching() -> bool:
    """Whether output goes to a terminal, or to a notebook that someone has open."""
    ipython = sys.modules.get("IPython")
    kernel = getattr(ipython.get_ipython(), "kernel", None) if ipython else None
    if kernel is not None:
        # Front ends let a cell ask for input; nbval and the site's builder do not.
        return bool(kernel.get_parent().get("content", {}).get("allow_stdin"))
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[], object]]:
    """Yield a function to call after each step. Of nested bars, only the outermost shows."""
    bar = None
    # Streams get closed, and some kernels cannot tell other threads which cell is running.
    with suppress(Exception):
        if not _inside_bar.get() and person_is_watching():
            bar = _Bar(desc=label, total=total, delay=SECONDS_BEFORE_SHOWING, leave=False)
    if bar is None:
        yield lambda: None
        return
    token = _inside_bar.set(True)
    try:
        yield bar.update
    finally:
        _inside_bar.reset(token)
        with suppress(Exception):
            bar.close()


def stretches(total: int, size: int) -> Iterator[tuple[int, int]]:
    """The starts and stops of pieces of range(total), for as long as the work is wanted."""
    for start in range(0, total, size):
        if any(event.is_set() for event in getattr(_this_thread, "abandoned", ())):
            raise CancelledError
        yield start, min(start + size, total)


@contextmanager
def stoppable(task: Callable[[int], Result]) -> Iterator[Callable[[int], Result]]:
    """Yield a task whose stretches end, on whichever thread it runs, once this block is left.

    Otherwise, after Ctrl-C, the other threads would go on to finish their tasks unseen.
    """
    abandoned = threading.Event()

    def run(index: int) -> Result:
        outer = getattr(_this_thread, "abandoned", ())
        _this_thread.abandoned = (*outer, abandoned)
        try:
            return task(index)
        finally:
            _this_thread.abandoned = outer

    try:
        yield run
    finally:
        abandoned.set()


def waiting_for(call: Callable[[], Result], is_long: bool) -> Result:
    """Make a library call that cannot be cut up. After Ctrl-C, it finishes on a thread unseen."""
    main = threading.main_thread()
    if not is_long or threading.current_thread() is not main or not main.is_alive():
        return call()  # Ctrl-C reaches only the main thread, and no pool works once that ends
    pool = ThreadPoolExecutor(1)
    try:
        future = pool.submit(call)
        with progress("solving") as advance:  # it can show only the time that has passed
            while not wait([future], timeout=0.5).done:
                advance()
        return future.result()
    finally:
        pool.shutdown(wait=False)
