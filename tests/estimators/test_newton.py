"""Where logistic regression's Newton method starts, how far it steps, and when it stops.

The standard errors come from the last Hessian, so each of these rules shows in their last digits.
"""

import itertools

import numpy as np
import pytest
from scipy import special

from mlstat.estimators import _logistic


@pytest.fixture
def points_tried(monkeypatch):
    """Minimise over one coefficient, with a Hessian of 1 and scripted values and slopes."""

    def run(script, n, ridge=0.0):
        tried, answers = [], itertools.chain(script, itertools.repeat((-np.inf, 0.0)))

        def derivatives(design, labels, coefficients):
            tried.append(at := coefficients.item())
            value, slope = next(answers)
            return value - ridge * at**2 / 2, np.array([slope - ridge * at]), np.eye(1) - ridge

        monkeypatch.setattr(_logistic.softmax, "derivatives", derivatives)
        _logistic._newton(np.ones((1, n)), np.zeros(n, np.intp), 2, np.array([[ridge]]))
        return tried

    return run


@pytest.mark.parametrize("ridge", [0.0, 0.5])
@pytest.mark.parametrize("halvings", [0, 1, 2])
@pytest.mark.parametrize("loss", [1e-6, 1.0])
@pytest.mark.parametrize("share", [0.95, 1.05])
def test_a_step_is_halved_until_it_gains_a_quarter_of_its_promise_up_to_rounding(
    share, loss, halvings, ridge, points_tried
):
    n, slope = 10, 1e-3
    promise, rounding = slope**2 / 2**halvings, 1e-11 * loss + 1e-15 * n
    script = [(loss, slope), *[(np.inf, 0)] * halvings, (loss - promise / 4 + share * rounding, 0)]
    steps = [-slope / 2**k for k in range(halvings + 1 + (share > 1))]
    assert points_tried(script, n, ridge) == pytest.approx([0, *steps])


@pytest.mark.parametrize(("n", "enough"), [(10, 1e-14), (1000, 1e-10), (200_000, 2e-6)])
@pytest.mark.parametrize("share", [0.95, 1.05])
def test_it_stops_at_a_decrement_that_is_small_for_the_size_of_the_data(
    share, n, enough, points_tried
):
    assert len(points_tried([(1.0, np.sqrt(share * enough))], n)) == 1 + (share > 1)


def test_it_does_not_stop_while_moving_points_give_most_of_the_gain(points_tried, monkeypatch):
    script = [(1.0, 1e-8)]
    monkeypatch.setattr(_logistic, "_gain_by_moving", lambda *given: 0.49 * given[-1].item() ** 2)
    assert len(points_tried(script, 10)) == len(points_tried(script, 10, ridge=0.5)) == 1
    monkeypatch.setattr(_logistic, "_gain_by_moving", lambda *given: 0.51 * given[-1].item() ** 2)
    with pytest.raises(ValueError, match="separable"):
        points_tried(script, 10)
    with pytest.raises(ValueError, match="penalty is too small"):
        points_tried(script * 999, 10, ridge=0.5)


def test_it_gives_up_after_two_hundred_steps(points_tried):
    script = [(-float(step), 1.0) for step in range(200)]
    assert len(points_tried(script[:-1], 10)) == 200
    with pytest.raises(ValueError, match="separable"):
        points_tried(script, 10)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("size", [0.04, 0.08, 0.3, -0.3])
def test_the_gain_by_moving_counts_the_log_odds_that_move_by_over_a_tenth(size, classes):
    rng = np.random.default_rng(0)
    design, coefficients = rng.random((1, 200)), rng.normal(size=(classes - 1, 1))
    step, expected = size * np.array([[1], [-0.9], [0.4]])[: classes - 1], 0.0
    for point in design.T:
        chances, moves = special.softmax([0, *coefficients @ point]), [0, *step @ point]
        for j, k in itertools.product(range(classes), repeat=2):
            if (change := moves[j] - moves[k]) > 0.1:
                expected += chances[j] * chances[k] * change**2
    assert _logistic._gain_by_moving(design, coefficients, step) == pytest.approx(expected)


def design_and_labels(n):
    rng = np.random.default_rng(0)
    design = np.vstack([np.ones(n), rng.normal(size=(3, n))])
    return design, (design[1] > rng.logistic(size=n)).astype(np.intp)


def test_the_head_start_fits_every_eleventh_point_with_its_share_of_the_penalty_and_one_more():
    (design, labels), penalties = design_and_labels(8000), np.array([0.0, 11, 22, 33])
    (start,) = _logistic._head_start(design, labels, 2, np.diag(penalties))
    pull = design[:, ::11] @ (labels - special.expit(start @ design))[::11]
    np.testing.assert_allclose(pull, [1, 2, 3, 4] * start, atol=1e-7)


@pytest.mark.parametrize(
    ("n", "rarest", "is_used"), [(8000, 50, True), (7999, 50, False), (8000, 49, False)]
)
def test_a_head_start_needs_many_points_and_fifty_of_each_class(n, rarest, is_used):
    design, labels = design_and_labels(n)
    labels[::11] = np.arange(len(labels[::11])) < rarest
    assert _logistic._head_start(design, labels, 2, np.zeros((4, 4))).any() == is_used


@pytest.mark.parametrize(
    ("stretch", "root_penalty", "is_whitened"),
    [(29.5, 0, False), (30.5, 0, True), (30.5, 0.95e-4, True), (30.5, 1.05e-4, False)],
)
def test_nearly_collinear_columns_are_whitened_unless_the_penalty_holds_them(
    stretch, root_penalty, is_whitened
):
    # Whitening multiplies each standardised column by at most `stretch`. The penalty is given for
    # each point, and in the unit of the wider column.
    correlation, unit = 1 - 1 / (2 * stretch**2), 7
    t, wobble = np.array([[1.0, 1, -1, -1], [1, -1, 1, -1]])
    x = np.column_stack([unit * t, correlation * t + np.sqrt(1 - correlation**2) * wobble])
    design, *_ = _logistic._design(x, len(x) * (unit * root_penalty) ** 2)
    left = 0 if is_whitened else correlation
    assert (design[0] == 1).all()
    np.testing.assert_allclose(np.cov(design[1:], bias=True), [[1, left], [left, 1]], atol=1e-9)
