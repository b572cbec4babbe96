"""What equal values in a sample say about how it was recorded: rounding, limits and copies."""

import numpy as np
from numpy.typing import NDArray

from mlstat._checks import Floats, Integers

FEWEST_INPUTS = 20  # fewer are a table of settings, whose rows may well recur
HARMLESS_COPIES = 0.1  # so small a share of the rows hardly moves a choice


def without_rounding_noise(x: Floats) -> Floats:
    """Make equal the values that only arithmetic has parted, such as 0.3 and 0.4 - 0.1."""
    cleaned = x.copy()
    for column in cleaned.T:
        distinct = distinct_values(np.ascontiguousarray(column))
        gaps = np.diff(distinct)
        noise = 1e-11 * (distinct[3 * len(distinct) // 4] - distinct[len(distinct) // 4])
        # Real detail on so fine a scale would leave gaps of every size in between.
        if gaps.min(initial=np.inf) <= noise and not ((gaps > noise) & (gaps < 1e4 * noise)).any():
            starts, stops = np.append(True, gaps > noise), np.append(gaps > noise, True)
            is_cluster = distinct[stops] - distinct[starts] > 10 * noise  # too long a run for noise
            kept = distinct[starts | is_cluster[starts.cumsum() - 1]]
            column[:] = kept[kept.searchsorted(column, side="right") - 1]
    return cleaned


def in_order(values: Floats) -> Floats:
    """As `np.sort`, but quick if they are sorted already."""
    return values if (values[..., 1:] >= values[..., :-1]).all() else np.sort(values)


def distinct_values(values: Floats) -> Floats:
    """As `np.unique`, but quick if they are sorted already."""
    ordered = in_order(values)
    repeats = ordered[1:] == ordered[:-1]
    return ordered[np.append(True, ~repeats)] if repeats.any() else ordered


def rounding_steps(x: Floats) -> Floats:
    """The step to which each column was rounded, or 0."""
    return np.array([_rounding_step(column) for column in x.T])


def _rounding_step(column: Floats) -> float:
    """The even spacing of the common values, or 0 if they have none.

    Rare values in between do not count, so this is the coarser step where two are mixed.
    """
    values, counts = np.unique(column, return_counts=True)
    steps = [0.0]
    top = counts.max()
    if len(counts) > 1 and top > 4 * (second := np.partition(counts, -2)[-2]):
        top = second  # a point mass would hide the heaping at round numbers
    for least in (top / 2, top / 4, 0) if counts.max() > 1 else ():
        gaps = np.sort(np.diff(values[counts >= least]))
        if len(gaps) and (least == 0 or (least >= 2 and len(gaps) >= 3)):
            step = gaps[(len(gaps) - 1) // 2]
            even = np.count_nonzero(abs(gaps - step) <= 1e-3 * step)
            steps.append(
                step if even > 0.6 * len(gaps) and even >= min(3, len(values) - 1) else 0.0
            )
    return float(max(steps))


def rounded(x: Floats, steps: Floats) -> Floats:
    """Round each column that has a step, as its most common value was."""
    result = x.copy()
    for column, step in zip(result.T, steps, strict=True):
        if step:
            values, counts = np.unique(column, return_counts=True)
            origin = values[counts.argmax()]
            # Just over one half, so that the units do not decide where a midpoint goes.
            column[:] = origin + step * np.floor((column - origin) / step + 0.5001)
    return result


def uneven_steps(values: Floats, masses: Floats) -> Floats:
    """The spacing at each sorted value if it changes only slowly, as in logs of counts; else 0."""
    gaps = np.pad(np.diff(values), 1, mode="edge")
    shorter, longer = np.minimum(gaps[:-1], gaps[1:]), np.maximum(gaps[:-1], gaps[1:])
    is_even = shorter > 0.75 * longer  # by chance, one time in seven
    return shorter * (masses[is_even].sum() > 0.6 * masses.sum())


def pile_shares(x: Floats) -> Floats:
    """For a row that is piled up at the floor or ceiling of a line, its pile's share; else 0.

    A pile, such as the zeros of a claims table, has ten times the rows of the next few values.
    """
    shares = np.zeros(len(x))
    if x.shape[1] == 1:
        values, counts = np.unique(x, return_counts=True)
        for end, others in ((0, counts[1:]), (-1, counts[-2::-1])) if len(values) > 20 else ():
            if counts[end] >= max(10 * others[:10].mean(), 2 * others[:20].max()):
                shares[x[:, 0] == values[end]] = counts[end] / len(x)
    return shares


def capped(masses: Floats) -> Floats:
    """The masses of sorted points, each at most ten times its neighbours' or the median."""
    padded = np.pad(masses, 1, mode="reflect")
    return np.minimum(
        masses, 10 * np.maximum(np.maximum(padded[:-2], padded[2:]), np.median(masses))
    )


def copies(x: Floats, y: Floats) -> tuple[Integers, Integers]:
    """The first of each run of equal rows (x, y), which are in canonical order, and its length.

    A table that was pasted several times counts once.
    """
    starts = np.flatnonzero(_differs_from_last(x) | _differs_from_last(y))
    counts = np.diff(starts, append=len(x))
    if FEWEST_INPUTS <= len(starts) < len(x):
        counts //= np.gcd.reduce(counts)
    return starts, counts


def _differs_from_last(table: Floats) -> NDArray[np.bool_]:
    return np.append(True, (table[1:] != table[:-1]).any(axis=1))


def without_resampling(x: Floats, y: Floats) -> Integers:
    """The rows that are left once the copies made by pasting or resampling are set aside.

    Copies would predict each other's noise, and so fool leave-one-out. Equal rows also arise by
    chance, where x and y are both discrete. But then a response matches one at the next input
    about as often as it matches one at its own.
    """
    starts, counts = copies(x, y)
    site = _differs_from_last(x[starts]).cumsum() - 1
    sizes = np.bincount(site, counts)
    if len(starts) < (1 - HARMLESS_COPIES) * counts.sum() and len(sizes) >= FEWEST_INPUTS:
        value = np.unique(y[starts], axis=0, return_inverse=True)[1].ravel()
        keys = value + len(starts) * site
        _, here, there = np.intersect1d(keys + len(starts), keys, return_indices=True)
        tied = sizes[site] > 1
        matches = counts[tied] * (counts[tied] - 1) / (sizes[site[tied]] - 1)
        own = matches.sum() / counts[tied].sum()
        chance = np.sum(counts[here] * counts[there] / sizes[site[there]]) / sizes[:-1].sum()
        if own * (1 - chance) > 4 * chance * (1 - own):  # the odds ratio
            return starts
    return np.repeat(starts, counts)
