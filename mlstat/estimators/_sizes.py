"""Leave-one-out choices for the smoother and the classifier: of a size, and of a rule."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mlstat import _costs
from mlstat._checks import Floats, Integers
from mlstat._progress import progress
from mlstat.estimators import _search, _ties
from mlstat.estimators._shells import Advance, Shells
from mlstat.weights._distances import distinct_rows, searching
from mlstat.weights._rules import AdaptiveWeights, KernelWeights, WeightRule, geometric_sizes

MOST_SUBSAMPLES = 8
MOST_COLUMNS_FOR_A_LINE = 16  # with more, the default is a local average
COSTLY_K = 50  # beyond a line, a larger window is tried only near the best so far
LINE_WORK = 20.0  # a local line's work for each point, in kernel evaluations
OUTLIER = 5  # ranges of the other responses, beyond which one is taken to be mistyped
FEWEST_AFTER_THINNING = 16
ROUGH = 4  # an error that grows more when the lag doubles comes from a curve with a slope
LEVEL = 1.15  # an error that grows less when the lag doubles has levelled off
# A search is large, and takes shortcuts, beyond so many rows; or, if it has more than a few columns
# or classes, beyond so many pairs of rows times their number.
MOST_EXACT_ROWS, FEW_COLUMNS, MOST_EXACT_WORK = 5000, 12, 2e7
MOST_EXACT_CLASSIFIED = 1000  # rows for the default classifier, whose three searches share shells
# It scores a sample of so many rows; fewer of a very wide table; and for lines, this many over d.
SAMPLE, WIDE_SAMPLE, SAMPLE_FOR_LINES = 2000, 1200, 12_000
LINEAR_TIME_SAMPLE = 50_000  # where a row's score is cheap
WIDE = 200  # columns
ROWS_FOR_A_MEDIAN = 64
MOST_SLOPES = 500  # with more, a search over local lines takes from minutes to hours
SCREENED_ROWS = 400  # with more, a rough look at the kernel spares most exact searches
ENGINE_COPIES = 8  # rows at each point, from which pooling them beats the shells
ENGINE_ROWS = 10_000  # times 2^d, the rows from which a tree's search beats the shells


def indicators(index: Integers, classes: int) -> Any:
    """One column for each class, with a 1 in the rows of that class. Many are stored sparsely."""
    if classes > _costs.DENSE_CLASSES:
        entries = np.ones(len(index)), index, np.arange(len(index) + 1)
        return csr_array(entries, (len(index), classes))
    table = np.zeros((len(index), classes))
    table.ravel()[np.arange(0, table.size, classes) + index] = 1
    return table


def choose_size(rule: WeightRule, x: Floats, y: Floats | Integers, degree: int) -> WeightRule:
    """Give the rule a scale if it has none, and the size of least leave-one-out squared error."""
    with _trial(x, y, rule.size_name, degree) as trial:
        return trial.for_all_rows(trial.sized(rule, degree))


def choose_smoother(x: Floats, y: Floats, degree: int | None) -> tuple[WeightRule, int]:
    """Lines over the nearest neighbours, unless a fixed width is better by two standard errors."""
    first_degree = int(x.shape[1] <= MOST_COLUMNS_FOR_A_LINE) if degree is None else degree
    with _trial(x, y, "bandwidth", degree or 0) as trial:
        neighbors = trial.by_neighbors(first_degree)
        first, k = (neighbors, first_degree), math.ceil((neighbors.size or 1) / 2)
        losses = trial.losses(*first)[1]

        def wins(rival: tuple[WeightRule, int], standard_errors: int) -> bool:
            gains = losses - trial.losses(*rival)[1]
            error = gains.std() / math.sqrt(len(gains))
            return bool(gains.mean() > standard_errors * error + _search.TIE)

        if not (trial.is_on_a_line or trial.is_large or degree) and len(x) > SCREENED_ROWS:
            trial.is_rough = True  # the kernel seldom wins, and a rough search can show that
            if not wins((trial.sized(KernelWeights(), 0), 0), standard_errors=1):
                return trial.for_all_rows(neighbors), first_degree
            trial.is_rough = False
        if trial.is_on_a_line:
            rival = trial.by_radius(k, first_degree), first_degree
        else:
            rival = trial.sized(KernelWeights(), degree or 0), degree or 0
        is_better = wins(rival, standard_errors=2)
    # Without noise, nothing is gained by the least window that `first` must keep.
    is_exact = trial.is_on_a_line and np.quantile(losses, 0.9) < _search.TIE < losses.max()
    rule, degree = rival if is_better or is_exact else first
    return trial.for_all_rows(rule), degree


def choose_classifier(x: Floats, labels: Integers) -> tuple[WeightRule, float]:
    """The rule and the shrinkage of least leave-one-out log loss."""
    with _trial(x, labels, "bandwidth", 0, log_loss=True) as trial:
        rules = [trial.sized(KernelWeights(), 0), trial.by_neighbors(0)]
        if not trial.is_on_a_line:  # a spread magnifies a nearly constant column; a range does not
            rules.append(trial.by_neighbors(0, np.maximum(np.ptp(x, axis=0), trial.scale)))
        shrinkages, losses = zip(*(trial.losses(rule, 0) for rule in rules), strict=True)
    best = int(np.argmin(np.mean(losses, axis=1) + _search.TIE * np.arange(len(rules))))
    return trial.for_all_rows(rules[best]), shrinkages[best]


@contextmanager
def _trial(
    x: Floats, y: Floats | Integers, size_name: str, degree: int, log_loss: bool = False
) -> Iterator["LeaveOneOut"]:
    """One search, under one progress bar."""
    if degree and len(x) > MOST_SLOPES and np.count_nonzero(np.ptp(x, axis=0)) > MOST_SLOPES:
        raise ValueError(
            f"{size_name} cannot be chosen for degree=1 when x has over {MOST_SLOPES} rows and "
            "columns: use degree=0, fewer columns, or a rule with a size, such as "
            "AdaptiveWeights(k=1000)"
        )
    with searching(x), progress("choosing a size") as advance:
        yield LeaveOneOut(x, y, size_name, degree, log_loss, advance)


def _without_outliers(y: Floats) -> Floats:
    """Winsorise responses that lie far beyond all the rest, or one of them would set the size."""
    if len(y) < 20:
        return y
    ordered, skipped = np.sort(y, axis=0), 1 + len(y) // 200
    low, high = ordered[skipped], ordered[-1 - skipped]
    is_outlier = (high > low) & (abs(y - y.clip(low, high)) > OUTLIER * (high - low))
    return np.where(is_outlier, y.clip(low, high), y)


class LeaveOneOut:
    """Scores rules by squared error or log loss. y is a column of responses, or flat class indices.

    A large search scores a sample of the rows, and mostly from `Shells`, which are approximate.
    Copies of rows are set aside. Under serially dependent noise, each of several interleaved
    subsamples is scored apart: the partitioned cross-validation of Chu and Marron (1991).
    """

    def __init__(
        self, x: Floats, y: Any, size_name: str, degree: int, log_loss: bool, advance: Advance
    ) -> None:
        self.n, self.log_loss, self._advance = len(x), log_loss, advance
        x, key = _ties.without_rounding_noise(x), y if y.ndim == 2 else -1.0 * y[:, None]
        order = _search.canonical_order(x, key)
        order = order[_ties.without_resampling(x[order], key[order])]
        self.x, labels = x[order], y[order]
        (n, d), classes = self.x.shape, 0 if y.ndim == 2 else int(y.max()) + 1
        is_wide = max(d, classes) > FEW_COLUMNS
        work = n * n * (d ** (1 + degree) + classes)
        most = MOST_EXACT_CLASSIFIED if log_loss and d > 1 else MOST_EXACT_ROWS
        self.is_large = n > most or (is_wide and work > MOST_EXACT_WORK)
        self.is_rough = self.is_large  # whether it may pool points and skip sizes
        self.has_many_classes = self.is_large and classes > FEW_COLUMNS
        self.has_wide_lines = self.is_large and degree and d > FEW_COLUMNS
        sample = WIDE_SAMPLE if d > WIDE else SAMPLE
        self.sample = SAMPLE_FOR_LINES // min(n, d) if self.has_wide_lines else sample
        self._known: dict[tuple[object, ...], Any] = {}
        spreads = _search.automatic_scale(self.x, np.ones(n), size_name)
        self.scale = np.where(spreads > 0, spreads, 1.0)
        if self.has_many_classes:  # a random projection keeps squared errors right on average
            y = np.random.default_rng(0).normal(size=(classes, FEW_COLUMNS))[labels]
        else:
            y = np.eye(classes)[labels] if classes else _without_outliers(labels)
        if not log_loss:
            y = y - y.mean(axis=0)
            y /= abs(y).max() or 1.0
            y /= y.std() or 1.0
        (points, site), lag = distinct_rows(self.x), 1
        self.is_on_a_line = np.count_nonzero(spreads) == 1
        if self.is_on_a_line:
            means = (
                np.column_stack([np.bincount(site, c) for c in y.T]) / np.bincount(site)[:, None]
            )
            lag = independent_lag(points[:, spreads.argmax()], means)
            if lag > 1 and not log_loss:  # readings at one input share their noise most of all
                self.x, y, site = points, means, np.arange(len(points))
        y = labels if log_loss else y
        firsts = range(0, lag, max(lag // MOST_SUBSAMPLES, 1))
        self.parts = [(self.x[rows], y[rows]) for rows in (site % lag == j for j in firsts)]
        self.points, self.fewest = points[::lag], min(len(y) for _, y in self.parts)

    def sized(self, rule: WeightRule, degree: int) -> WeightRule:
        """The rule with a scale, and with the size of least loss."""
        rule = copy.deepcopy(rule)
        if rule.scale is None:
            rule.scale = self.scale
        sizes = rule.candidate_sizes(self.fewest, *self._span(rule.column_scale(len(self.scale))))
        loss = self._loss_by_size(rule, rule.size_name, sizes[0], degree)
        if isinstance(rule, AdaptiveWeights):
            # In many columns the loss of lines peaks at k = d, where they only just interpolate.
            costly_from = math.inf if len(self.scale) == 1 or self.has_wide_lines else COSTLY_K
            size = _search.least_when_smoothed(loss, sizes, costly_from)
        elif self.is_rough and (rule.varies_smoothly() or (degree and rule.size_name != "k")):
            # A line needs weight on d points, so its kernel must be wider in many columns.
            least = sizes[0] * len(self.scale) ** (degree / 2)
            sizes = geometric_sizes(least, sizes[-1], ratio=2, most=40)
            size = _search.best_size(loss, sizes, refine=True, tolerance=0.3 if degree else 0.05)
        else:
            smoothly = rule.varies_smoothly()
            if self.is_large and rule.size_name == "side":
                sizes = sizes[:: 6 if len(self.scale) > WIDE else 2]  # each costs a pass over x
            size = _search.best_size(loss, sizes, smoothly, costly_from=rule.costly_from)
        setattr(rule, rule.size_name, size)
        return rule

    def by_neighbors(self, degree: int, scale: Floats | None = None) -> WeightRule:
        """The best window that holds k points, and that spans the gaps between rounded values."""
        scale = self.scale if scale is None else scale
        return self.sized(AdaptiveWeights(None, self._span(scale)[0], scale), degree)

    def by_radius(self, k: int, degree: int) -> WeightRule:
        """The best window of fixed width, which widens only where it would hold under k points."""
        resolution, diameter = self._span(self.scale)
        radii = geometric_sizes(resolution, 2 * diameter, ratio=1.5, most=40)
        loss = self._loss_by_size(AdaptiveWeights(k, 0.0, self.scale), "least_radius", 0.0, degree)
        return AdaptiveWeights(k, _search.least_when_smoothed(loss, radii), self.scale)

    def losses(self, rule: WeightRule, degree: int) -> tuple[float, Floats]:
        """The best shrinkage, and the loss of each of some rows that are the same for all rules."""
        is_quick = len(self.scale) == 1 and not self.has_many_classes
        work = _search.LINEAR_TIME if is_quick else 1.0
        return self._scorer(rule, rule.size_name, degree, work)(rule.size or 0)

    def for_all_rows(self, rule: WeightRule) -> WeightRule:
        """A width suits all the rows as it is, but a count must grow with their number."""
        if "k" in (options := rule.get_params()):
            # In a thinned sample, the window also spans the gap at either end of its k points.
            k = options["k"] + 2 * (len(self.parts) > 1)
            rule.set_params(k=min(round(k * self.n / len(self.parts[0][0])), self.n))
        return rule

    def _span(self, scale: Floats) -> tuple[float, float]:
        if (key := tuple(scale)) not in self._known:
            n, d = self.points.shape
            if self.is_large and d > 1:
                rows = np.arange(0, n, 1 + n // ROWS_FOR_A_MEDIAN)
                nearest = Shells(self.points, np.zeros(n), scale, rows, self._advance).r[:, 0]
                resolution = float(np.median(nearest) or _search.TIE) / math.sqrt(d)
            else:
                resolution = _search.resolution(self.points, scale)
            self._known[key] = resolution, _search.diameter(self.x, scale)
        return self._known[key]

    def _suits_shells(self, rule: WeightRule, degree: int) -> bool:
        if not self.is_rough or degree or rule.size_name == "side":
            return False
        n, d = self.x.shape
        is_pruned = rule.size_name == "k" and n > ENGINE_ROWS * 2**d
        suits_engine = d == 1 or is_pruned or n > ENGINE_COPIES * len(self.points)
        return (self.log_loss and self.has_many_classes) or not suits_engine

    def _loss_by_size(
        self, rule: WeightRule, name: str, first: float, degree: int
    ) -> Callable[[float], float]:
        """The log of the mean loss as a function of one size."""
        setattr(rule, name, first)
        work = LINE_WORK if degree else 1.0
        if rule._is_linear_time(len(self.scale), degree) and not self._suits_shells(rule, degree):
            work = _search.LINEAR_TIME
        score = self._scorer(rule, name, degree, work)
        # The constant is the engine's own error: differences below it mean nothing.
        return lambda size: math.log(score(size)[1].mean() + 1e-12)

    def _scorer(
        self, rule: WeightRule, name: str, degree: int, work: float
    ) -> Callable[[float], tuple[float, Floats]]:
        """The best shrinkage and each scored row's loss, by size. The data is arranged once."""
        most = self.sample if self.is_large and work >= 1 else LINEAR_TIME_SAMPLE
        work *= len(self.parts)
        parts = [(x, y, _search.scored_rows(len(y), work, most)) for x, y in self.parts]
        fitters = [self._fitter(rule, name, degree, *part) for part in parts]
        y, first = np.concatenate([y[rows] for _, y, rows in parts]), parts[0][1]
        if self.log_loss:
            shrinkages = np.geomspace(1 / (len(self.x) + 1), 0.5, 8)
            overall = (np.bincount(first, minlength=y.max() + 1)[y] / len(first)).clip(1 / self.n)

        def score(size: float) -> tuple[float, Floats]:
            self._advance()
            fits = np.concatenate([fit(size) for fit in fitters])
            if not self.log_loss:
                return 0.0, np.mean((fits - y) ** 2, axis=1)
            local = fits[:, 0].clip(0, 1)
            losses = -np.log(local + np.outer(shrinkages, overall - local))
            best = losses.sum(axis=1).argmin()
            return float(shrinkages[best]), losses[best]

        return score

    def _fitter(
        self, rule: WeightRule, name: str, degree: int, x: Floats, y: Any, rows: Integers
    ) -> Callable[[float], Floats]:
        """The fits at rows left out, by size. For log loss, each is the chance of its own class."""
        if self._suits_shells(rule, degree):
            rule._validate(len(x))
            scale = rule.column_scale(x.shape[1])
            if (key := (id(x), len(rows), *scale)) not in self._known:
                self._known[key] = Shells(x, y, scale, rows, self._advance)
            return lambda size: self._known[key].fits(rule.set_params(**{name: size}))
        average = rule.arrange(x, indicators(y, y.max() + 1) if self.log_loss else y)

        def fits(size: float) -> Floats:
            average.resize(name, size)
            found = average.predict(x[rows], degree, rows)
            return np.take_along_axis(found, y[rows, None], 1) if self.log_loss else found

        return fits


def independent_lag(x: Floats, y: Floats) -> int:
    """How many places apart the distinct, sorted x must be for their noise to be independent.

    Predict each response from the line through the two that lie `lag` places to either side. Under
    independent noise the error is level as the lag doubles, until the curve's bend makes it rise
    sixteenfold a step. Under serially dependent noise it rises at once, but at most fourfold.
    """
    if len(x) < 4 * FEWEST_AFTER_THINNING:
        return 1
    errors, lag = [], 1
    while len(x) >= FEWEST_AFTER_THINNING * lag / 2:
        gaps, rises = x[lag:] - x[:-lag], y[lag:] - y[:-lag]
        share = (gaps[:-lag] / (gaps[:-lag] + gaps[lag:]))[:, None]
        misses = (1 - share) * rises[:-lag] - share * rises[lag:]
        squares = (misses**2 / (1 + share**2 + (1 - share) ** 2)).sum(axis=1)
        # The largest are capped, since a few jumps in the curve would pass for dependence.
        errors.append(np.minimum(squares, np.quantile(squares, 0.9)).mean())
        lag *= 2
    if not min(errors) > 0:
        return 1
    growth = np.array(errors[1:]) / errors[:-1]
    rises_at_once = math.log(growth[0]) > max(6 / math.sqrt(len(x)), 0.05)
    bends = errors[2] - errors[1] > 4 * (errors[1] - errors[0])
    if not rises_at_once or bends or growth[:3].max() > ROUGH:
        return 1
    before_the_bend = growth[: np.append(growth > ROUGH, True).argmax()]
    step = int(np.maximum(before_the_bend, LEVEL).argmin())
    return 2 ** max(step + int(before_the_bend[step] > LEVEL), 1)
