import math

import numpy as np

from mlstat._engine.exponential import exp2, floor_log2


def test_relative_error_and_edges():
    powers = np.random.default_rng(0).uniform(-1020, 1020, 20_000)
    np.testing.assert_allclose([exp2(t) for t in powers], np.exp2(powers), rtol=1.1e-12)
    assert [exp2(t) for t in (0.0, -1023.0, -1e300, -np.inf, np.nan)] == [1, 0, 0, 0, 0]


def test_the_binary_exponent_steps_at_each_power_of_two():
    for power in range(-1021, 1024):
        value = math.ldexp(1, power)
        assert (floor_log2(math.nextafter(value, 0)), floor_log2(value)) == (power - 1, power)
    assert floor_log2(0.0) == -1023
