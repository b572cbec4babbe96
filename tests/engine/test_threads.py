import functools
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from mlstat._engine import threads
from mlstat._engine.threads import in_blocks, in_parallel, thread_count
from mlstat._progress import stoppable
from mlstat.estimators import KernelDensity
from mlstat.simulations import repeat

ROOT = Path(__file__).parents[2]


def density(seed):
    x = np.random.default_rng(seed).normal(size=(2000, 3))
    return KernelDensity(0.5).fit(x).pdf(x).tobytes()


def test_blocks_cover_the_range_in_order():
    blocks = in_blocks(lambda block: list(range(1003))[block], 1003, work_each=1e5)
    assert len(blocks) > 2
    assert [i for block in blocks for i in block] == list(range(1003))


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_or_interrupt_stops_the_remaining_work(error):
    started = []

    def task(index):
        started.append(index)
        if index == 3:
            raise error
        time.sleep(0.005)

    with pytest.raises(error):
        in_parallel(task, 500)
    assert len(started) < 500


def test_concurrent_callers_get_their_own_answers():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(density, range(8))) == [density(seed) for seed in range(8)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_compute():
    expected = density(0)
    context = multiprocessing.get_context("fork")
    child = context.Process(target=lambda: os._exit(density(0) != expected))
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_results_are_bit_identical_on_one_thread_and_two():
    script = """
import hashlib, numpy as np, scipy.stats
from mlstat import estimators, simulations, weights
problem = simulations.GaussianClasses([[0, 0], [1, 1]])
rules = {"a": weights.KernelWeights(1)}
policies = {"a": simulations.ThompsonSampling()}
laws = ["uniform", "normal", "cauchy", "die", scipy.stats.expon()]
x, y = problem.sample(8000, seed=7)
results = [
    estimators.KernelDensity(0.2).fit(x).pdf(x),
    estimators.LocalRegressor(weights.NeighborWeights(9)).fit(x, y).predict(x),
    *(simulations.sample_means(law, 300, 1000, seed=7) for law in laws),
    simulations.tail_frequencies("normal", 300, 0.05, 1000, seed=7).frequency,
    simulations.regret_curve([0.4, 0.5], policies, [50], 1000, seed=7).regret["a"],
    simulations.repeat(lambda rng: rng.random(), 1000, seed=7),
    simulations.risk_curve(problem, rules, [50], 20, seed=7).excess_risk["a"],
    simulations.stone_conditions(problem, weights.NeighborWeights(3), [50], seed=7).stability,
]
print(hashlib.sha256(np.concatenate(results).tobytes()).hexdigest())
"""
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"NUMBA_NUM_THREADS": n}
        )
        for n in "122"
    ]
    assert len(set(outputs)) == 1


def test_tasks_that_take_turns_overlap_only_in_their_own_parallel_work():
    if thread_count() < 2:
        pytest.skip("needs two threads")
    meeting, inside, most = threading.Barrier(2, timeout=60), [], []

    def in_turn():
        inside.append(None)
        time.sleep(0.002)
        most.append(len(inside))
        inside.pop()

    def task(index):
        in_turn()
        in_parallel(lambda _: meeting.wait(), 1)
        in_turn()
        return index

    assert in_parallel(task, 6, take_turns=True) == list(range(6))
    assert max(most) == 1


def test_an_abandoned_task_starts_no_more_blocks():
    done = []
    with stoppable(lambda _: in_parallel(done.append, 1)) as run:
        run(0)
    with pytest.raises(CancelledError):
        run(1)
    assert done == [0]


def block_sizes(*arguments, **options):
    return in_blocks(lambda block: block.stop - block.start, *arguments, **options)


def test_only_an_empty_range_gets_an_empty_block():
    assert [block_sizes(count, 1e9) for count in range(4)] == [[0], [1], [1, 1], [1, 1, 1]]


@pytest.mark.parametrize("longest", [0, 1, 5])
def test_a_block_holds_one_item_beyond_the_longest_so_that_it_is_never_empty(longest):
    assert set(block_sizes(12, 1.0, longest, shortest=100)) == {longest + 1}


def test_work_within_parallel_work_is_all_done():
    found = in_parallel(lambda i: in_parallel(lambda j: (i, j), 5), 3)
    assert found == [[(i, j) for j in range(5)] for i in range(3)]


@pytest.fixture
def allow_threads(monkeypatch):
    """Start afresh, as if on a machine with this many processors."""
    pool = functools.cache(threads._pool.__wrapped__)
    monkeypatch.setattr(threads, "_pool", pool)
    monkeypatch.setattr(threads, "_libraries", list)
    yield lambda count: monkeypatch.setattr(threads, "_processors", lambda: count)
    if pool.cache_info().currsize:
        pool().shutdown()


def test_two_tasks_run_at_once(allow_threads):
    allow_threads(2)
    meeting = threading.Barrier(2, timeout=10)
    assert sorted(in_parallel(lambda _: meeting.wait(), 2)) == [0, 1]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_all_callers_together_get_one_worker_fewer_than_there_are_processors(count, allow_threads):
    allow_threads(count)

    def task(_):
        time.sleep(0.002)
        return threading.current_thread()

    def helpers(_):
        return set(in_parallel(task, 10)) - {threading.current_thread()}

    helpers(None)  # callers that raced to make the pool might make one each
    with ThreadPoolExecutor(3) as callers:
        assert len(set().union(*callers.map(helpers, range(3)))) < count


@pytest.mark.parametrize(
    "start", ["threading.Thread(target=late).start()", "atexit.register(work)"]
)
def test_work_goes_on_after_the_main_thread_has_ended(start):
    script = f"""
import atexit, threading, numpy as np, mlstat
def work():
    x = np.random.default_rng(0).normal(size=(2000, 3))
    print(mlstat.estimators.KernelDensity(0.5).fit(x).pdf(x).tobytes().hex())
    line = np.arange(6000.0)
    print(mlstat.estimators.QuantileRegression(0.5).fit(line, 2 * line).predict([3]).round(6))
def late():
    threading.main_thread().join()
    work()
{start}
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == [density(0).hex(), "[6.]"]


def threads_at_work():
    def experiment(_):
        time.sleep(0.002)
        return str(threading.get_ident())

    return len(set(repeat(experiment, 30)))


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two processors")
def test_threadpoolctl_limits_the_threads_until_its_block_ends():
    with threadpool_limits(2):
        with threadpool_limits(1):
            assert threads_at_work() == 1
        assert thread_count() == min(2, int(os.environ.get("NUMBA_NUM_THREADS", 2)))


@pytest.mark.parametrize("backend", ["threading", "multiprocessing", "loky"])
def test_workers_of_joblib_share_out_the_processors(backend):
    script = f"""
import joblib
from tests.engine.test_threads import threads_at_work
print(*joblib.Parallel(2, {backend!r})(joblib.delayed(threads_at_work)() for _ in "ab"))
"""
    unlimited = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    used = subprocess.check_output([sys.executable, "-c", script], env=unlimited, cwd=ROOT)
    assert sum(map(int, used.split())) <= max(joblib.cpu_count(), 2)
