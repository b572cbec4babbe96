import pickle

import numpy as np
import pytest
from scipy import linalg, optimize, special
from sklearn import datasets, linear_model

from mlstat.estimators import LogisticRegression
from mlstat.simulations import GaussianClasses
from tests.samples import TIMESTAMP, table

PROBLEMS = {
    2: GaussianClasses([[0, 0], [1, 2]]),
    4: GaussianClasses([[0, 0], [1, 2], [2, 0], [1, 1]]),
}


def test_known_fits(storey):
    model = LogisticRegression().fit([0] * 10 + [1] * 10, [1] * 3 + [0] * 7 + [1] * 8 + [0] * 2)
    found = [
        *model.intercept_,
        *model.coef_[0],
        *model.intercept_standard_error_,
        *model.coef_standard_error_[0],
    ]
    assert found == pytest.approx(
        [-0.8472978604, 2.233592222, (1 / 3 + 1 / 7) ** 0.5, 1.049376232], rel=1e-9
    )
    assert (model.predict_log_proba([0, 1]) * [[7, 3], [2, 8]]).sum() == pytest.approx(
        -11.11266726, rel=1e-9
    )
    model.fit(TIMESTAMP + 1000 * np.arange(8), [0, 0, 1, 0, 1, 0, 1, 1])
    assert [*model.intercept_, *model.coef_[0]] == pytest.approx(
        [-1009943414.42, 0.000594084360199], rel=1e-9
    )


@pytest.mark.parametrize("n", [200, 20_000])
@pytest.mark.parametrize("penalty", [0, 3])
@pytest.mark.parametrize("classes", PROBLEMS)
def test_agrees_with_scikit_learn(classes, penalty, n):
    x, y = PROBLEMS[classes].sample(n)
    x *= [1, 0.1]
    peer = linear_model.LogisticRegression(
        C=1 / penalty if penalty else np.inf, solver="newton-cg", tol=1e-13
    ).fit(x, y)
    model = LogisticRegression(penalty).fit(x, y)
    np.testing.assert_allclose(model.predict_proba(x), peer.predict_proba(x), rtol=1e-6)
    np.testing.assert_allclose(model.coef_, peer.coef_, rtol=1e-6)


def test_standard_errors_match_the_spread_of_many_fits():
    fits = [LogisticRegression().fit(*PROBLEMS[4].sample(600, seed)) for seed in range(300)]
    for estimate, error in [
        ("coef_", "coef_standard_error_"),
        ("intercept_", "intercept_standard_error_"),
    ]:
        spread = np.std([getattr(fit, estimate) for fit in fits], axis=0)
        np.testing.assert_allclose(
            np.mean([getattr(fit, error) for fit in fits], axis=0), spread, rtol=0.2
        )


@pytest.mark.parametrize("classes", PROBLEMS)
def test_units_offsets_and_redundant_columns_change_nothing(classes):
    x, y = PROBLEMS[classes].sample(300)
    x = (100 * x).round()
    moved = np.column_stack([x[:, 0] + TIMESTAMP, 1e-40 * x[:, 1], 3 * x[:, 1], np.ones(300)])
    plain, model = LogisticRegression().fit(x, y), LogisticRegression().fit(moved, y)
    np.testing.assert_allclose(model.predict_proba(moved), plain.predict_proba(x), rtol=1e-8)
    np.testing.assert_allclose(
        model.coef_standard_error_[:, 0], plain.coef_standard_error_[:, 0], rtol=1e-4
    )
    assert np.isinf(model.coef_standard_error_[:, 1:]).all()


def is_separable(x, y):
    """Whether some scores put no point on the wrong side and one strictly on the right."""
    design, classes = np.column_stack([np.ones(len(x)), x]), np.eye(y.max() + 1)
    margins = np.array(
        [
            np.kron(classes[label] - other, row)
            for row, label in zip(design, y, strict=True)
            for other in classes
        ]
    )
    return (
        optimize.linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun
        < -1e-6
    )


def test_separation_is_found_exactly_when_a_linear_program_finds_it():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(400):
        n, d = rng.integers(4, 25), rng.integers(1, 4)
        x = rng.integers(-2, 3, (n, d)) * 1.0
        y = np.unique(
            np.digitize(x.sum(axis=1) + rng.normal(size=n), [0, 2][: rng.integers(1, 3)]),
            return_inverse=True,
        )[1]
        if y.any():
            try:
                refused = not LogisticRegression().fit(x, y)
            except ValueError as error:
                refused = "separation" in str(error)
            assert refused == is_separable(x, y)
            outcomes.add(refused)
    assert outcomes == {True, False}


def test_separation_in_real_and_large_data_names_the_remedy():
    penguins = table("penguins").dropna()
    points, labels = PROBLEMS[2].sample(50_000)
    rare = np.column_stack([points, labels * (np.arange(50_000) < 5)]) @ [
        [1, 0, 1],
        [0, 1, 1],
        [1, 1, 0],
    ]
    for x, y in [
        (range(1, 7), [0, 0, 0, 1, 1, 1]),
        (penguins.iloc[:, 2:6], penguins["species"]),
        (rare, labels),
    ]:
        with pytest.raises(ValueError, match=r"separation.*penalty > 0"):
            LogisticRegression().fit(x, y)
        assert LogisticRegression(penalty=1).fit(x, y).score(x, y) > 0.8


@pytest.mark.parametrize("far", [1e3, 1e9, 1e12, 1e20, 1e37])
def test_an_outlier_on_the_right_side_is_not_separation(far, storey):
    x, y = [1, 2, 3, 4, 5, 6], [0, 0, 1, 0, 1, 1]
    found = LogisticRegression().fit([*x, far], [*y, 1])
    assert found.coef_ == pytest.approx(LogisticRegression().fit(x, y).coef_, rel=1e-6)
    assert found.predict_proba([-1e50, 1e50]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("penalty", [0, 1])
@pytest.mark.parametrize("far", [1e12, 1e18, 1e37])
@pytest.mark.parametrize("classes", PROBLEMS)
def test_an_outlier_among_columns_counts_only_if_it_is_misfitted(classes, far, penalty, storey):
    x, y = PROBLEMS[classes].sample(300)
    plain, outlier = LogisticRegression(penalty).fit(x, y), [[0.5, far]]
    found = LogisticRegression(penalty).fit(np.r_[x, outlier], np.r_[y, plain.predict(outlier)])
    np.testing.assert_allclose(found.coef_, plain.coef_, rtol=1e-6)
    if classes == 2:  # on the wrong side, it forces its column's slope to 0
        found.fit(np.r_[x, outlier], np.r_[y, 0])
        without = LogisticRegression(penalty).fit(x[:, 0], y)
        np.testing.assert_allclose(
            found.predict_proba(x), without.predict_proba(x[:, 0]), rtol=1e-6
        )


def test_an_outlier_does_not_hide_separation(storey):
    with pytest.raises(ValueError, match="separable"):
        LogisticRegression().fit([1, 2, 3, 3, 5, 1e12], [0, 0, 0, 1, 1, 1])


def test_a_narrow_overlap_is_not_separation(storey):
    x, y = np.array([-3, -2, -1, 1e-4, -1e-4, 1, 2, 3]), np.repeat([0, 1], 4)
    chances = LogisticRegression().fit(x, y).predict_proba(x)[:, 1]
    assert [sum(y - chances), x @ (y - chances)] == pytest.approx([0, 0], abs=1e-12)


def test_a_penalty_copes_with_large_collinear_columns():
    x, y = PROBLEMS[2].sample(200)
    with_total = 1e7 * np.column_stack([x, x.sum(axis=1)])
    model = LogisticRegression(penalty=1).fit(with_total, y)
    np.testing.assert_allclose(
        model.predict_proba(with_total), LogisticRegression().fit(x, y).predict_proba(x), rtol=1e-8
    )
    assert model.coef_[0, 2] == pytest.approx(model.coef_[0, :2].sum(), rel=1e-8, abs=0)


def plain_standard_errors(model, x):
    """From the Hessian in the data's own units, on a basis of the rows that may vary."""
    design, chances = np.insert(x, 0, 1, axis=1), model.predict_proba(x)
    (_, p), classes = design.shape, len(model.classes_)
    free = np.eye(2)[:, 1:] if classes == 2 else linalg.null_space(np.ones((1, classes)))
    weights = free.T @ (chances[:, :, None] * (np.eye(classes) - chances[:, None])) @ free
    pairs = range(classes - 1)
    hessian = np.block([[design.T * weights[:, j, k] @ design for k in pairs] for j in pairs])
    hessian += model.penalty * np.diag(np.tile(np.arange(p) > 0, classes - 1))
    shown = np.kron(free[1:] if classes == 2 else free, np.eye(p))
    return np.sqrt(np.diag(shown @ np.linalg.solve(hessian, shown.T))).reshape(-1, p)


@pytest.mark.parametrize(
    ("n", "d", "classes", "penalty"),
    [(700, 3, 2, 0), (700, 3, 3, 1e-5), (13_000, 3, 3, 40), (60, 1100, 2, 1), (300, 36, 30, 2)],
)
def test_the_gradient_vanishes_and_standard_errors_invert_the_hessian(n, d, classes, penalty):
    rng = np.random.default_rng(0)
    x = rng.normal(2, rng.uniform(0.5, 5, d), (n, d))
    y = np.argmax(
        (x[:, :1] - 2) * rng.uniform(-0.3, 0.3, classes) + rng.gumbel(size=(n, classes)), 1
    )
    x[:, 2] = 3 * x[:, 1] + 0.01 * x[:, 2]  # nearly collinear
    model = LogisticRegression(penalty).fit(x, y)
    residuals = ((y[:, None] == model.classes_) - model.predict_proba(x))[:, int(classes == 2) :]
    np.testing.assert_allclose(residuals.sum(axis=0), 0, atol=1e-7)
    np.testing.assert_allclose(residuals.T @ x, penalty * model.coef_, atol=1e-6)
    errors = np.column_stack([model.intercept_standard_error_, model.coef_standard_error_])
    np.testing.assert_allclose(errors, plain_standard_errors(model, x), rtol=1e-4)


@pytest.mark.parametrize("shift", [0, 5])
def test_a_copied_column_leaves_only_its_own_coefficients_undetermined(shift):
    x, y = PROBLEMS[2].sample(200)
    model = LogisticRegression().fit(np.column_stack([x, 2 * x[:, 1] + shift]), y)
    intercept, slope, _ = plain_standard_errors(LogisticRegression().fit(x, y), x)[0]
    assert model.coef_standard_error_[0] == pytest.approx([slope, np.inf, np.inf], rel=1e-5)
    assert model.intercept_standard_error_ == pytest.approx([np.inf if shift else intercept], 1e-5)


@pytest.mark.parametrize("penalty", [1e-3, 0.1])
def test_outliers_on_which_full_newton_steps_overshoot(penalty, storey):
    copies = [100, 1, 1, 5, 10]
    lopsided = np.c_[np.repeat([0, 0, 100, -1, -1], copies)], np.repeat([0, 1, 0, 0, 1], copies)
    wild = np.random.default_rng(0).standard_cauchy((20, 12, 3)).clip(-300, 300)
    for x, y in [lopsided, *((x, np.append([0, 1], x[2:, 0] > 0)) for x in wild)]:
        model = LogisticRegression(penalty).fit(x, y)
        residuals = y - special.expit(model.intercept_ + x @ model.coef_[0])
        assert [residuals.sum(), *residuals @ x] == pytest.approx(
            [0, *penalty * model.coef_[0]], abs=1e-8
        )


@pytest.mark.parametrize("penalty", [1e-3, 1e-20, 1e-50])
def test_a_tiny_penalty_pins_down_two_separable_points(penalty, storey):
    root = optimize.brentq(lambda b: 2 * special.expit(-b) - penalty * b, 0, 200)
    assert LogisticRegression(penalty).fit([-1, 1], [0, 1]).coef_ == pytest.approx(root, abs=0.01)


def test_a_wide_table_whose_columns_differ_in_units_reaches_its_minimum():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 1100)) * 10 ** rng.uniform(-4, 4, 1100), rng.integers(2, size=200)
    model = LogisticRegression(penalty=1).fit(x, y)
    pull = (y - model.predict_proba(x)[:, 1]) @ x
    np.testing.assert_allclose(pull, model.coef_[0], atol=1e-5 * abs(model.coef_).max())


def softmax_sample(n, d, classes, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, d))
    scores = x @ rng.normal(size=(d, classes)) / d**0.5
    return x, np.argmax(scores + rng.gumbel(size=(n, classes)), axis=1)


def newton_peer(x, y, penalty, weights=None):
    peer = linear_model.LogisticRegression(C=1 / penalty if penalty else np.inf, tol=1e-13)
    return peer.set_params(solver="newton-cholesky").fit(x, y, weights)


@pytest.mark.parametrize("penalty", [0, 2])
@pytest.mark.parametrize(("n", "d", "classes"), [(30_000, 3, 3), (2000, 70, 2), (2000, 5, 20)])
def test_large_weighted_fits_agree_with_scikit_learn(n, d, classes, penalty):
    x, y = softmax_sample(n, d, classes)
    weights = np.random.default_rng(1).exponential(size=n)
    model = LogisticRegression(penalty).fit(x, y, weights)
    np.testing.assert_allclose(model.coef_, newton_peer(x, y, penalty, weights).coef_, atol=1e-8)


@pytest.mark.parametrize("penalty", [0.2, 10])
def test_correlated_and_blank_pixels_reach_the_minimum(penalty):
    x, y = datasets.load_digits(n_class=5, return_X_y=True)
    model = LogisticRegression(penalty).fit(x, y)
    np.testing.assert_allclose(model.coef_, newton_peer(x, y, penalty).coef_, atol=1e-7)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("flaw", ["none", "copies", "low rank", "units", "timestamps"])
def test_a_wide_table_has_slopes_that_balance_its_residuals(flaw, classes):
    rng = np.random.default_rng(1)
    x, y = softmax_sample(40, 400, classes)
    x = {
        "none": x,
        "copies": x[np.arange(40) // 2],
        "low rank": 30 * x[:, :3] @ rng.normal(size=(3, 400)),
        "units": x * 10 ** rng.uniform(-3, 3, 400),
        "timestamps": np.column_stack([TIMESTAMP + 1e6 * x[:, 0], x[:, 1:]]),
    }[flaw]
    penalty = rng.uniform(0.5, 2, 400)
    model = LogisticRegression(penalty).fit(x, y)
    residuals = ((y[:, None] == model.classes_) - model.predict_proba(x))[:, int(classes == 2) :]
    pull = residuals.T @ (x - x.mean(axis=0))
    np.testing.assert_allclose(residuals.sum(axis=0), 0, atol=1e-8)
    np.testing.assert_allclose((pull - penalty * model.coef_) / x.std(axis=0), 0, atol=1e-8)


@pytest.mark.parametrize("cause", ["wide", "rare level", "hidden level", "far class"])
def test_separation_is_found_among_many_coefficients(cause):
    x, y = softmax_sample(*((50, 3000, 2) if cause == "wide" else (2000, 8, 12)))
    if "level" in cause:
        x[:, 0] = (y == 3) * (np.arange(2000) < 100) + (cause == "hidden level") * x[:, 1]
    x[y == 5, 2] += 20 * (cause == "far class")
    with pytest.raises(ValueError, match="separable"):
        LogisticRegression().fit(x, y)


@pytest.mark.parametrize("seed", range(20))
def test_a_one_hot_code_whose_levels_hold_every_class_gives_their_shares(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 9, (8, 10))
    level, y = np.divmod(rng.permutation(np.arange(80).repeat(counts.ravel())), 10)
    found = LogisticRegression().fit(np.eye(8)[level], y).predict_proba(np.eye(8))
    np.testing.assert_allclose(found, counts / counts.sum(axis=1, keepdims=True), rtol=1e-8)


def test_a_stored_model_keeps_its_standard_errors_without_the_data():
    x, y = softmax_sample(3000, 80, 2)
    stored = pickle.dumps(LogisticRegression(1).fit(x, y))
    model = pickle.loads(stored)
    assert len(stored) < x.nbytes / 10
    expected = plain_standard_errors(model, x)[:, 1:]
    np.testing.assert_allclose(model.coef_standard_error_, expected, rtol=1e-7)


@pytest.mark.parametrize(("n", "d", "classes"), [(100, 600, 2), (1200, 30, 8)])
def test_the_automatic_penalty_on_a_large_table_predicts_as_well_as_the_best(n, d, classes):
    x, y = softmax_sample(n + 2000, d, classes)
    x[:, :10] += y[:, None] / classes

    def loss(model):
        return -model.fit(x[:n], y[:n]).predict_log_proba(x[n:])[np.arange(2000), y[n:]].mean()

    best = min(loss(linear_model.LogisticRegression(C=c)) for c in np.logspace(-4, 1, 6))
    assert loss(LogisticRegression("auto")) < best + 0.03


@pytest.mark.parametrize(("d", "classes"), [(7, 2), (12, 3), (29, 2)])
def test_standard_errors_on_a_long_table_come_from_the_information_matrix(d, classes):
    rng = np.random.default_rng(d)
    x, w = rng.normal(size=(9000, d)), rng.uniform(0.5, 2, 9000)
    y = np.argmax(x[:, :classes] + rng.gumbel(size=(9000, classes)), axis=1)
    model = LogisticRegression().fit(x, y, w)
    design, q = np.column_stack([np.ones(9000), x]), model.predict_proba(x)[:, 1:]
    np.testing.assert_allclose(design.T * w @ (np.eye(classes)[y, 1:] - q), 0, atol=1e-6)
    covariances = q[:, :, None] * (np.eye(classes - 1) - q[:, None])
    information = np.einsum("i,ijk,ia,ib->jakb", w, covariances, design, design, optimize=True)
    variances = np.linalg.inv(information.reshape((classes - 1) * (d + 1), -1)).diagonal()
    np.testing.assert_allclose(model.summary().standard_error.ravel(), variances**0.5, rtol=1e-5)
