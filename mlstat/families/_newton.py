"""Newton's method for the convex problems of fitting, and derivatives for those who give none."""

from collections.abc import Callable

import numpy as np

from mlstat._checks import Floats

Scalar = Callable[[Floats], float]
Derivatives = Callable[[Floats], tuple[Floats, Floats]]


def differences(g: Scalar, theta: Floats) -> tuple[Floats, Floats]:
    """The gradient and Hessian of a convex g, which is infinite outside its domain."""
    centre = g(theta)

    def change(step: Floats) -> float:
        return g(theta + step) - g(theta - step)

    def resize(step: Floats, longest: Floats) -> None:
        """So that g bends by about 1e-6 whatever the units, and is nearly a parabola."""
        for _ in range(60):
            bend = g(theta + 2 * step) - 2 * centre + g(theta - 2 * step)
            if bend <= 2e-5 and (bend >= 1e-6 or (abs(step) > longest).any()):
                break
            step *= 0.3 if bend > 2e-5 else 3
        while bend > 1e-12 and abs(change(2 * step) - 2 * change(step)) > bend / 50:
            step /= 2
            bend /= 4

    steps, axes = np.diag(1e-3 * abs(theta)), np.eye(len(theta))
    # An entry that is 0, or so small that g does not feel it, says nothing about its units.
    unfelt = [1 + abs(g(theta + step) - centre) == 1 for step in steps]
    steps = np.maximum(steps, 1e-3 * np.diag(unfelt))
    longest = np.full(len(theta), np.inf)
    for _ in range(4):  # where the statistics are nearly dependent, turn to their principal axes
        steps = axes.T @ steps
        for step in steps:
            resize(step, longest)
        # Along a direction in which g is linear, a step must not grow for ever.
        longest = np.minimum(longest, np.maximum(abs(theta), 100 * abs(steps).max(axis=0)))
        sums = np.array(
            [
                [
                    g(theta + a + b) + g(theta - a - b) - g(theta + a - b) - g(theta - a + b)
                    for a in steps
                ]
                for b in steps
            ]
        )
        if not np.isfinite(sums).all() or abs(centre) > 1e8:  # rounding would drown the bends
            return np.full_like(theta, np.nan), sums * np.nan
        bends, axes = np.linalg.eigh(sums)
        if bends[0] > 1e-2 * bends[-1]:
            break
    slopes = np.array([8 * change(step) - change(2 * step) for step in steps]) / 12
    inverse = np.linalg.inv(steps)
    return inverse @ slopes, inverse @ sums @ inverse.T / 4


def minimise(
    g: Scalar, derivatives: Derivatives, mean: Floats, start: Floats, l1: float, l2: float
) -> Floats | None:
    """The minimiser of g - <mean, theta> + l1 |theta|_1 + l2 |theta|^2 / 2, if there is one."""

    def objective(theta: Floats) -> float:
        return float(g(theta) - mean @ theta + l1 * abs(theta).sum() + l2 * theta @ theta / 2)

    theta = start
    for _ in range(300):
        gradient, hessian = derivatives(theta)
        hessian = hessian + l2 * np.eye(len(theta))
        if not (np.isfinite(hessian).all() and (np.diag(hessian) > 0).all()):
            return None
        step = _newton_step(gradient - mean + l2 * theta, hessian, theta, l1)
        value = objective(theta)
        rounding = 1e-14 * (1 + abs(g(theta)) + abs(mean) @ abs(theta))
        # Rounding can make a Hessian indefinite, and a negative decrement is no sign of success.
        decrement, length = abs(step @ hessian @ step), 1.0
        # So short a step needs no check, and rounding in g could fail it.
        if not (abs(step) <= 1e-3 * abs(theta)).all() or g(theta + step) == np.inf:
            while (
                length > 1e-30
                and not objective(theta + length * step)
                <= value + rounding - length * decrement / 4
            ):
                length /= 2
        theta = theta + length * step
        if decrement < 1e-6 * rounding or (
            decrement < rounding and (abs(step) <= 1e-6 * abs(theta)).all()
        ):
            # On the way to infinity the steps also stop paying, but the objective never turns up.
            travelled = theta - start
            fled = (
                objective(start) > value + 1e6 * rounding
                and objective(theta + travelled) <= value + 10 * rounding
            )
            return None if fled else theta
    return None


def _newton_step(gradient: Floats, hessian: Floats, theta: Floats, l1: float) -> Floats:
    """The step that minimises the quadratic model plus the L1 penalty."""
    if l1 == 0:
        return _solve(hessian, -gradient)
    step, units = np.zeros(len(theta)), np.sqrt(np.diag(hessian))
    for _ in range(500):
        before = step.copy()
        for j, curvature in enumerate(np.diag(hessian)):  # coordinate descent finds the signs
            free = theta[j] + step[j] - (gradient[j] + hessian[j] @ step) / curvature
            step[j] = np.sign(free) * max(abs(free) - l1 / curvature, 0) - theta[j]
        # Given the signs the model is quadratic: solve it, and again if a coordinate reaches 0.
        while len(on := np.flatnonzero(theta + step)):
            point = (theta + step)[on]
            slope = (gradient + hessian @ step)[on] + l1 * np.sign(point)
            move = _solve(hessian[np.ix_(on, on)], -slope)
            overshoots = -move / point
            if not overshoots.max() > 1:
                step[on] += move
                break
            step[on] += move / overshoots.max()
            first = on[overshoots.argmax()]
            step[first] = -theta[first]
        if abs((step - before) * units).max() <= 1e-8 * abs(step * units).max():
            break
    return step


def _solve(hessian: Floats, right: Floats) -> Floats:
    """In any units, and also where a common shift of theta changes nothing."""
    units = np.sqrt(np.diag(hessian))
    return np.linalg.lstsq(hessian / np.outer(units, units), right / units)[0] / units
