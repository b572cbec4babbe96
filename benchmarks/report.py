"""Run the benchmarks, and write their tables."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from benchmarks import accuracy, data, harness, notebooks, start_up
from benchmarks.harness import Contest, Row, Sweep, Workload

FEW_POINTS, MANY_QUERIES = 100, 10_000
SLOW_PEER_MS = 10


def _table(heads: str, lines: Iterable[list[str]], path: Path) -> None:
    """Print each line as it arrives. A heading that ends in ':' is that of a column of numbers."""
    names = heads.split("|")
    head = [[name.rstrip(":") for name in names], ["--:" if n[-1] == ":" else "---" for n in names]]
    with path.open("w", encoding="utf-8") as file:
        for cells in itertools.chain(head, lines):
            print(line := f"| {' | '.join(cells)} |", flush=True)
            print(line, file=file)
    print()


def _figures(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def _ratio(value: float) -> str:
    return f"{value:.2f}" if value < 0.1 else f"{value:.1f}"


def rows(chosen: list[Row], folder: Path) -> None:
    """Race each row."""
    heads = "Work|ms:|Fastest peer, ms|Ratio:|Thread gain:|MB:"
    _table(heads, map(_row_line, chosen), folder / "rows.md")


def _row_line(row: Row) -> list[str]:
    contest = row.contest()
    seconds = harness.run(contest)
    ours = seconds.pop("mlstat")
    race = _against_fastest(ours, seconds)
    gain = harness.on_one_thread(contest.ours) / ours
    megabytes = harness.peak_megabytes(contest.ours)
    return [row.name, _figures(1000 * ours), *race, f"{gain:.1f}", f"{megabytes:.1f}"]


def sweeps(chosen: list[Sweep], folder: Path) -> None:
    """For each sweep, the slowest case at each size, and the worst ratios. Every case is logged."""
    heads = "Work|d|Usual n:|ms at n:|at 10 n:|MB:|Least ratio:|Against a slow peer"
    with (folder / "sweeps.log").open("w", encoding="utf-8", buffering=1) as log:
        _table(heads, (_sweep_line(sweep, log) for sweep in chosen), folder / "sweeps.md")


def _sweep_line(sweep: Sweep, log: TextIO) -> list[str]:
    slowest = dict.fromkeys([FEW_POINTS, sweep.usual_size, 10 * sweep.usual_size], 0.0)
    most_memory, races = 0.0, []
    for shape, n, queries, d in _cases(sweep, slowest):
        case = f"{shape}, {n:,} by {queries:,}, d = {d}"
        try:
            contest = sweep.contest(data.draw(shape, n, d), data.draw(shape, queries, d, seed=1))
            seconds, peers, megabytes = harness.run_briefly(contest)
        except Exception as error:
            error.add_note(f"in {sweep.name}: {case}")
            raise
        slowest[n], most_memory = max(slowest[n], seconds), max(most_memory, megabytes)
        cells = [sweep.name, case, _figures(1000 * seconds), *_against_fastest(seconds, peers)]
        print(*cells, sep="\t", file=log)
        if peers:
            races.append((min(peers.values()) / seconds, min(peers.values()), case))
    slow = [race for race in races if 1000 * race[1] > SLOW_PEER_MS]
    return [
        sweep.name,
        ", ".join(map(str, sweep.dimensions)),
        f"{sweep.usual_size:,}",
        *(_figures(1000 * seconds) for n, seconds in slowest.items() if n > FEW_POINTS),
        f"{most_memory:.0f}",
        _ratio(min(races)[0]) if races else "no peer",
        f"{_ratio(min(slow)[0])}: {min(slow)[2]}" if slow else "",
    ]


def _cases(sweep: Sweep, sizes: Iterable[int]) -> Iterator[tuple[str, int, int, int]]:
    for d, n, shape in itertools.product(sweep.dimensions, sizes, data.SHAPES):
        yield shape, n, min(n, MANY_QUERIES), d
        if not sweep.mostly_fit:
            yield shape, n, 1, d


def workloads(chosen: list[Workload], folder: Path) -> None:
    """Race each workload at its usual size, and at ten times that."""
    heads = "Work|ms:|Fastest peer, ms|Ratio:|MB:|Ten times the|ms:|Ratio:|MB:"
    _table(heads, map(_workload_line, chosen), folder / "workloads.md")


def _workload_line(workload: Workload) -> list[str]:
    usual = _race_cells(workload.contest(1))
    if workload.refused_when_larger:
        seconds = harness.seconds_to_refuse(workload.contest(10).ours)
        return [workload.name, *usual, workload.grows, _figures(1000 * seconds), "refused", ""]
    milliseconds, _, ratio, megabytes = _race_cells(workload.contest(10))
    return [workload.name, *usual, workload.grows, milliseconds, ratio, megabytes]


def _race_cells(contest: Contest) -> list[str]:
    ours, peers, megabytes = harness.run_briefly(contest)
    return [_figures(1000 * ours), *_against_fastest(ours, peers), f"{megabytes:.0f}"]


def _against_fastest(ours: float, peers: dict[str, float]) -> list[str]:
    if not peers:
        return ["none", ""]
    peer = min(peers, key=peers.__getitem__)
    return [f"{peer} {_figures(1000 * peers[peer])}", _ratio(peers[peer] / ours)]


def start_up_times(names: list[str], folder: Path) -> None:
    """Run each program in a new process, twice."""
    lines = ([name, *(f"{s:.1f}" for s in start_up.cold_and_cached(name))] for name in names)
    _table("First result|Cold, s:|Cached, s:", lines, folder / "start-up.md")


def notebook_times(names: list[str], folder: Path) -> None:
    """Run each reader's notebook in a new kernel, twice."""
    times = zip(names, notebooks.cold_and_cached(names), strict=True)
    lines = ([f"`{name}`", *(f"{s:.0f}" for s in seconds)] for name, seconds in times)
    _table("Notebook|Cold, s:|Cached, s:", lines, folder / "notebooks.md")


def accuracy_tables(names: list[str], folder: Path) -> None:
    """Compare the defaults' predictions with the peers'."""
    for name in names:
        heads, lines = accuracy.TABLES[name]
        _table(heads, lines(), folder / f"accuracy-{name}.md")
