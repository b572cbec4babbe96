"""The linear program of quantile regression, by an interior-point method that ends at a vertex.

Each step is one weighted least-squares fit, and a few dozen suffice however many the columns.
Source: Portnoy and Koenker, "The Gaussian hare and the Laplacian tortoise", Statistical Science 12
(1997), with Mehrotra's predictor and corrector.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.linalg.lapack import dpotrs

from mlstat._checks import Floats
from mlstat._columns import EPSILON
from mlstat._progress import progress

SIDES = np.array([[1.0], [-1.0]])
MOST_STEPS = 200
TOLERANCE = 1e-12  # on the duality gap for each point, with residuals of size 1


def interior_point(design: Floats, y: Floats, tau: float) -> Floats | None:
    """The coefficients of least pinball loss, or None if the method breaks down.

    `room` has each dual variable's distances to its two bounds, and `parts` the negative and
    positive parts of each residual. Their products add up to the duality gap, and shrink together.
    """
    (p, n), weighted = design.shape, np.empty_like(design)
    coefficients, room = np.zeros(p), np.outer([1 - tau, tau], np.ones(n))
    parts = np.maximum(-SIDES * y, 0) + abs(y).mean() * min(tau, 1 - tau) / room / 2
    with progress("quantile regression") as advance:
        for _ in range(MOST_STEPS):
            residuals, gap = y - coefficients @ design, np.einsum("ij,ij->", room, parts)
            duals, inverse = room[0] + (tau - 1), 1 / room
            weights = 1 / np.einsum("ij,ij->j", parts, inverse)
            if gap < (allowed := n * (TOLERANCE + 64 * EPSILON * abs(coefficients).sum())):
                vertex = coefficients + _to_vertex(design, residuals, weights > 1)
                if (room * np.maximum(SIDES * (vertex @ design - y), 0)).sum() < 2 * allowed:
                    return vertex
                if gap < allowed / 1000:  # residuals as small as the tolerance need another scale
                    return coefficients
            np.multiply(design, np.sqrt(weights), out=weighted)
            matrix = weighted @ weighted.T
            matrix.flat[:: p + 1] *= 1 + 1e-13  # tied solutions make it singular in the limit
            try:
                root = np.linalg.cholesky(matrix).T
            except np.linalg.LinAlgError:
                break
            target = np.zeros((2, 1))  # for the products: first 0, and then a corrected value
            for is_prediction in True, False:
                pull = target * inverse
                aim = residuals + pull[0] - pull[1]
                change = dpotrs(root, design @ (weights * aim + duals))[0]
                room_change = SIDES * (weights * (aim - change @ design))
                growth = room_change * inverse
                parts_change = pull - parts * (1 + growth)
                # Go nearly to the boundary, but no further than a whole step.
                length, stride = (
                    1 / max(1, -g.min() / 0.9995) for g in (growth, parts_change / parts)
                )
                reached = room + length * room_change, parts + stride * parts_change
                if is_prediction:
                    share = np.einsum("ij,ij->", *reached) / gap
                    target = share**3 * gap / (2 * n) - room_change * parts_change
            (room, parts), coefficients = reached, coefficients + stride * change
            advance()
    return None


def _to_vertex(design: Floats, residuals: Floats, on_fit: NDArray[np.bool_]) -> Floats:
    """A step that fits these points exactly, and then enough others to fix every coefficient."""
    points, p = design.compress(on_fit, axis=1).T, len(design)
    step, _, rank, _ = linalg.lstsq(points, residuals[on_fit], 1e-10, lapack_driver="gelsy")
    if rank < p:  # solutions tie, and the loss is level until the fit meets another point
        free = np.linalg.eigh(points.T @ points)[1][:, : p - rank]
        projection, mixture = free @ free.T, np.sqrt(np.arange(p) + np.pi)
        for _ in range(p - rank):
            direction = projection @ mixture
            rates, left = np.array([direction, step]) @ design
            left = residuals - left
            with np.errstate(divide="ignore", invalid="ignore"):
                first = np.where(abs(rates) > 1e-8 * abs(rates).max(), rates / left, 0).argmax()
            step += left[first] / rates[first] * direction
            fixed = projection @ design[:, first]
            projection -= np.outer(fixed, fixed / (fixed @ fixed))
    return step
