import copy
import pickle
import re
import statistics
import unicodedata
from collections import Counter

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.special import softmax, xlogy
from sklearn import naive_bayes
from sklearn.datasets import load_digits, load_wine
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import cross_val_score

from mlstat import datasets
from mlstat.estimators import KernelDensity, NaiveBayes, TextNaiveBayes
from tests.samples import TIMESTAMP

RNG = np.random.default_rng(0)
Y = np.sort(RNG.choice(["a", "b", "c"], 300))
X = RNG.poisson(RNG.exponential(size=(3, 6))[np.searchsorted(["a", "b", "c"], Y)] + 0.2)
FAMILIES = ["multinomial", "bernoulli", "poisson", "gaussian", "kernel"]
WORDS = ["".join(RNG.choice(list("abcéж1"), RNG.integers(1, 12))) for _ in range(9000)]
TEXTS = [
    " ,.".join(RNG.choice(WORDS[: 3000 * (1 + i % 3) : 7], RNG.integers(9))) for i in range(4500)
]
LABELS = np.arange(4500) // 1600


@pytest.mark.parametrize(
    ("model", "x", "y", "query", "expected"),
    [
        pytest.param(
            NaiveBayes(alpha=0), [[3, 1, 0], [1, 1, 2]], [0, 1], [1, 2, 0], 0.25, id="0 log 0"
        ),
        pytest.param(
            NaiveBayes(), [[6, 3], [3, 6]], [0, 1], [2000, 2003], 0.842751842752, id="long document"
        ),
        pytest.param(
            TextNaiveBayes(),
            ["cheap pills", "cheap loans now", "lunch now"],
            [1, 1, 0],
            "zebra quartz",
            2 / 3,
            id="unseen words",
        ),
        pytest.param(TextNaiveBayes(), ["", "?!", "a"], [1, 1, 0], "", 2 / 3, id="empty texts"),
        pytest.param(
            TextNaiveBayes(), ["", "?!", "..."], [1, 1, 0], "a", 2 / 3, id="no words at all"
        ),
        pytest.param(
            NaiveBayes("gaussian"),
            np.column_stack([[1e6, 3e6, 5e6] * 2, np.arange(1, 7) / 1000]),
            [0, 0, 0, 1, 1, 1],
            [2e6, 0.004],
            0.904650535101,
            id="narrow column",
        ),
        pytest.param(
            NaiveBayes("bernoulli"),
            np.vstack([np.arange(4)[:, None] < [3, 0, 2], np.arange(6)[:, None] < [1, 4, 3]]),
            [1] * 4 + [0] * 6,
            [1, 0, 1],
            0.7980049875,
            id="smoothed",
        ),
        pytest.param(
            NaiveBayes("bernoulli", 0),
            [[1, 1], [1, 0], [0, 1], [1, 0]],
            [0, 0, 1, 1],
            [0, 1],
            1,
            id="absence vetoes",
        ),
        pytest.param(
            NaiveBayes("bernoulli", 0),
            [[1, 1], [1, 0], [0, 1], [1, 0]],
            [0, 0, 1, 1],
            [1, 1],
            1 / 3,
            id="certain feature",
        ),
        pytest.param(NaiveBayes("gaussian"), [0, 2, 1, 3], [0, 0, 1, 1], 1e50, 1, id="far query"),
    ],
)
def test_hard_probabilities(model, x, y, query, expected):
    assert model.fit(x, y).predict_proba(query)[0, 1] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    "form", [np.asarray, sparse.csr_array, sparse.coo_matrix, sparse.csc_array]
)
@pytest.mark.parametrize(
    ("family", "peer"),
    [
        ("multinomial", naive_bayes.MultinomialNB(alpha=0.3)),
        ("bernoulli", naive_bayes.BernoulliNB(alpha=0.3)),
        ("gaussian", naive_bayes.GaussianNB(var_smoothing=0)),
    ],
)
def test_agrees_with_scikit_learn(family, peer, form, storey):
    found = NaiveBayes(family, 0.3).fit(form(X), Y).predict_proba(form(X))
    np.testing.assert_allclose(found, peer.fit(X, Y).predict_proba(X), rtol=1e-9)


def test_poisson_and_kernel_features_follow_their_formulas():
    groups = [X[label == Y] for label in "abc"]
    poisson = [
        stats.poisson.logpmf(X, (g.sum(axis=0) + 2) / (len(g) + 2)).sum(axis=1) for g in groups
    ]
    kernel = [
        sum(KernelDensity().fit(g[:, j]).score_samples(X[:, j]) for j in range(6)) for g in groups
    ]
    for family, logs in [("poisson", poisson), ("kernel", kernel)]:
        found = NaiveBayes(family, 2, priors=[0.2, 0.3, 0.5]).fit(X, Y).predict_proba(X)
        np.testing.assert_allclose(
            found, softmax(np.transpose(logs) + np.log([0.2, 0.3, 0.5]), axis=1)
        )


@pytest.mark.parametrize("family", ["gaussian", "kernel"])
def test_offsets_units_and_constant_columns_change_nothing(family):
    moved = np.column_stack([X[:, :3] + TIMESTAMP, X[:, 3:] * 1e-9, np.full(300, 0.1)])
    found = NaiveBayes(family).fit(moved, Y).predict_proba(moved + (np.arange(7) == 6))
    np.testing.assert_allclose(found, NaiveBayes(family).fit(X, Y).predict_proba(X), atol=1e-7)


@pytest.mark.parametrize(
    ("model", "x", "y"),
    [(NaiveBayes(family), X, Y) for family in FAMILIES]
    + [(TextNaiveBayes(family), TEXTS, LABELS) for family in FAMILIES[:2]],
    ids=lambda value: getattr(value, "family", ""),
)
def test_batches_and_merges_equal_one_pass_even_when_a_class_comes_late(model, x, y):
    def fresh():
        return type(model)(model.family)

    first, second = fresh().fit(x[:50], y[:50]), fresh().fit(x[50:], y[50:])
    whole = model.fit(x, y)
    for other in (
        second.merge(first),
        fresh().partial_fit(x[:50], y[:50]).partial_fit(x[50:], y[50:]),
    ):
        assert getattr(other, "vocabulary_", None) == getattr(whole, "vocabulary_", None)
        assert other.class_count_.tolist() == whole.class_count_.tolist()
        np.testing.assert_allclose(other.predict_proba(x), whole.predict_proba(x), rtol=1e-10)
        if model.family in FAMILIES[:3]:
            np.testing.assert_array_equal(other.feature_count_, whole.feature_count_)
    assert first.class_count_.sum() == 50


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (TextNaiveBayes(), ["free prize", "lunch", "a prize"]),
        (NaiveBayes(), [[3, 1], [0, 2], [1, 1]]),
        (NaiveBayes("gaussian"), [3.5, 1.0, 2.0]),
        (NaiveBayes(), pd.DataFrame({"a": [3, 0, 1], "b": [1, 2, 1]})),
        (NaiveBayes(), sparse.csr_matrix([[3, 1], [0, 2], [1, 1]])),
    ],
    ids=["text", "list", "number", "Series", "sparse"],
)
def test_one_row_and_its_label_can_be_added(model, rows):
    labels = ["spam", "good", "spam"]
    for i, label in enumerate(labels):
        model.partial_fit(getattr(rows, "iloc", rows)[i], label)
    found = model.predict_proba(rows)
    np.testing.assert_allclose(found, model.fit(rows, labels).predict_proba(rows))


def tables_with_columns_that_are_constant_in_a_class():
    digits, wine = load_digits(return_X_y=True), load_wine(return_X_y=True)
    birds = datasets.load("penguins").dropna()
    yield digits
    yield digits[0] > 7, digits[1]
    yield digits[0], digits[1] % 2
    yield wine[0].round(), wine[1]
    yield pd.get_dummies(birds.drop(columns="species")).to_numpy(float), birds["species"]


@pytest.mark.parametrize(("x", "y"), list(tables_with_columns_that_are_constant_in_a_class()))
def test_gaussian_features_are_as_accurate_as_scikit_learns_in_any_units(x, y):
    ours = cross_val_score(NaiveBayes("gaussian"), x, y)
    assert ours.mean() >= cross_val_score(naive_bayes.GaussianNB(), x, y).mean()
    rescaled = (x + 5) * np.geomspace(1e-8, 1e8, x.shape[1])
    np.testing.assert_array_equal(cross_val_score(NaiveBayes("gaussian"), rescaled, y), ours)


def test_a_class_that_never_varied_gets_one_imaginary_row_of_the_usual_spread():
    model = NaiveBayes("gaussian").fit([0, 0, 0, 1, 5], [0, 0, 0, 1, 1])
    joint = [3, 2] * stats.norm.pdf(1.5, [0, 3], np.sqrt([8 / 5 / 4, 4]))
    np.testing.assert_allclose(model.predict_proba([1.5])[0], joint / joint.sum())


@pytest.mark.parametrize("x", [X + 0.25, X - 1, X + 30_000, pd.DataFrame(X / 7)])
def test_measurements_need_a_named_family(x):
    with pytest.raises(ValueError, match="not a count") as error:
        NaiveBayes().fit(x, Y)
    assert all(family in str(error.value) for family in FAMILIES)


def test_sparse_weights_of_words_need_no_family():
    found = NaiveBayes().fit(sparse.csr_array(X / 7), Y).predict_proba(X / 7)
    np.testing.assert_allclose(
        found, naive_bayes.MultinomialNB().fit(X / 7, Y).predict_proba(X / 7)
    )


@pytest.mark.parametrize("family", FAMILIES[:2])
def test_a_stream_of_wide_weighted_batches_agrees_with_scikit_learn_at_every_turn(family):
    rng = np.random.default_rng(1)
    x = sparse.random_array((60, 5000), density=0.01, format="csr", rng=rng).ceil()
    y, w = np.arange(60) % 9, rng.choice([1, 0.5, 0.3], 60)
    model = NaiveBayes(family)
    peer = naive_bayes.MultinomialNB() if family == "multinomial" else naive_bayes.BernoulliNB()
    for rows in [slice(9), *(slice(i, i + 3) for i in range(9, 60, 3))]:
        found, expected = (
            one.partial_fit(x[rows], y[rows], range(9), w[rows]).predict_log_proba(x[::7])
            for one in (model, peer)
        )
        np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("family", FAMILIES[:2])
def test_judging_and_learning_texts_in_turn_equals_fitting_afresh(family):
    model = TextNaiveBayes(family).fit(TEXTS[:5], np.arange(5) % 2)
    for n in range(6, 40):
        model.partial_fit(TEXTS[n - 1], (n - 1) % 2)
        fresh = TextNaiveBayes(family).fit(TEXTS[:n], np.arange(n) % 2)
        assert model.vocabulary_ == fresh.vocabulary_
        np.testing.assert_allclose(*(one.predict_proba(TEXTS[:3]) for one in (model, fresh)))


@pytest.mark.parametrize(
    ("model", "x"), [(NaiveBayes(), X), (TextNaiveBayes(), TEXTS[:300])], ids=["table", "text"]
)
def test_learning_changes_no_copy_merge_or_file_of_a_model(model, x, tmp_path):
    other = type(model)().fit(x[-9:], Y[-9:])
    model.fit(x[:9], Y[:9])
    joblib.dump(model, tmp_path / "model")
    family = [model, other, copy.copy(model), model.merge(other), pickle.loads(pickle.dumps(model))]
    family += [joblib.load(tmp_path / "model", mmap_mode="r")]
    before = [one.feature_count_ for one in family]
    for one, counts in zip(family, before, strict=True):
        np.testing.assert_array_equal(one.feature_count_, counts)
        assert one.partial_fit(x, Y).feature_count_.sum() > counts.sum()


def test_a_refused_batch_of_texts_leaves_no_words_behind():
    model = TextNaiveBayes().fit(["win", "lunch"], ["spam", "good"])
    with pytest.raises(ValueError, match="mixes"):
        model.partial_fit("a new win", 7)
    assert model.vocabulary_ == {"lunch": 0, "win": 1}
    assert model.feature_count_.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_gaussian_columns_that_are_sparse_offset_or_far_apart_follow_scipy(form):
    rng = np.random.default_rng(2)
    y, w = np.arange(600) % 12, rng.uniform(0.5, 2, 600)
    x = rng.normal(size=(600, 4)) + np.column_stack([0 * y, 0 * y, 0 * y + 1000, 300 * (y % 2)])
    x[rng.random(600) < 0.6, 0] = 0
    joint = []
    for own in (y == label for label in range(12)):
        mean = np.average(x[own], 0, w[own])
        deviation = np.sqrt(np.average((x[own] - mean) ** 2, 0, w[own]))
        joint.append(stats.norm.logpdf(x, mean, deviation).sum(axis=1) + np.log(w[own].sum()))
    found = NaiveBayes("gaussian").fit(form(x), y, w).predict_proba(form(x))
    np.testing.assert_allclose(found, softmax(joint, axis=0).T, rtol=1e-9)


class TestManyKernels:
    """Past 100 densities, they follow one rule."""

    y = np.arange(400) % 2
    x = np.random.default_rng(3).standard_t(3, (400, 60)) + 0.5 * y[:, None]

    @staticmethod
    def density(x, query):
        x, n, k = np.sort(x), len(x), int(np.sqrt(len(x) - 1))
        span = statistics.median_low(x[k:] - x[:-k])
        h = 0.9 * min(x.std(), span * n / k / np.pi) * n**-0.2
        centre = statistics.median_high(x)
        mean, reach = abs(x - centre).mean(), abs(x - centre).max()
        imaginary, freedom = 1 + 4 * (np.diff(x) > 1.001 * h).sum(), max(12 * mean / reach, 1) ** 2
        kernels = stats.norm.pdf(query[:, None], x, h).sum(axis=1)
        return (kernels + imaginary * stats.t.pdf(query, freedom, centre, mean)) / (n + imaginary)

    @pytest.mark.parametrize("queries", [1, 20, 150])
    def test_the_probabilities_follow_the_formula(self, queries):
        query = 1.1 * self.x[:queries]
        logs = [
            np.log(list(map(self.density, self.x[self.y == c].T, query.T))).sum(axis=0)
            for c in range(2)
        ]
        found = NaiveBayes("kernel").fit(self.x, self.y).predict_proba(query)
        np.testing.assert_allclose(found, softmax(logs, axis=0).T, rtol=1e-8)

    @pytest.mark.parametrize("x", [x, x.round(), x.clip(1)], ids=["smooth", "rounded", "piled"])
    def test_units_order_batches_and_constant_columns_change_nothing(self, x):
        expected = NaiveBayes("kernel").fit(x, self.y).predict_proba(x[:9])
        moved = np.column_stack([(x + 5) * np.geomspace(1e-8, 1e8, 60), np.ones(400)])
        model = NaiveBayes("kernel")
        for rows in np.split(np.arange(400)[::-1], 40):
            model.partial_fit(sparse.csr_array(moved[rows]), self.y[rows])
        found = model.predict_proba(sparse.csr_array(moved[:9]))
        np.testing.assert_allclose(found, expected, rtol=1e-8)

    def test_lone_rows_and_far_queries_get_probabilities(self):
        model = NaiveBayes("kernel").fit(1e-40 * self.x[:5], [0, 1, 1, 2, 2])
        found = model.predict_proba([1e-40 * self.x[0], np.full(60, 1e50)])
        assert found[0].argmax() == 0
        assert found.sum(axis=1) == pytest.approx(1)

    def test_digits_are_read_better_than_with_gaussian_features(self):
        x, y = load_digits(return_X_y=True)
        ours, theirs = (
            cross_val_score(model, x, y, cv=2).mean()
            for model in (NaiveBayes("kernel"), naive_bayes.GaussianNB())
        )
        assert ours > theirs


def test_a_bad_batch_loses_nothing():
    model = NaiveBayes().fit(X, Y)
    for x, y in [(-X, Y), (X[:, :2], Y), (X, np.arange(300))]:
        with pytest.raises(ValueError, match=r"not a count|wrong shape|mixes"):
            model.partial_fit(x, y)
    np.testing.assert_array_equal(model.predict_proba(X), NaiveBayes().fit(X, Y).predict_proba(X))


def test_costs_change_the_decision():
    x, y = [[3, 1], [1, 3]], ["good", "spam"]
    assert NaiveBayes().fit(x, y).predict([0, 2]) == ["spam"]
    assert NaiveBayes(costs=[[0, 1], [9, 0]]).fit(x, y).predict([0, 2]) == ["good"]


class TestText:
    @pytest.mark.parametrize(
        ("family", "peer"),
        [("multinomial", naive_bayes.MultinomialNB()), ("bernoulli", naive_bayes.BernoulliNB())],
    )
    def test_agrees_with_scikit_learn(self, family, peer):
        counter, queries = CountVectorizer(token_pattern=r"[^\W_]+"), [*TEXTS, " ".join(WORDS[:30])]
        expected = peer.fit(counter.fit_transform(TEXTS), LABELS).predict_proba(
            counter.transform(queries)
        )
        model = TextNaiveBayes(family).fit(TEXTS, LABELS)
        assert model.vocabulary_ == counter.vocabulary_
        np.testing.assert_allclose(model.predict_proba(queries), expected, rtol=1e-9)

    @pytest.mark.parametrize(
        ("text", "words"),
        [
            ("It's 5_a.m.\x00OK\r\n", "it s 5 a m ok"),
            ("CAFÉ " + unicodedata.normalize("NFD", "café"), "café café"),
            ("Straße STRASSE ΟΔΟΣ οδος", "strasse strasse οδοσ οδοσ"),
            ("co\u00adoperate", "cooperate"),
            ("हिन्दी भाषा", "हिन्दी भाषा"),
            ("win£900—“now”\u00a0ÿ", "win 900 now ÿ"),
            ("love❤\ufe0fyou =\u0338x \ud83d", "love you x"),
            ("明天开会\uff0c好。iPhone手机2台", "明天 天开 开会 好 iphone 手机 2 台"),
            ("会議はﾃﾞｰﾀ 人々", "会議 議は はデ デー ータ 人々"),
            ("วันนี้ฟรี", "วัน นนี้ นี้ฟ ฟรี"),
            ("ສະບາຍ ខ្មែរ မြန်မာ", "ສະ ະບ ບາ າຍ ខ្មែ មែរ မြန် န်မာ"),
            ("내일 회의는", "내일 회의는"),
            ("Brand™ ﬁne 5½ 1️⃣", "brand fine 5½ 1"),
            ("مـــرحبا", "مرحبا"),
        ],
    )
    def test_words(self, text, words):
        model = TextNaiveBayes().fit([text], [0])
        counts = dict(zip(model.vocabulary_, model.feature_count_[0], strict=True))
        assert counts == {word: words.split().count(word) for word in words.split()}

    @pytest.mark.parametrize("family", FAMILIES[:2])
    def test_styles_and_invisible_characters_change_nothing(self, family):
        model = TextNaiveBayes(family).fit(["claim bonus 20 免费", "lunch"], ["spam", "good"])
        plain = "claim bonus 20 免费"
        formats = [chr(c) for c in range(0xF0000) if unicodedata.category(chr(c)) == "Cf"]
        disguised = [mark.join(plain) for mark in [*formats, *"\u034f\u3164\ufe0f\u0336\u0332"]]
        # The first letter of the alphabet: full-width, bold, sans italic, and in five frames.
        for a in (0xFF21, 0x1D41A, 0x1D608, 0x24D0, 0x249C, 0x1F130, 0x1F150, 0x1F170):
            disguised.append(plain.translate({ord("a") + i: a + i for i in range(26)}))
        disguised.append("ᴄʟᴀɪᴍ ʙᴏɴᴜꜱ\u3000\uff12\uff10 免费")
        found = model.predict_proba(disguised)
        np.testing.assert_allclose(found, model.predict_proba([plain] * len(found)), rtol=1e-12)
        assert found[0, 1] > 0.7

    def test_chinese_is_read_by_pairs_of_characters(self):
        texts = "免费领取大奖 点击领取免费礼品 恭喜中奖 明天上午开会 会议改到明天 下午一起开会"
        model = TextNaiveBayes().fit(texts.split(), ["spam"] * 3 + ["good"] * 3)
        # Each class has 15 pairs, and the good texts hold two of the query's pairs twice each.
        assert model.predict_proba("明天开会")[0, 0] == pytest.approx(3 * 3 / (3 * 3 + 1))

    def test_many_distinct_and_very_long_words_stay_distinct(self):
        words = [*map(str, range(50_000)), *(f"{'x' * 40}{i}{'x' * 40}" for i in range(3000))]
        assert list(TextNaiveBayes().fit([" ".join(words)], [0]).vocabulary_) == sorted(words)

    def test_only_letters_and_digits_of_ascii_join_a_word(self):
        texts = [f"a{chr(code)}b" for code in range(128)] + ["a " * n for n in (511, 512, 2000)]
        model = TextNaiveBayes().fit(texts, range(len(texts)))
        for text, counts in zip(texts, model.feature_count_, strict=True):
            found = {word: n for word, n in zip(model.vocabulary_, counts, strict=True) if n}
            assert found == Counter(re.findall("[a-z0-9]+", text.lower()))

    def test_a_long_corpus_is_counted_like_a_short_one(self):
        short, long = (TextNaiveBayes().fit(TEXTS * k, np.tile(LABELS, k)) for k in (1, 9))
        np.testing.assert_array_equal(long.feature_count_, 9 * short.feature_count_)

    def test_without_smoothing_a_word_that_the_rival_never_used_is_infinite_evidence(self):
        model = TextNaiveBayes(alpha=0).fit(["cheap pills", "cheap lunch"], [1, 0])
        assert model.explain("cheap pills").words == {"pills": np.inf, "cheap": 0}

    def test_the_explanation_adds_up_to_the_log_odds(self):
        model = TextNaiveBayes().fit(TEXTS[:3200], LABELS[:3200])
        text = " ".join(TEXTS[:3] * 2)
        found, logs = model.explain(text, top=100), model.predict_log_proba(text)[0]
        assert sum(found.words.values()) == pytest.approx(logs[found.label] - logs[found.rival])
        assert list(model.explain(text, top=2).words) == list(found.words)[:2]

    @pytest.mark.parametrize("missing", [None, np.nan, pd.NA, b"bytes"])
    def test_a_missing_text_is_named(self, missing):
        texts = pd.Series([*TEXTS[:4000], missing], dtype=object)
        with pytest.raises(ValueError, match="row 4000 of x is missing"):
            TextNaiveBayes().fit(texts, LABELS[:4001])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: NaiveBayes(alpha=0).fit([[2, 0], [0, 3]], [0, 1]).predict([1, 1]),
            "zero probability in every class",
        ),
        (lambda: NaiveBayes(alpha=-1).fit(X, Y), "alpha"),
        (lambda: NaiveBayes("normal").fit(X, Y), "family must be one of"),
        (lambda: TextNaiveBayes("gaussian").fit(["a"], [0]), "family must be one of"),
        (lambda: NaiveBayes(priors=[0.5, 0.5]).fit(X, Y), "priors"),
        (lambda: NaiveBayes().fit(sparse.csr_array([[np.nan, 1]]), [0]), "x contains NaN"),
        (lambda: NaiveBayes().fit(sparse.csr_array([[-1, 1], [2, 1]]), [0, 0]), "Negative"),
        (lambda: NaiveBayes().fit(X, Y).predict(-X), "Negative"),
        (lambda: NaiveBayes().fit(X, Y).merge(NaiveBayes("poisson").fit(X, Y)), "family and alpha"),
        (lambda: TextNaiveBayes().fit(pd.DataFrame({"a": ["x"], "b": ["y"]}), [0]), "one column"),
    ],
)
def test_bad_input(call, message, storey):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("narrow", range(3))
def test_a_class_with_a_constant_feature_does_not_blur_the_odds_of_the_others(narrow):
    a, b = sorted({0, 1, 2} - {narrow})
    model = NaiveBayes("gaussian").fit([0, 0, 1, 3, 2, 4], [narrow, narrow, a, a, b, b])
    query = np.array([1.3, 2.9, 30.1])
    chances = model.predict_proba(query)
    # Both have variance 1, so the log odds are linear.
    np.testing.assert_allclose(np.log(chances[:, b] / chances[:, a]), query - 2.5, rtol=1e-12)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("family", FAMILIES[:3])
def test_without_smoothing_the_probabilities_are_scipys_zeros_included(family, form):
    x = X * (Y[:, None] != ["a", "b", "", "", "", ""]) + (Y[:, None] == ["c", "", "", "", "", ""])
    log_likelihood = {
        "multinomial": lambda g: xlogy(x, g.sum(axis=0) / g.sum()),
        "bernoulli": lambda g: stats.bernoulli.logpmf(x > 0, (g > 0).mean(axis=0)),
        "poisson": lambda g: stats.poisson.logpmf(x, g.mean(axis=0)),
    }[family]
    joint = [log_likelihood(x[c == Y]).sum(axis=1) + np.log(np.mean(c == Y)) for c in "abc"]
    found = NaiveBayes(family, alpha=0).fit(form(x), Y).predict_proba(form(x))
    assert not found.all()
    np.testing.assert_allclose(found, softmax(joint, axis=0).T, rtol=1e-9)
