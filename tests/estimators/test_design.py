"""The frame of a linear fit, and which directions count as more than rounding."""

import statistics

import numpy as np
import pytest

from mlstat.estimators._design import EPSILON, Frame, standardise, whitening


def test_the_anchor_is_the_median_of_a_few_evenly_spaced_rows():
    values = np.random.default_rng(0).normal(size=200)
    for n in range(1, 200):
        every = next(k for k in range(1, 9) if 64 * k > n)
        _, frame = standardise(values[:n, None].copy())
        assert frame.anchor[0] == statistics.median_high(values[:n:every])


@pytest.mark.parametrize(("anchor", "offset"), [(0, 0), (60, 20), (-60, 20)])
@pytest.mark.parametrize("excess", [-0.25, 0.25])
def test_a_direction_is_real_once_it_exceeds_all_rounding(anchor, offset, excess):
    # Rounding costs the column its mean in units of its spread, then 4 for standardising it, and
    # 16 times the largest deviation for the decomposition: all in units of EPSILON.
    unit, largest = 2, 3
    deviation = EPSILON * (abs(anchor + offset) / unit + 4 + 16 * largest + excess)
    z = np.array([[2 * largest, 0, 0, 0], [0, 2 * deviation, 0, 0]])
    frame = Frame(np.array([0, anchor]), np.array([0, offset]), np.array([1, unit]))
    assert len(whitening(z, frame)) == 1 + (excess > 0)
