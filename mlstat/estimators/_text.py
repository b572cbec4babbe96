"""Naive Bayes on raw strings."""

from __future__ import annotations

import functools
import itertools
import operator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from mlstat import _checks
from mlstat._checks import Floats
from mlstat._memory import cached_property
from mlstat._tables import text_table
from mlstat.estimators import _base, _stored_models
from mlstat.estimators._class_counts import Counts
from mlstat.estimators._naive_bayes import VERSION, BaseNaiveBayes, Tally


@dataclass(frozen=True, repr=False)
class Explanation:
    """The words that moved the log odds of `label` against `rival` most, with those amounts.

        amount = count · log(P(word | label) / P(word | rival))   (multinomial)

    `TextNaiveBayes.explain` returns it.

    Attributes:
        label: The predicted class.
        rival: The most probable other class.
        words: The amount for each word, strongest first.

    >>> found = TextNaiveBayes().fit(["win", "hello"], ["spam", "ham"]).explain("win")
    >>> found.label, round(found.words["win"], 3)
    ('spam', 0.693)

    Proved in: prop-naive-bayes-linear
    """

    label: Any
    rival: Any
    words: dict[str, float]

    def __repr__(self) -> str:
        title = f"{self.label!r} rather than {self.rival!r}"
        amounts = [f"{amount:+.2f}" for amount in self.words.values()]
        return text_table(title, [["word", *self.words], ["log odds", *amounts]])


class Words(dict[str, int]):
    """Each word's column in the counts, in order of first appearance: a batch only appends."""

    @cached_property
    def alphabetical(self) -> dict[str, int]:
        """Each word's place in sorted order, which is what users see."""
        return dict(zip(sorted(self), itertools.count()))


def _as_texts(texts: Any, name: str) -> list[str]:
    """Return a list with one entry for each text. One string is one text."""
    if isinstance(texts, str):
        return [texts]
    if getattr(texts, "ndim", 1) == 2 and texts.shape[1] == 1:
        texts = np.asarray(texts)[:, 0]
    is_column = getattr(texts, "ndim", 1) == 1 and np.iterable(texts)
    if not is_column or isinstance(texts, bytes | dict | set):
        raise ValueError(f"{name} must be a list or one column of strings")
    result = texts.tolist() if hasattr(texts, "tolist") else list(texts)
    if not result:
        raise ValueError(f"{name} holds no texts")
    if not all(issubclass(kind, str) for kind in set(map(type, result))):
        row, bad = next((i, text) for i, text in enumerate(result) if not isinstance(text, str))
        raise ValueError(f"row {row} of {name} is missing or is not a string: {bad!r:.60}")
    return result


def _count_words(
    texts: list[str], known: Words | None = None, version: int = VERSION
) -> tuple[list[Any], list[str]]:
    from mlstat._engine import tokeniser

    split = _stored_models.split_words if version == 1 else tokeniser.split_words
    return tokeniser.count_words(texts, split, known)


class TextNaiveBayes(BaseNaiveBayes):
    """`NaiveBayes` on the words of raw strings, with the family "multinomial" or "bernoulli".

        P(word | class) = (count + alpha) / (class total + alpha · vocabulary size)   (multinomial)

    Words are runs of letters and digits, compared without regard to case, style, invisible
    characters or how accents are encoded. In Chinese, Japanese, Thai and other scripts without
    spaces, each pair of neighbouring characters is a word. Words that training never saw are
    ignored.

    Args:
        family: `"multinomial"` counts every use of a word, and `"bernoulli"` only its presence.
        alpha: The imaginary count of each word in each class.
        priors: The probability of each of `classes_`; by default, their frequencies.
        costs: `costs[a, j]` is the cost of predicting `classes_[a]` when the truth is
            `classes_[j]`. By default every error costs 1.

    Attributes:
        classes_: The sorted labels.
        class_count_: The number of texts in each class.

    >>> texts = ["cheap pills", "cheap loans now", "lunch now"]
    >>> model = TextNaiveBayes().fit(texts, ["spam", "spam", "ham"])
    >>> model.explain("Cheap lunch? Cheap pills!")
    'spam' rather than 'ham'
     word   log odds
    cheap      +1.48
    lunch      -1.05
    pills      +0.34

    Proved in: prop-frequencies-likelihood, prop-naive-bayes-linear
    """

    _families = ("multinomial", "bernoulli")

    def __init__(
        self,
        family: str = "multinomial",
        alpha: float = 1.0,
        priors: ArrayLike | None = None,
        costs: ArrayLike | None = None,
    ) -> None:
        super().__init__(family, alpha, priors, costs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "vocabulary_" in state:  # an older pickle, whose counts are in sorted order
            self._words = Words(self.__dict__.pop("vocabulary_"))
        elif "_words" in state:
            self._words = Words(self._words)

    @property
    def vocabulary_(self) -> dict[str, int]:
        """The words in sorted order, each with its column of `feature_count_`."""
        return self._words.alphabetical

    @property
    def feature_count_(self) -> Floats:
        """Each word's total (a column) in each class (a row)."""
        return super().feature_count_[:, [self._words[word] for word in self.vocabulary_]]

    def _count(self, x: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> Tally:
        texts, y, w = _base.weighted_rows(_as_texts(x, "x"), y, sample_weight)
        classes, labels = _base.class_labels(y, len(texts))
        tables, words = _count_words(texts)
        self._words = Words(zip(words, itertools.count()))
        tallies, start = [], 0
        for table in tables:
            rows, start = slice(start, start + table.shape[0]), start + table.shape[0]
            present, local = _base.encoded(labels[rows])
            tallies.append(
                self._tally_of(table, classes[present], local, w if w is None else w[rows])
            )
        return functools.reduce(operator.add, tallies)

    def _absorb(self, other: Self) -> None:
        (words, ours), (their_words, theirs) = self._respelt(), other._respelt()
        columns = np.fromiter(map(words.get, their_words, itertools.repeat(-1)), np.intp)
        new = list(itertools.compress(their_words, (columns < 0).tolist()))
        width = len(words) + len(new)
        columns[columns < 0] = places = range(len(words), width)
        kept = [counts + Counts(0, width, []) for counts in ours.summaries]
        moved = [
            Counts(
                counts.count, width, [(columns[own], values) for own, values in counts.entries()]
            )
            for counts in theirs.summaries
        ]
        tally = replace(ours, summaries=kept) + replace(theirs, summaries=moved)
        vars(words).pop("alphabetical", None)
        # Ctrl-C cannot come between these two lines, so the words always match their counts.
        words |= zip(new, places, strict=True)
        self._words, self._tally = words, tally
        self._set_tally(tally)

    def _respelt(self) -> tuple[Words, Tally]:
        """The words and their counts, with an older model's words split and spelt as now."""
        if self._tally.version > 1 or not self._words:
            return self._words, self._tally
        tables, words = _count_words(list(self._words))
        totals = super().feature_count_ @ self._tally.model.statistic(sparse.vstack(tables, "csr"))
        if self._tally.family == "bernoulli":  # one text may have held two of the older words
            totals = np.minimum(totals, self.class_count_[:, None])
        summaries = list(map(Counts.of, self.class_count_.tolist(), totals))
        return Words(zip(words, itertools.count())), replace(self._tally, summaries=summaries)

    def _features(self, query: Any) -> Any:
        check_is_fitted(self)
        tables, _ = _count_words(_as_texts(query, "query"), self._words, self._tally.version)
        return tables[0] if len(tables) == 1 else sparse.vstack(tables, format="csr")

    def explain(self, text: str, top: int = 10) -> Explanation:
        """The words of one text that count most for or against its label, against the runner-up.

        Args:
            text: One string.
            top: The most words to list.

        Returns:
            An `Explanation`.
        """
        if not isinstance(text, str):
            raise ValueError(f"text must be one string, not {text!r:.60}")
        label, model = np.searchsorted(self.classes_, self.predict(text)[0]), self._tally.model
        counts = self._features(text)
        ranking = [c for c in np.argsort(-self._log_joint(counts)[0], kind="stable") if c != label]
        rival = ranking[0] if ranking else label
        row = model.statistic(counts)
        ours, theirs = model.theta(row.indices)[[label, rival]]
        amounts = row.data * np.subtract(ours, theirs, np.zeros(row.nnz), where=ours != theirs)
        own = _count_words([text], None, self._tally.version)[1]
        words, names = {self._words.get(word): word for word in own}, self.classes_.tolist()
        pairs = zip([words[column] for column in row.indices], amounts.tolist(), strict=True)
        strongest = sorted(pairs, key=lambda pair: (-abs(pair[1]), pair[0]))
        found = dict(strongest[: _checks.whole(top, "top")])
        return Explanation(names[label], names[rival], found)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
