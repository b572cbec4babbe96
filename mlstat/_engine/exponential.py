"""A power of two that vectorises, which the library's exponential does not under numba.

It uses the usual range reduction: 2**t = 2**k * 2**r, with k whole and |r| <= 1/2. The first
factor is written straight into a float's exponent bits, and the second is a polynomial.
"""

import numpy as np

from mlstat._engine.compiler import fused

LOG2_E = 1.4426950408889634
# Adding this rounds to a whole number, and leaves its biased exponent in the lowest bits.
ROUNDER = 1.5 * 2.0**52 + 1023
# A polynomial for 2**r on [-1/2, 1/2], from the highest power down.
_POLYNOMIAL = (
    1.325497460306718e-06,
    1.531007807039615e-05,
    0.00015403457039410448,
    0.0013333450573018062,
    0.009618129157656703,
    0.055504109412010456,
    0.24022650695821055,
    0.6931471805459343,
    1.0,
)


@fused
def horner(polynomial: tuple[float, ...], x: float) -> float:
    """The value at x of a polynomial whose coefficients run from the highest power down."""
    value = polynomial[0]
    for coefficient in polynomial[1:]:
        value = value * x + coefficient
    return value


@fused
def exp2(t: float) -> float:
    """2**t for t < 1023, to a relative 1.1e-12; exactly 0 from t = -1023 down, and for NaN."""
    t = t if t > -1023.0 else -1023.0
    rounded = t + ROUNDER
    p = horner(_POLYNOMIAL, t - (rounded - ROUNDER))
    bits = np.float64(rounded).view(np.int64)
    return p * np.int64(bits << 52).view(np.float64)


@fused
def floor_log2(value: float) -> float:
    """The binary exponent of a non-negative number, and -1023 for 0."""
    return float((np.float64(value).view(np.int64) >> 52) - 1023)
