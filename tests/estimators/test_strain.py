"""The estimators and simulations under threads, forks, Ctrl-C and a memory cap."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from sklearn.base import clone

from mlstat.estimators import TextNaiveBayes
from tests.estimators.calls import CALLS, MODELS, answer, sample
from tests.simulations.calls import CALLS as SIMULATIONS

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def everything(_=None):
    results = [function(**valid) for function, valid in SIMULATIONS.values()]
    for name, call in CALLS.items():
        x, y = sample(name)
        results.append(call(x, y, x))
    texts = [f"word{i % 7} and w{i}" for i in range(20_000)]  # enough to be shared among threads
    results.append(TextNaiveBayes().fit(texts, np.arange(20_000) % 3).predict_proba(texts[:9]))
    return np.concatenate([np.ravel(result) for result in results]).tolist()


@pytest.fixture(scope="module")
def expected():
    return everything()


def test_several_threads_at_once(expected):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(everything, range(3))) == [expected] * 3


@pytest.mark.parametrize("name", MODELS)
def test_threads_can_share_a_fitted_model(name):
    x, y = sample(name)
    model, queries = clone(MODELS[name]).fit(x, y), np.array_split(x, 6)
    with ThreadPoolExecutor(3) as pool:
        found = np.concatenate(list(pool.map(answer, [model] * 6, queries)))
    np.testing.assert_allclose(found, CALLS[name](x, y, x), rtol=1e-9, atol=1e-14)


@needs_posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_fork(expected):
    context = multiprocessing.get_context("fork")
    child = context.Process(target=lambda: os._exit(everything() != expected))
    child.start()
    child.join(300)
    child.kill()
    assert child.exitcode == 0


def test_under_joblib():
    # With max_nbytes=0, the arrays arrive as read-only memory maps.
    workers, names = joblib.Parallel(2, max_nbytes=0), list(CALLS)
    data = [[array.astype(float) for array in sample(name)] for name in names]
    jobs = [(CALLS[name], (x, y, x), {}) for name, (x, y) in zip(names, data, strict=True)]
    jobs += [(function, (), valid) for function, valid in SIMULATIONS.values()]
    for found, (function, arguments, named) in zip(workers(jobs), jobs, strict=True):
        np.testing.assert_allclose(found, function(*arguments, **named), rtol=1e-12, atol=1e-15)


def run(script):
    start = (
        "import numpy as np\nfrom mlstat.estimators import *\nfrom mlstat.simulations import *\n"
    )
    done = subprocess.run(
        [sys.executable, "-c", start + script], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@needs_posix
def test_ctrl_c_stops_endless_simulations_on_every_thread():
    # At the larger size each would take days. Python exits only once its threads are idle.
    script = """
import os, signal, threading
from scipy import stats
signal.signal(signal.SIGINT, signal.default_int_handler)
for simulate in [
    lambda n: sample_means("normal", n, 1000),
    lambda n: tail_frequencies(Die(np.full(10**5, 1e-5)), n, 1, 1000),
    lambda n: martingale_paths(stats.expon(), [n], 4),
    lambda n: regret_curve([0.4, 0.5], {"it": ThompsonSampling()}, [n]),
    lambda n: repeat(lambda rng: running_means("uniform", [n], 1, rng), 4),
]:
    simulate(2)
    try:
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        simulate(10**15)
    except KeyboardInterrupt:
        print("stopped")
"""
    assert run(script) == ["stopped"] * 5


@needs_posix
def test_ctrl_c_stops_a_fit_that_is_waiting_for_the_solver():
    script = """
import os, signal, threading
from scipy import sparse
from mlstat.estimators import _quantile
signal.signal(signal.SIGINT, signal.default_int_handler)
solve, stopped = _quantile.linprog, threading.Event()

def stalled(costs, **options):
    if options["A_eq"].size > 50_000:
        print("on another thread:", threading.current_thread() is not threading.main_thread())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        stopped.wait()
    return solve(costs, **options)

_quantile.linprog = stalled
x, model = np.random.default_rng(0).normal(size=(1500, 61)), QuantileRegression()
try:
    model.fit(sparse.csr_array(x[:, 1:]), x[:, 0])
except KeyboardInterrupt:
    stopped.set()
    print("fitted:", hasattr(model, "coef_"))
"""
    assert sorted(run(script)) == ["fitted: False", "on another thread: True"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_impossible_sizes_are_refused_under_a_memory_cap():
    script = """
import resource
wide, line = np.random.default_rng(0).random((4, 12_000)), np.arange(30_000)
LeastSquares().fit(wide[:, :9], line[:4])
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 10**9, resource.RLIM_INFINITY))
print(LeastSquares().fit(wide, line[:4]).rank_)  # it needs no matrix of columns by columns
for call in [
    lambda: LogisticRegression(1).fit(wide, [0, 1, 0, 1]).coef_standard_error_,
    lambda: LDA(0.5).fit(wide, [0, 1, 0, 1]).covariance_,
    lambda: NaiveBayes("multinomial").fit(line, line).predict(line),
    lambda: IntervalClassifier(15_000).fit(line, line % 2),
    lambda: sample_means("coin", 1, 10**9),
    lambda: running_means("coin", range(1, 10**9), 1),
    lambda: tail_frequencies("coin", 10**6, 0.1, 10**11),
    lambda: regret_curve([0, 1], {"it": UCB()}, line + 1, 10**5),
    lambda: repeat(lambda rng: 0, 10**8),
    lambda: GaussianClasses([0, 1]).sample(10**9),
    lambda: CurveOnCube(lambda x: 0.5, 1000).bayes_risk,
]:
    try:
        call()
    except ValueError as error:
        print("of memory" in str(error))
"""
    assert run(script) == ["3"] + ["True"] * 11
