"""Seeded repetitions of anything, and tables of their means."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mlstat import _checks, _costs
from mlstat._checks import Floats, Integers, Seed
from mlstat._progress import progress, stretches
from mlstat._tables import text_table

Outcome = TypeVar("Outcome")


def repeat(
    experiment: Callable[[np.random.Generator], ArrayLike],
    repetitions: int,
    seed: Seed = 0,
    executor: Executor | None = None,
) -> NDArray[Any]:
    """Stack the results of `experiment(rng)`, each run with an independent generator.

        result[i] = experiment(the i-th generator spawned from seed)

    Repetitions run on several threads, or on any `concurrent.futures` executor, so the experiment
    must not change shared state. The seed fixes the result bit for bit, wherever they run.

    Args:
        experiment: A function of a NumPy generator that returns a number or an array.
        repetitions: How many times to repeat the experiment.
        seed: An integer or a NumPy generator, which fixes the draws.
        executor: A `concurrent.futures` executor to run on, in place of our threads.

    Returns:
        An array with one row for each repetition.

    >>> repeat(lambda rng: rng.random(3), 1000).shape
    (1000, 3)

    Taught in: ch-limits
    """
    if not callable(experiment):
        raise ValueError(f"experiment must be a function of a generator, not {experiment!r:.60}")
    return np.array(
        run_seeded(experiment, _checks.whole(repetitions, "repetitions"), seed, executor)
    )


def run_seeded(
    experiment: Callable[[np.random.Generator], Outcome],
    repetitions: int,
    seed: Seed,
    executor: Executor | None,
) -> list[Outcome]:
    """The outcomes of `repeat`, whatever they are."""
    size = min(-(-repetitions // _costs.EXECUTOR_BATCHES), _costs.SEED_BURST)

    def experiments(rngs: list[np.random.Generator]) -> list[Outcome]:
        return [experiment(rngs[i]) for i, _ in stretches(len(rngs), 1)]

    batches = run_seeded_batches(experiments, repetitions, size, seed, executor)
    return [outcome for batch in batches for outcome in batch]


def run_seeded_batches(
    experiments: Callable[[list[np.random.Generator]], Outcome],
    repetitions: int,
    size: int,
    seed: Seed,
    executor: Executor | None,
    take_turns: bool = False,
) -> list[Outcome]:
    """One outcome for each `size` repetitions. A repetition's generator does not depend on that."""
    entropy = _checks.generator(seed).integers(2**32, size=4).astype(np.uint32)
    _checks.fits_in_memory(24 * repetitions, "this number of repetitions")

    def run(batch: int) -> Outcome:
        indices = range(repetitions)[batch * size : (batch + 1) * size]
        seeds = (np.random.SeedSequence(entropy, spawn_key=[index]) for index in indices)
        with _costs.many_fits():
            return experiments(list(map(np.random.default_rng, seeds)))

    return run_all(run, -(-repetitions // size), executor, take_turns)


def run_all(
    task: Callable[[int], Outcome], count: int, executor: Executor | None, take_turns: bool = False
) -> list[Outcome]:
    """Return [task(0), ..., task(count - 1)], from our threads or from the executor."""
    _checks.fits_in_memory(24 * count, "this number of repetitions")
    if executor is None:
        from mlstat._engine.threads import in_parallel

        return in_parallel(task, count, "simulating", take_turns)
    if not callable(getattr(executor, "submit", None)):
        raise ValueError(f"executor must be a concurrent.futures executor, not {executor!r}")
    from joblib import wrap_non_picklable_objects  # so that lambdas can reach other processes

    portable, size = wrap_non_picklable_objects(task), -(-count // _costs.EXECUTOR_BATCHES)
    batches = [range(start, min(start + size, count)) for start in range(0, count, size)]
    futures, outcomes = [executor.submit(_run_batch, portable, batch) for batch in batches], []
    try:
        with progress("simulating", len(futures)) as advance:
            for future in futures:
                outcomes += future.result()
                advance()
    except BaseException:
        for future in futures:
            future.cancel()
        raise
    return outcomes


def _run_batch(task: Callable[[int], Outcome], indices: range) -> list[Outcome]:
    return [task(index) for index in indices]


def sample_sizes(sizes: ArrayLike, name: str = "sizes") -> Integers:
    """Return a flat array of positive whole numbers."""
    if isinstance(sizes, range):
        _checks.fits_in_memory(8 * len(sizes), f"{name} = {sizes}")
    values = _checks.counts(sizes, name, least=1).ravel()
    if not values.size:
        raise ValueError(f"{name} must hold at least one number")
    return values.astype(np.intp)


def by_name(names: Iterable[object], rows: Floats) -> dict[str, Floats]:
    """One row for each name."""
    return dict(zip(map(str, names), rows, strict=True))


def for_size(rule: Any, n: int) -> Any:
    """A rule is given either as itself or as a function of the sample size."""
    is_schedule = callable(rule) and not hasattr(rule, "matrix") and not hasattr(rule, "fit")
    return rule(int(n)) if is_schedule else rule


def mean_and_error(outcomes: Floats) -> tuple[Floats, Floats]:
    """The mean over the first axis, and its standard error."""
    return outcomes.mean(axis=0), outcomes.std(axis=0, ddof=1) / np.sqrt(len(outcomes))


def table(
    title: str,
    sizes: Integers,
    columns: Sequence[tuple[str, Floats, Floats]],
    counted: str = "n",
    decimals: int = 4,
) -> str:
    """One row for each n, and a column of means with standard errors for each name."""
    cells = [[counted, *map(str, sizes)]]
    for name, means, errors in columns:
        pairs = zip(means, errors, strict=True)
        cells.append([name, *(f"{m:.{decimals}f} ± {e:.{decimals}f}" for m, e in pairs)])
    return text_table(title, cells)
