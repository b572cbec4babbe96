"""The time that a reader waits for a whole notebook, on one core as on Binder."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

NOTEBOOKS = Path("_build/html/notebooks")
# The book's environment has what the notebooks import, and a kernel.
PROGRAMS = Path(".venv/bin").absolute()


def names() -> list[str]:
    """The notebooks that `make book` has built for readers."""
    return sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb"))


def cold_and_cached(chosen: list[str]) -> Iterator[tuple[float, float]]:
    """For each notebook, the seconds with an empty numba cache, and with the one that this leaves.

    Each runs in a new kernel, on a core of its own. Only Linux can tie a process to a core.
    """
    cores = sorted(os.sched_getaffinity(0))
    free: SimpleQueue[int] = SimpleQueue()
    for core in cores:
        free.put(core)

    def run_twice(name: str) -> tuple[float, float]:
        core = free.get()
        try:
            with tempfile.TemporaryDirectory() as folder:
                notebook = shutil.copy(NOTEBOOKS / f"{name}.ipynb", folder)
                return _seconds(Path(notebook), core), _seconds(Path(notebook), core)
        finally:
            free.put(core)

    with ThreadPoolExecutor(len(cores)) as pool:
        yield from pool.map(run_twice, chosen)


def _seconds(notebook: Path, core: int) -> float:
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")} | {
        "NUMBA_CACHE_DIR": str(notebook.with_name("cache")),
        "PATH": os.pathsep.join([str(PROGRAMS), os.environ["PATH"]]),
    }
    command = ["taskset", "--cpu-list", str(core), "jupyter-execute", str(notebook)]
    start = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{notebook.name} failed:\n{done.stderr}")
    return time.perf_counter() - start
