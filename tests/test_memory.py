import os
import subprocess
import sys

import pytest

from mlstat._memory import available_bytes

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
