"""One pool of threads for all the loops, which release the GIL.

numba's own `prange` kills a forked child on OpenMP, and fails under concurrent callers without it.
"""

import contextlib
import contextvars
import functools
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import joblib
import numba
from threadpoolctl import LibController, ThreadpoolController

from mlstat._costs import BLOCKS_IN_JOB, LEAST_BLOCK_WORK, MOST_BLOCK_WORK
from mlstat._progress import progress, stoppable, stretches

Result = TypeVar("Result")

_this_thread = threading.local()


@functools.cache
def _processors() -> int:
    """Those that we may use, within NUMBA_NUM_THREADS and any container limit."""
    return int(min(numba.config.NUMBA_NUM_THREADS, joblib.cpu_count()))


@functools.cache
def _libraries() -> list[LibController]:
    """BLAS and OpenMP, which take milliseconds to find."""
    return list(ThreadpoolController().lib_controllers)


def thread_count() -> int:
    """The threads that this call may use: no more than BLAS and OpenMP may, at this moment.

    Limits reach those two from threadpoolctl, from OMP_NUM_THREADS and the like, and from joblib's
    default backend. Its other backends set none, so each of their workers gets one thread.
    """
    is_pool_worker = (
        threading.current_thread() is not threading.main_thread()
        or multiprocessing.current_process().daemon
    )
    if is_pool_worker and joblib.parallel.get_active_backend()[0].nesting_level:
        return 1
    limits = [library.num_threads for library in _libraries()]
    return min([_processors(), *filter(None, limits)])


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_processors() - 1, thread_name_prefix="mlstat")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


@contextlib.contextmanager
def _out_of_turn() -> Iterator[None]:
    """Let another task have its turn while this one is in a compiled loop."""
    turn, _this_thread.turn = getattr(_this_thread, "turn", None), None
    if turn:
        turn.release()
    try:
        yield
    finally:
        _this_thread.turn = turn
        if turn:
            turn.acquire()


def in_parallel(
    task: Callable[[int], Result], count: int, label: str = "mlstat", take_turns: bool = False
) -> list[Result]:
    """Return [task(0), ..., task(count - 1)], computed on all threads.

    Tasks that make many tiny NumPy calls lose more by fighting for the GIL than they gain. With
    `take_turns` only one runs at a time, but it gives up its turn during its own `in_parallel`.
    """
    if count <= 1 or getattr(_this_thread, "busy", False):
        with _out_of_turn():
            return [task(index) for index, _ in stretches(count, 1)]
    turn = threading.Semaphore() if take_turns else None
    results: dict[int, Result] = {}
    waiting = list(range(count - 1, -1, -1))

    def drain(run: Callable[[int], Result], advance: Callable[[], object]) -> None:
        _this_thread.busy, _this_thread.turn = True, turn
        try:
            while True:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                with turn or contextlib.nullcontext():
                    results[index] = run(index)
                advance()
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads stop too
            _this_thread.busy, _this_thread.turn = False, None

    with progress(label, count) as advance, stoppable(task) as run:
        workers = []
        # Once the main thread has ended, the pool takes no work, and this thread does it all.
        with contextlib.suppress(RuntimeError):
            for _ in range(min(thread_count(), count) - 1):
                # In the caller's context, a thread knows that a bar is already showing.
                workers.append(_pool().submit(contextvars.copy_context().run, drain, run, advance))
        drain(run, advance)
        for worker in workers:
            if not worker.cancel():
                worker.result()
    return [results[index] for index in range(count)]


def in_blocks(
    task: Callable[[slice], Result],
    count: int,
    work_each: float,
    longest: int = 2**62,
    shortest: int = 1,
) -> list[Result]:
    """Apply `task` to consecutive slices of range(count), on all threads.

    `work_each` is the rough time of one item, in nanoseconds. The slices do not depend on the
    number of threads, so neither does any rounding.
    """
    work_each = max(work_each, 1.0)
    block_work = min(max(count * work_each / BLOCKS_IN_JOB, LEAST_BLOCK_WORK), MOST_BLOCK_WORK)
    size = min(max(int(block_work / work_each) + 1, shortest), longest + 1)
    starts = range(0, max(count, 1), size)
    return in_parallel(lambda i: task(slice(starts[i], min(starts[i] + size, count))), len(starts))
