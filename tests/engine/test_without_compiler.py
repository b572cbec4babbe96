"""With NUMBA_DISABLE_JIT=1, as under a debugger, every loop gives the compiled loop's values."""

import importlib
import os
import pickle
import pkgutil
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import sparse

from mlstat import _costs, _engine, estimators, simulations, weights
from mlstat._engine import binning, shells


@_costs.many_fits()
def results():
    """Small problems that reach every loop between them."""
    rng, found = np.random.default_rng(0), {}
    for d in (1, 2, 3, 7):
        x, y = rng.normal(size=(530 if d == 7 else 140, d)).round(1), rng.normal(size=530)
        y, query = y[: len(x)], np.vstack([x[:4] + 0.03, np.full(d, 40.0)])
        kernels = ["gaussian", "laplace", "epanechnikov", "uniform"]
        for kernel in kernels:
            density = estimators.KernelDensity(1.5, kernel=kernel).fit(x)
            found[d, kernel] = density.score_samples(query)
        with mock.patch.object(_costs, "DIRECT_WORK", 0):
            density = estimators.KernelDensity(1.5).fit(x)
            found[d, "tree"] = density.score_samples(np.vstack([query, x[:3]]))
        rules = [weights.KernelWeights(1.5, kernel=kernel) for kernel in kernels]
        for rule in [
            *rules,
            weights.NeighborWeights(9),
            weights.AdaptiveWeights(40),
            weights.HistogramWeights(0.75),
        ]:
            for degree in (0, 1):
                smoother = estimators.LocalRegressor(rule, degree=degree).fit(x, y)
                found[d, repr(rule), degree] = smoother.predict(query[:4])
        found[d, "weights"] = weights.KernelWeights(1.5).matrix(x, query)
        if d <= 2:  # only large problems take these routes by themselves
            box, h = (x.min(axis=0), x.max(axis=0)), np.ones(d)
            found[d, "bins"] = binning.binned_sums(x, np.empty(0), box, h, [y[:3]] * d)
    ends = np.array([1.0, 2, 30, len(x) - 1])
    found["shells"] = shells.shell_totals(x, x.T[:2].copy(), np.arange(3), ends, False, int)
    wide = rng.normal(size=(20, 12))
    found["products"] = estimators.KernelDensity(2).fit(wide).score_samples(wide)
    found["transform"] = estimators.KernelDensity(1).fit(y).pdf(y[:200])
    x, y, labels = x[:40, :2], y[:40], np.arange(40) % 3
    found["leave one out"] = estimators.leave_one_out_score(x, 0.5)
    with mock.patch.object(_costs, "PLAIN_NEIGHBORS", 0):
        found["widened"] = estimators.KernelDensity(0.1, neighbors=20).fit(y).pdf(y)
    counts = sparse.csr_array(rng.poisson(1, (40, 3)))
    found["line"] = estimators.LeastSquares().fit(x, y).predict(x)
    found["logistic"] = estimators.LogisticRegression().fit(x, labels).predict_proba(x)
    found["counts"] = estimators.NaiveBayes().fit(counts, labels).predict_proba(counts)
    texts = ["Win a prize, win!", "an extraordinarily long word", "café extraordinarily", ""]
    found["texts"] = estimators.TextNaiveBayes().fit(texts, labels[:4]).predict_proba(texts)
    for law in ["uniform", "normal", "cauchy", "die", simulations.Die(np.full(200, 1 / 200))]:
        found["means", str(law)[:9]] = simulations.sample_means(law, 21, 5, seed=1)
    policies = [simulations.ExploreThenCommit(3), simulations.UCB(), simulations.ThompsonSampling()]
    curve = simulations.regret_curve([0.4, 0.6], dict(zip("abc", policies, strict=True)), [30], 3)
    found["regret"] = list(curve.regret.values())
    return found


def loops():
    names = [module.name for module in pkgutil.iter_modules(_engine.__path__, "mlstat._engine.")]
    members = [f for name in names for f in vars(importlib.import_module(name)).values()]
    wrapped = {f.__wrapped__ for f in members if hasattr(f, "__wrapped__")}
    return {f for f in wrapped if not f.__module__.endswith(("threads", "_progress"))}


def test_every_loop_gives_the_same_values_as_plain_python(tmp_path):
    command = [sys.executable, "-W", "error::RuntimeWarning", __file__, tmp_path / "results"]
    subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
    plain, never_run = pickle.loads((tmp_path / "results").read_bytes())
    assert not never_run, "add a problem to `results` that reaches these loops"
    for name, values in results().items():
        np.testing.assert_allclose(plain[name], values, rtol=1e-9, atol=1e-12, err_msg=str(name))


if __name__ == "__main__":
    called = set()
    for trace in (sys.settrace, threading.settrace):
        trace(lambda frame, *_: called.add(frame.f_code))
    found = results()
    never_run = [
        f.__qualname__
        for f in loops()
        if f.__module__.startswith("mlstat._engine") and f.__code__ not in called
    ]
    Path(sys.argv[1]).write_bytes(pickle.dumps((found, never_run)))
