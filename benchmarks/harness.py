"""Time one row: ours and each peer, through the public call, in one process."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import event
from threadpoolctl import threadpool_limits

from mlstat._checks import Floats

Call = Callable[[], Any]

ROUNDS = 5
SECONDS_PER_TURN = 0.06
SECONDS_PER_CONTENDER = 2.0
SECONDS_TO_REPEAT = 1.0
# A peer this much slower than the fastest is timed once.
OUT_OF_THE_RACE = 4
# Peers that visit every pair of point and query sit out larger cases.
MOST_PAIRS = 5e8

# numba takes this lock to compile a loop or to load one from its cache.
_compilations = event.RecordingListener()
event.register("numba:compiler_lock", _compilations)


@dataclass(frozen=True)
class Contest:
    """One piece of work, done by us and by each peer."""

    ours: Call
    peers: dict[str, Call]
    rtol: float = 1e-9
    atol: float = 0.0
    # Peers that are known to disagree with all the others. They still count in the ratio.
    approximate: tuple[str, ...] = ()
    # For random results: maps an answer to the numbers that must agree.
    summarise: Callable[[Any], Any] = np.asarray


@dataclass(frozen=True)
class Row:
    """A named contest."""

    name: str
    contest: Callable[[], Contest]


@dataclass(frozen=True)
class Sweep:
    """A call that is timed at several sizes, on each shape of data, with one query and with many.

    `contest` takes the points and the queries. It may name no peer. Where the fit takes nearly all
    the time, the case of one query is left out.
    """

    name: str
    usual_size: int
    dimensions: tuple[int, ...]
    contest: Callable[[Floats, Floats], Contest]
    mostly_fit: bool = False


@dataclass(frozen=True)
class Workload:
    """A job in a shape that users bring, such as a wide table or a stream of small batches.

    `contest` takes a scale: 1 for the usual size, which is in the name, and 10 for ten times as
    much of what `grows` names. It may name no peer. If `refused_when_larger`, we time the refusal.
    """

    name: str
    grows: str
    contest: Callable[[int], Contest]
    refused_when_larger: bool = False


def _timed(call: Call) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = call()
    return time.perf_counter() - start, answer


def _turn(call: Call) -> list[float]:
    time.sleep(0.05)  # lets the last library's threads stop spinning
    times = [_timed(call)[0]]
    while sum(times) < SECONDS_PER_TURN:
        times.append(_timed(call)[0])
    return times


def peak_megabytes(call: Call) -> float:
    """The most that NumPy, numba and Python held in one call. Tracing slows it too much to time."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def on_one_thread(call: Call) -> float:
    """The median seconds of a call that may use only one thread."""
    with threadpool_limits(1):
        return float(np.median(_turn(call) + _turn(call)))


def check_peers(contest: Contest, answer: Any) -> tuple[dict[str, float], dict[str, float]]:
    """Each peer's seconds, and for the approximate ones the share of answers that differ."""
    expected, seconds, differing = contest.summarise(answer), {}, {}
    for name, call in contest.peers.items():
        first, theirs = _timed(call)
        seconds[name] = _second_try(call, first)
        found = contest.summarise(theirs)
        if name in contest.approximate:
            differing[name] = np.mean(~np.isclose(found, expected, contest.rtol, contest.atol))
        else:
            np.testing.assert_allclose(found, expected, contest.rtol, contest.atol, err_msg=name)
    return seconds, differing


def run(contest: Contest) -> dict[str, float]:
    """The median seconds of "mlstat" and of each peer, after checking that their answers agree."""
    first, differing = check_peers(contest, contest.ours())  # this also compiles
    close = [name for name in first if first[name] <= OUT_OF_THE_RACE * min(first.values())]
    racing = {"mlstat": contest.ours} | {name: contest.peers[name] for name in close}
    times: dict[str, list[float]] = {name: [] for name in racing}
    for _ in range(ROUNDS):  # taking turns shares out the machine's noise
        for name, call in racing.items():
            if sum(times[name]) < SECONDS_PER_CONTENDER:
                times[name] += _turn(call)
    medians = first | {name: float(np.median(seconds)) for name, seconds in times.items()}
    shown = {name: f"{name} ({share:.1%} differ)" for name, share in differing.items() if share}
    return {shown.get(name, name): seconds for name, seconds in medians.items()}


def run_briefly(contest: Contest) -> tuple[float, dict[str, float], float]:
    """Our seconds, each peer's, and our peak megabytes: the best of a few calls, if short."""
    compiled = len(_compilations.buffer)
    seconds, answer = _timed(contest.ours)
    if len(_compilations.buffer) > compiled:
        return run_briefly(contest)
    megabytes = peak_megabytes(contest.ours)
    seconds = _best(contest.ours, _second_try(contest.ours, seconds))
    peers = check_peers(contest, answer)[0]
    return seconds, {name: _best(contest.peers[name], peers[name]) for name in peers}, megabytes


def _second_try(call: Call, seconds: float) -> float:
    """A first call may include a library's start-up, or the first touch of its memory."""
    return min(seconds, _timed(call)[0]) if seconds < SECONDS_TO_REPEAT else seconds


def _best(call: Call, seconds: float) -> float:
    again = range(2 if seconds < SECONDS_PER_TURN else 0)
    return min([seconds, *(_timed(call)[0] for _ in again)])


def seconds_to_refuse(call: Call) -> float:
    """How long a job that is past a stated limit takes to raise its error."""
    start = time.perf_counter()
    try:
        call()
    except ValueError:
        return time.perf_counter() - start
    raise AssertionError("the job was not refused")
