import subprocess
import sys

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from mlstat.simulations import CurveOnCube, FiniteTable, GaussianClasses, repeat, risk_curve
from mlstat.weights import HistogramWeights, KernelWeights, NeighborWeights
from tests import oracles

LINE = CurveOnCube(lambda x: x)


@pytest.mark.parametrize(
    ("problem", "rule", "n", "repetitions", "risk"),
    [
        (LINE, NeighborWeights(1), 2000, 200, 1 / 3),
        (LINE, NeighborWeights(3), 2000, 200, 3 / 10),
        (LINE, NeighborWeights(5), 2000, 200, 2 / 7),
        (GaussianClasses([0, 2]), NeighborWeights(1), 2000, 200, 0.2247997546),
        (GaussianClasses([0, 2]), NeighborWeights(3), 2000, 200, 0.1915387137),
        (LINE, HistogramWeights(0.25), 20, 2500, 0.2993547932),
    ],
)
def test_known_risks(problem, rule, n, repetitions, risk):
    curve = risk_curve(problem, {"rule": rule}, [n], repetitions)
    error = curve.standard_error["rule"][0]
    assert error < 1.5e-3
    assert curve.bayes_risk + curve.excess_risk["rule"][0] == pytest.approx(risk, abs=5 * error)


def test_a_fixed_bandwidth_is_not_consistent_and_a_shrinking_one_is():
    problem = FiniteTable([[0.9, 0], [0, 0.1]])
    rules = {"fixed": KernelWeights(0.5**0.5), "shrinking": lambda n: KernelWeights(n**-0.2)}
    curve = risk_curve(problem, rules, [2000], 10)
    assert curve.excess_risk == {"fixed": pytest.approx([0.1]), "shrinking": [0]}


def test_a_training_set_with_one_input_takes_the_overall_vote():
    curve = risk_curve(FiniteTable([[1, 1]]), {"automatic": KernelWeights()}, [10], 5)
    assert curve.excess_risk["automatic"] == [0]


def test_standard_errors_match_the_spread_between_seeds():
    curves = [
        risk_curve(LINE, {"a": NeighborWeights(3)}, [20], 16, 50, seed) for seed in range(100)
    ]
    spread = np.std([curve.excess_risk["a"] for curve in curves], ddof=1)
    assert np.mean([curve.standard_error["a"] for curve in curves]) == pytest.approx(
        spread, rel=0.35
    )


def test_any_classifier_works_and_the_seed_reaches_it():
    rules = {"logistic": LogisticRegression(), "coin": DummyClassifier(strategy="uniform")}
    first, again, other = (risk_curve(LINE, rules, [2, 300], 8, seed=seed) for seed in (1, 1, 2))
    assert repr(first) == repr(again) != repr(other)
    assert first.excess_risk["logistic"][1] < 0.02 < 0.2 < first.excess_risk["coin"][1]


def test_the_whole_seed_matters_and_more_repetitions_extend_fewer():
    def draws(count, seed):
        return repeat(lambda rng: rng.random(), count, seed).tolist()

    assert draws(1000, 7)[:10] == draws(10, 7) != draws(10, 7 + 2**64)
    assert len(set(draws(1000, 7))) == 1000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([NeighborWeights(1)], [5]), "rules must map"),
        (({"a": 3}, [5]), r"rules\['a'\]"),
        (({"a": NeighborWeights}, [5]), r"rules\['a'\]"),
        (({"a": NeighborWeights(1)}, []), "sizes"),
        (({"a": NeighborWeights(1)}, [2.5]), "sizes"),
        (({"a": NeighborWeights(1)}, [5], 1), "repetitions"),
        (({"a": NeighborWeights(9)}, [8]), "k = 9 exceeds"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        risk_curve(LINE, *arguments)


def test_one_training_point_predicts_its_own_class():
    # That class is a fair coin, and either constant rule has an excess risk of 1/4.
    curve = risk_curve(LINE, {"nearest": NeighborWeights(1)}, [1], repetitions=50, test_size=4000)
    assert curve.excess_risk["nearest"][0] == pytest.approx(0.25, abs=0.005)


def test_repetitions_that_share_threads_do_not_deadlock():
    script = (
        "from mlstat import simulations as s, weights as w;"
        "problem = s.CurveOnCube(lambda x: x[:, 0], dimension=2);"
        "s.risk_curve(problem, {'cells': w.HistogramWeights(0.2)}, [50, 500], 300, 100)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.parametrize("k", [1, 4])
@pytest.mark.parametrize(
    "problem",
    [
        CurveOnCube(lambda x: x[:, 0], dimension=2),
        CurveOnCube(lambda x: x[:, 0], dimension=5),
        FiniteTable([[5, 1, 2], [1, 4, 4], [2, 2, 1], [0, 3, 1]], [0, 0.1, 0.2, 7]),
    ],
)
def test_many_small_training_sets_are_each_fitted_alone(problem, k):
    def experiment(rng):
        x, y = problem.sample(12, rng)

        def predict(query):
            votes = oracles.neighbor_weights(x, query, k) @ np.eye(3)[y]
            return 2 - votes.round(9)[:, ::-1].argmax(axis=1)

        return problem.excess_risk(predict, 50, int(rng.integers(2**31, size=2)[0]))

    curve = risk_curve(problem, {"k": NeighborWeights(k)}, [12], 70, 50, seed=3)
    expected = repeat(experiment, 70, seed=3).mean()
    assert curve.excess_risk["k"][0] == pytest.approx(expected, rel=1e-12)
