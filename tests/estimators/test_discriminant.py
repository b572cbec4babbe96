import numpy as np
import pytest
from scipy import stats
from sklearn import datasets, discriminant_analysis
from sklearn.model_selection import cross_val_score

from mlstat.estimators import LDA, QDA
from mlstat.simulations import GaussianClasses
from tests.samples import TIMESTAMP

X, Y = GaussianClasses([[0, 0], [1, 2], [2, 0]], [1, 2, 0.5], [0.5, 0.3, 0.2]).sample(200)
X = (100 * X).round()


def test_hard_probabilities():
    small = 1e-4 * np.array([[0, 0], [2, 1], [1, 3], [3, 2], [2, 2], [5, 3], [3, 6], [6, 4]])
    assert QDA().fit(small, [0] * 4 + [1] * 4).predict_proba([3e-4, 3e-4])[0, 1] == pytest.approx(
        0.569599040236, rel=1e-9
    )
    model = LDA().fit(TIMESTAMP + np.array([0, 2, 4, 3, 5, 7]), [0, 0, 0, 1, 1, 1])
    assert model.predict_proba(TIMESTAMP + 4)[0, 1] == pytest.approx(0.63703079448, rel=1e-9)
    assert model.coef_[0] == pytest.approx([3 / (8 / 3)])


@pytest.mark.parametrize("shrinkage", [0, 0.3, 1])
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_follows_the_formulas_in_any_units(kind, shrinkage, storey):
    groups = [X[label == Y] for label in range(3)]
    own = [np.cov(group.T, bias=True) for group in groups]
    pooled = np.average(own, axis=0, weights=np.bincount(Y))
    used = (1 - shrinkage) * np.array(own if kind is QDA else [pooled] * 3) + shrinkage * np.diag(
        np.diag(pooled)
    )
    joint = np.column_stack(
        [
            len(g) * stats.multivariate_normal(g.mean(axis=0), c).pdf(X)
            for g, c in zip(groups, used, strict=True)
        ]
    )
    model = kind(shrinkage).fit(X, Y)
    np.testing.assert_allclose(
        model.covariances_ if kind is QDA else [model.covariance_] * 3, used, atol=1e-8
    )
    for x in (X, X * [1, 1e-40] + [TIMESTAMP, 0]):
        np.testing.assert_allclose(
            model.fit(x, Y).predict_proba(x), joint / joint.sum(axis=1, keepdims=True), rtol=1e-9
        )
    assert model.predict_proba([[1e50, -1e50]]).sum() == 1


@pytest.mark.parametrize("unit", [1e-9, 1, 0.1, 1e9])
def test_a_singular_covariance_names_its_class_and_the_remedy(unit):
    x, y = unit * np.array([[0, 0], [1, 1], [2, 2], [4, 0], [5, 2], [7, 1]]), [0, 0, 0, 1, 1, 1]
    with pytest.raises(ValueError, match=r"covariance of class 0 is singular.*shrinkage"):
        QDA().fit(x, y)
    assert QDA(0.1).fit(x, y).score(x, y) == 1
    with pytest.raises(ValueError, match=r"pooled covariance is singular.*shrinkage"):
        LDA().fit(np.column_stack([X, unit * X[:, 0] / 3 + 1e5 * unit]), Y)
    with pytest.raises(ValueError, match="drop column 2"):
        LDA(0.5).fit(np.column_stack([X, unit * Y]), Y)


@pytest.mark.parametrize("model", [LDA(), LDA(0.3), QDA(), QDA(0.3)], ids=repr)
def test_columns_that_are_constant_throughout_are_ignored(model):
    expected = model.fit(X, Y).predict_proba(X)
    nearly_one = (X[:, 0] / 700 + 1) - X[:, 0] / 700
    model.fit(np.column_stack([np.zeros(len(X)), X, nearly_one]), Y)
    query = np.column_stack([np.full(len(X), 9), X, np.zeros(len(X))])
    np.testing.assert_allclose(model.predict_proba(query), expected, rtol=1e-9)


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_a_full_one_hot_code_acts_as_one_with_a_level_dropped(kind):
    x = np.column_stack([X, np.eye(3)[np.arange(len(X)) % 3]])
    model, dropped = kind().fit(x, Y), kind().fit(x[:, :-1], Y)
    np.testing.assert_allclose(model.predict_proba(x), dropped.predict_proba(x[:, :-1]), rtol=1e-9)
    if kind is LDA:
        within = x - model.means_[Y]
        np.testing.assert_allclose(model.covariance_, within.T @ within / len(x), atol=1e-9)


def test_the_digits_are_classified_in_every_fold():
    x, y = datasets.load_digits(return_X_y=True)
    peer = cross_val_score(discriminant_analysis.LinearDiscriminantAnalysis(), x, y)
    assert cross_val_score(LDA(), x, y, error_score="raise") == pytest.approx(peer, abs=0.01)
    assert cross_val_score(QDA(0.1), x, y, error_score="raise").mean() > peer.mean()


@pytest.mark.parametrize("classes", [2, 3])
def test_the_coefficients_of_lda_give_its_log_odds(classes):
    model = LDA().fit(X, Y % classes)
    logs, scores = model.predict_log_proba(X), model.intercept_ + X @ model.coef_.T
    np.testing.assert_allclose(
        scores if classes == 2 else np.diff(scores), np.diff(logs), atol=1e-9
    )
    np.testing.assert_allclose(model.priors_, np.bincount(Y % classes) / len(Y))


@pytest.mark.parametrize(
    ("n", "d", "classes", "shrinkage", "gap"),
    [(9000, 12, 2, 0, 1), (600, 6, 3, 0, 1e-3), (40, 150, 4, 0.1, 1), (3000, 4, 300, 0.01, 1)],
)
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_long_wide_and_close_columns_follow_the_formulas(kind, n, d, classes, shrinkage, gap):
    rng, y = np.random.default_rng(0), np.arange(n) % classes
    x = rng.normal(size=(n, 1)) + gap * rng.normal(y[:, None] % 2 / 4, size=(n, d))
    groups = [x[y == label] for label in range(classes)]
    own = np.array([np.cov(group.T, bias=True) for group in groups])
    pooled = own.mean(axis=0)
    used = (1 - shrinkage) * (own if kind is QDA else 0 * own + pooled)
    used += shrinkage * np.diag(np.diag(pooled))
    logs = np.column_stack(
        [
            stats.multivariate_normal.logpdf(x[:20], group.mean(axis=0), covariance)
            for group, covariance in zip(groups, used, strict=True)
        ]
    )
    model = kind(shrinkage).fit(x, y)
    np.testing.assert_allclose(np.diff(model.predict_log_proba(x[:20])), np.diff(logs), atol=1e-7)
    assert model.predict(x[:20]).tolist() == logs.argmax(axis=1).tolist()


def test_a_tie_goes_to_the_later_class_and_a_near_tie_to_the_likelier():
    model = LDA().fit([-2, -1, 1, 2, 8, 9], list("aabbcc"))
    assert model.predict([-1, -1e-8, 0, 1e-8, 9]).tolist() == list("aabbc")


def test_a_wide_fit_needs_no_covariance_until_it_is_asked_for():
    rng, y = np.random.default_rng(0), np.arange(12) % 2
    x = rng.normal(y[:, None], size=(12, 200_000))
    model = LDA(0.2).fit(X, Y).fit(x, y)
    assert model.score(rng.normal(y[:, None], size=x.shape), y) == 1
    for width in (40, 30):
        table = np.column_stack([np.ones(12), x[:, :width] * 1e-9])
        within = table - model.fit(table, y).means_[y]
        pooled = within.T @ within / 12
        expected = 0.8 * pooled + 0.2 * np.diag(np.diag(pooled))
        np.testing.assert_allclose(model.covariance_, expected, atol=1e-30)
    with pytest.raises(ValueError, match=r"singular.*drop column 40, which is constant within"):
        model.fit(np.column_stack([x[:, :40], y]), y)
