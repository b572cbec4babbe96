import os
import subprocess
import sys

import numpy as np
import pytest

from mlstat import bounds, families, plots
from mlstat import estimators as est
from mlstat import simulations as sim
from mlstat._memory import available_bytes
from mlstat.weights import NeighborWeights

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

MB = 10**6


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/", {"memory.max": 500 * MB}),
        ("0::/pod/job", {"pod/job/memory.max": "max", "pod/memory.max": 500 * MB}),
        ("0::/pod/job", {"pod/job/memory.max": 500 * MB, "pod/memory.max": 700 * MB}),
        ("3:cpu:/\n2:memory:/unmounted\n0::/", {"memory/memory.limit_in_bytes": 500 * MB}),
    ],
)
def test_the_tightest_limit_of_a_container_counts(tmp_path, groups, limits):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert available_bytes(tmp_path) == 500 * MB
    assert available_bytes(tmp_path / "no container") > 500 * MB


def test_a_request_is_refused_when_it_exceeds_the_room_under_an_address_space_cap():
    script = """
import resource, numpy
from mlstat._checks import fits_in_memory
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 500 * 10**6,) * 2)
fits_in_memory(40 * 10**6, "the first")
held = numpy.empty(40 * 10**6)
fits_in_memory(40 * 10**6, "the second")
"""
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "ValueError: the second needs 320 MB of memory, and this process can have 1" in errors


@pytest.mark.parametrize(
    ("usage", "cap", "room"),
    [("700 200 5", None, 800), ("700 200 5", 900, 200), ("700 200 5", 600, 0), ("", 900, 900)],
)
def test_the_room_is_a_limit_less_what_counts_against_it(tmp_path, monkeypatch, usage, cap, room):
    """All in pages, on a machine that has 1000. `usage` is those mapped, then those resident."""
    import resource

    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/statm").write_text(usage)
    monkeypatch.setattr(os, "sysconf", {"SC_PAGE_SIZE": 10, "SC_PHYS_PAGES": 1000}.get)
    soft = resource.RLIM_INFINITY if cap is None else 10 * cap
    monkeypatch.setattr(resource, "getrlimit", lambda _: (soft, resource.RLIM_INFINITY))
    assert available_bytes(tmp_path) == 10 * room


def test_a_control_group_may_have_a_colon_in_its_name(tmp_path):
    for name, text in {"proc/self/cgroup": "0::/a:b", "sys/fs/cgroup/a:b/memory.max": "9"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert available_bytes(tmp_path) == 9


HUGE, MANY = 10**14, np.arange(10.0**6)
RULE, SQUARE = NeighborWeights(2), sim.CurveOnCube(lambda x: x[:, 0], dimension=2)


@pytest.mark.parametrize(
    "call",
    [
        lambda: bounds.Hoeffding().tail(1 + MANY[:, None], MANY),
        lambda: bounds.wilson(MANY[:, None], 1 + MANY),
        lambda: bounds.rademacher_complexity(np.mean, HUGE),
        lambda: bounds.rademacher_complexity(np.mean, 100, HUGE),
        lambda: families.Gaussian(10**7),
        lambda: families.Categorical(HUGE),
        lambda: families.Categorical(10**6).hessian(0 * MANY),
        lambda: families.Categorical(10**6).statistic(MANY),
        lambda: families.Dirichlet(10**6).hessian(1 + MANY),
        lambda: plots.reliability([0, 1], [0, 1], bins=HUGE),
        lambda: RULE.matrix(MANY, MANY),
        lambda: est.KernelDensity(1).fit([0, 1]).sample(HUGE, seed=0),
        lambda: est.KernelDensity(1).fit(np.eye(2)).grid(10**7),
        lambda: est.LocalClassifier(RULE).fit(MANY, MANY).predict_proba(MANY),
        lambda: est.LDA().fit([MANY, MANY + 1, -MANY, 2 * MANY], [0, 0, 1, 1]),
        lambda: SQUARE.sample(HUGE),
        lambda: sim.CurveOnCube(np.sqrt, 10**6).bayes_risk,
        lambda: sim.repeat(np.mean, HUGE),
        lambda: sim.running_means("coin", [1, 2, 3], HUGE),
        lambda: sim.running_means("coin", range(1, HUGE), 2),
        lambda: sim.regret_curve([0, 1], {"it": sim.UCB()}, [5], HUGE),
        lambda: sim.stone_conditions(SQUARE, RULE, [HUGE]),
    ],
)
def test_an_impossible_size_is_refused_with_what_it_needs(call):
    with pytest.raises(ValueError, match="GB of memory"):
        call()
