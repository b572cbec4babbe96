"""Naive Bayes models pickled at commit 10c8160 (version 2: 1674c66), and what they predicted."""

# ruff: noqa: RUF001

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mlstat.estimators import KernelDensity, TextNaiveBayes

FOLDER = Path(__file__).parent / "stored"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())
UNSPACED = [
    "免费领取大奖 ＦＲＥＥ",
    "点击领取免费礼品，免费领取 free",
    "恭喜中奖 𝐖𝐢𝐧",
    "明天上午开会",
    "会议改到明天 lunch",
    "下午一起开会",
]


def stored(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", EXPECTED)
def test_it_predicts_the_same_even_if_it_is_stored_again(name):
    query, expected = EXPECTED[name]["query"], EXPECTED[name]["predict_proba"]
    model = stored(name)
    # A bandwidth is chosen anew, to about ten digits, and a far tail magnifies the last of them.
    atol = 1e-15 if name.startswith("kernel") else 0
    np.testing.assert_allclose(model.predict_proba(query), expected, rtol=1e-9, atol=atol)
    again = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(again.predict_proba(query), expected, rtol=1e-9, atol=atol)


@pytest.mark.parametrize("name", EXPECTED)
def test_it_keeps_learning(name):
    model, query = stored(name), EXPECTED[name]["query"]
    before, label = model.class_count_.copy(), model.classes_[0]
    model.partial_fit(query[-1:] * 200, [label] * 200)
    assert model.class_count_.tolist() == [before[0] + 200, *before[1:]]
    assert model.predict_proba(query)[-1, 0] > max(EXPECTED[name]["predict_proba"][-1][0], 0.9)


@pytest.mark.parametrize("family", ["multinomial", "bernoulli"])
def test_words_that_are_now_split_or_spelt_otherwise_keep_their_counts(family):
    labels = ["spam"] * 3 + ["good"] * 3
    fresh = TextNaiveBayes(family).fit([*UNSPACED, "win 开会"], [*labels, "good"])
    batch, name = TextNaiveBayes(family).fit("win 开会", "good"), f"text_{family}_unspaced"
    for model in [stored(name).partial_fit("win 开会", "good"), batch.merge(stored(name))]:
        assert model.vocabulary_ == fresh.vocabulary_
        expected = fresh.feature_count_.copy()
        if family == "bernoulli":  # counts cannot tell that two of the older words shared a text
            expected[1, [fresh.vocabulary_[pair] for pair in ["免费", "领取"]]] += 1
        np.testing.assert_array_equal(model.feature_count_, expected)
        assert model.predict(["明天开会", "免费领取礼品"]).tolist() == ["good", "spam"]


def test_many_densities_of_version_2_stay_tuned_until_it_learns():
    model, x = (
        stored("kernel_many_version_2"),
        np.random.default_rng(0).normal(size=(10, 51)).round(2),
    )
    query = x.mean(axis=0)
    even, odd = (
        sum(KernelDensity().fit(own).score([q]) for own, q in zip(x[j::2].T, query, strict=True))
        for j in range(2)
    )
    assert np.diff(model.predict_log_proba(query)).item() == pytest.approx(odd - even)
    assert model.partial_fit([query] * 9, [1] * 9).predict(query) == [1]
    assert model.class_count_.tolist() == [5, 14]


def test_a_fresh_process_opens_one_that_holds_cached_densities():
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).class_count_)"
    model = (FOLDER / "kernel_after_predicting.pickle").read_bytes()
    assert (
        subprocess.check_output([sys.executable, "-c", script], input=model).strip() == b"[15 15]"
    )
