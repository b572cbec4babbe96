"""How Newton's method for the score interval ends."""

import math
from itertools import product

import numpy as np
import pytest

from mlstat.ab import _score


def after(steps, monkeypatch, *arguments):
    monkeypatch.setattr(_score, "MOST_STEPS", steps)
    return np.array(_score.score_interval(*arguments))


def test_it_settles_long_before_the_limit_at_any_scale(monkeypatch):
    rng, shape = np.random.default_rng(0), (5000, 2)
    n = np.ceil(10 ** rng.uniform(0, 15.9, shape))
    rare = np.floor(n * rng.random(shape) ** rng.choice([1, 10, 100, 1000], shape))
    k, z = np.where(rng.random(shape) < 0.5, rare, n - rare), 10 ** rng.uniform(-3, 9, len(n))
    ends = _score.score_interval(k, n, z)
    np.testing.assert_array_equal(after(15, monkeypatch, k, n, z), ends)
    np.testing.assert_array_equal(after(16, monkeypatch, k, n, z), ends)


def test_rounding_never_takes_an_end_beyond_one():
    arms = [(k, n) for n in range(1, 15) for k in range(n + 1)]
    k, n = np.array(list(product(arms, repeat=2)), float).transpose(2, 0, 1)
    assert np.abs(_score.score_interval(k, n, np.array(1e10))).max() == 1


@pytest.mark.parametrize("share", [0.95, 1.05])
@pytest.mark.parametrize(("pull", "tolerance"), [(8, 0.5e-13 + 1e-15), (2**20, 1e-15)])
def test_it_stops_within_1e_13_of_the_distance_plus_1e_15_of_the_rates(
    monkeypatch, pull, tolerance, share
):
    """At z = 2, arm A alone moves by 4 / pull. The start misses what B adds: pull / n_b^2."""
    n_b = round(math.sqrt(pull / (share * tolerance)))
    experiment = np.array([0.0, 1]), np.array([pull - 4.0, n_b]), np.array(2.0)
    start, end = (after(steps, monkeypatch, *experiment)[0] for steps in (1, 50))
    assert (start == end) == (share < 1)
