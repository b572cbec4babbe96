"""Run the timings and accuracy tables whose names contain the arguments, or all of them."""

import os
import sys
from pathlib import Path

THREADS = "2"
RESULTS = Path("_build/benchmarks")


def main(wanted: str) -> None:
    """Print Markdown tables. An answer that disagrees is an error; a slow row is only reported."""
    # These are read when the libraries load.
    for variable in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = THREADS

    from benchmarks import (
        accuracy,
        densities,
        families,
        models,
        notebooks,
        report,
        simulations,
        smoothers,
        start_up,
        tails,
        workloads,
    )

    def is_wanted(kind: str, name: str) -> bool:
        return wanted.lower() in f"{kind}: {name}".lower()

    parts = [densities, smoothers, models, simulations, tails, families]
    rows = [row for part in parts for row in part.ROWS if is_wanted("rows", row.name)]
    sweeps = [
        s for part in parts for s in getattr(part, "SWEEPS", []) if is_wanted("sweeps", s.name)
    ]
    jobs = [job for job in workloads.WORKLOADS if is_wanted("workloads", job.name)]
    programs = [name for name in start_up.PROGRAMS if is_wanted("start-up", name)]
    chapters = [name for name in notebooks.names() if is_wanted("notebooks", name)]
    scores = [name for name in accuracy.TABLES if is_wanted("accuracy", name)]
    if not (rows or sweeps or jobs or programs or chapters or scores):
        sys.exit(f"no name contains {wanted!r}; the notebooks have names after `make book`")
    RESULTS.mkdir(parents=True, exist_ok=True)
    if rows:
        report.rows(rows, RESULTS)
    if sweeps:
        report.sweeps(sweeps, RESULTS)
    if jobs:
        report.workloads(jobs, RESULTS)
    if programs:
        report.start_up_times(programs, RESULTS)
    if chapters:
        report.notebook_times(chapters, RESULTS)
    report.accuracy_tables(scores, RESULTS)
    print(f"The tables are in {RESULTS}")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))
