"""A finished experiment, from a row for each user: every arm against the control."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from mlstat import _checks
from mlstat._checks import Floats
from mlstat._tables import text_table
from mlstat.ab._effects import Arm, Effect, effect_on_mean, effect_on_rate
from mlstat.ab._fixed_horizon import holm
from mlstat.ab._users import label_text, outcomes_by_arm


def sample_ratio_p_value(users: Floats, shares: Floats) -> float:
    """Pearson's chi-squared test that users fall into the arms with these probabilities."""
    expected = users.sum() * shares
    return float(chdtrc(len(users) - 1, np.sum((users - expected) ** 2 / expected)))


# A mismatch voids the experiment, so a sound one should show it only once in a thousand.
MISMATCH_LEVEL = 0.001


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Mapping[str, Effect]):
    """The result of `analyze`. It prints as a table, and maps each other arm to its `Effect`.

    Attributes:
        effects: The `Effect` of each arm but the control.
        outcome: The name of the outcome.
        control: The name of the control.
        users: The number of users in each arm, with the control first.
        means: The mean outcome of each arm, which is a rate if the outcome is yes or no.
        split: The planned share of each arm.
        sample_ratio_p_value: The p-value of the arms' sizes under that plan.
        sample_ratio_mismatch: Whether the sizes contradict the plan.
        is_yes_or_no: Whether every outcome is 0 or 1.
        alpha: The family-wise error rate, and each interval's chance of missing.

    >>> analyze({"arm": [0, 0, 1, 1], "y": [3, 5, 4, 6]}, arm="arm", outcome="y", control=0).means
    {'0': 4.0, '1': 5.0}

    Taught in: ch-ab-tests
    """

    effects: dict[str, Effect]
    outcome: str
    control: str
    users: dict[str, int]
    means: dict[str, float]
    split: dict[str, float]
    sample_ratio_p_value: float
    sample_ratio_mismatch: bool
    is_yes_or_no: bool
    alpha: float

    def __getitem__(self, arm: Any) -> Effect:
        if label_text(arm) not in self.effects:
            raise KeyError(f"the arms compared with {self.control} are {list(self)}, not {arm!r}")
        return self.effects[label_text(arm)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.effects)

    def __len__(self) -> int:
        return len(self.effects)

    def __repr__(self) -> str:
        scale, unit, mean = (100, "%", "rate") if self.is_yes_or_no else (1, "", "mean")
        p = "adjusted p" if len(self) > 1 else "p"
        rows = [["arm", "users", mean, "difference", "lift", p, "verdict"]]
        for arm, users in self.users.items():
            start = [arm, f"{users:,}", _number(scale * self.means[arm], 4).lstrip("+") + unit]
            if (effect := self.get(arm)) is None:
                rows.append([*start, "", "", "", "control"])
                continue
            gap, *gaps = (_number(scale * x) for x in (effect.difference, *effect.interval))
            lift, lifts = "none", ""
            if effect.lift is not None and effect.lift_interval is not None:
                lift = _number(100 * effect.lift) + "%"
                lifts = " to ".join(_number(100 * x) + "%" for x in effect.lift_interval)
            p = f"{effect.adjusted_p_value:.2g}" if effect.adjusted_p_value > 1e-300 else "< 1e-300"
            rows.append([*start, gap, lift, p, self._verdict(effect)])
            rows.append(["", "", "", " to ".join(gaps), lifts, "", ""])
        table = text_table(self._headline(), list(zip(*rows, strict=True)))
        return "\n".join([table, *self._notes()])

    def _verdict(self, effect: Effect) -> str:
        if effect.differs:
            return "higher" if effect.interval.low > 0 else "lower"
        if self.sample_ratio_mismatch:
            return "withheld"
        return "too few users" if effect.too_few_users else "unclear"

    def _headline(self) -> str:
        if self.sample_ratio_mismatch:
            total = sum(self.users.values())
            shares = (
                f"  {arm} has {users / total:.2%} of the users (planned: {self.split[arm]:.2%})"
                for arm, users in self.users.items()
            )
            return "\n".join(
                [
                    "No winner: the arms' sizes contradict the plan (sample ratio mismatch).",
                    *shares,
                    "If the plan was different, give it as split. If not, find out how users were",
                    "lost or misassigned, since that can bias every number below.",
                ]
            )
        clear = [f"{self._verdict(e)} in {arm}" for arm, e in self.items() if e.differs]
        if not clear:
            return f"No arm differs clearly from {self.control} in {self.outcome}."
        return f"Compared with {self.control}, {self.outcome} is {' and '.join(clear)}."

    def _notes(self) -> Iterator[str]:
        yield f"Below each estimate is its {100 * (1 - self.alpha):.12g}% confidence interval."
        if self.is_yes_or_no:
            yield "Differences are in percentage points."
        if len(self) > 1:
            yield f"Verdicts and p allow for {len(self)} comparisons (Holm); intervals do not."
        if any(effect.lift is None for effect in self.values()):
            yield "There is no lift, since the control's mean is not positive."
        if any(effect.skewness_corrected for effect in self.values()):
            yield "The arms are unequal and the outcome is skewed, so the test corrects for that."
        if any(effect.too_few_users for effect in self.values()):
            yield "Where an arm has too few users for this outcome, its intervals are unreliable."


def _number(x: float, digits: int = 3) -> str:
    """Significant digits, but 12,300 in place of 1.23e+04."""
    return f"{float(f'{x:.{digits}g}') + 0:+,.12g}"


def analyze(
    table: Any,
    arm: Any,
    outcome: Any,
    control: Any,
    split: Mapping[Any, float] | None = None,
    alpha: float = 0.05,
) -> Analysis:
    """Compare each arm with the control once, at the end, from a row for each user.

        T = (mean_B − mean_A) / √(s_B² / n_B + s_A² / n_A), and lift = mean_B / mean_A − 1

    A numeric outcome gets Welch's t test, corrected for skewness where unequal arms need that. A
    yes-or-no outcome gets the test of `compare`. The verdicts follow `holm` across the arms, and
    are withheld if the arms' sizes contradict the planned split.

    Args:
        table: A pandas or polars DataFrame, or a dict of columns, with no missing values.
        arm: The column that names each user's arm.
        outcome: The column of outcomes: numbers, booleans, or words such as yes and no.
        control: The arm that the others are compared with.
        split: The planned share of each arm, or any multiple of the shares. Equal if None.
        alpha: The chance of any false alarm among the arms.

    Returns:
        An `Analysis`.

    >>> table = {"page": ["old", "new"] * 200, "bought": [0, 0, 0, 1, 1, 1, 0, 0] * 50}
    >>> result = analyze(table, arm="page", outcome="bought", control="old")
    >>> result["new"].difference, result["new"].lift, result["new"].differs
    (0.25, 1.0, True)

    Taught in: ch-ab-tests
    """
    alpha, control = _checks.level(alpha, "alpha"), label_text(control)
    outcomes = outcomes_by_arm(table, arm, outcome)
    groups = {name: Arm.of(y) for name, y in outcomes.items()}
    _checks.one_of(control, groups, "control")
    baseline = groups.pop(control)
    if not groups:
        raise ValueError(f"every user is in the arm {control!r}, so there is nothing to compare")
    everyone = {control: baseline} | groups
    users = {name: group.n for name, group in everyone.items()}
    shares = _planned_shares(split, list(users))
    ratio_p_value = sample_ratio_p_value(np.array([*users.values()]), shares)
    mismatch = ratio_p_value < MISMATCH_LEVEL

    is_yes_or_no = all(((y == 0) | (y == 1)).all() for y in outcomes.values())
    for name, group in groups.items():
        if not is_yes_or_no and max(baseline.extent, group.extent) < 1 / _checks.LARGEST:
            raise ValueError(
                f"outcome {outcome!r} varies in neither {control!r} nor {name!r}, so there is no "
                "noise to judge their difference by"
            )
    test = effect_on_rate if is_yes_or_no else effect_on_mean
    found = [test(baseline, group, alpha) for group in groups.values()]
    family = holm([effect.p_value for effect in found], alpha)
    effects = {
        name: replace(e, adjusted_p_value=p, differs=rejected and not (mismatch or e.too_few_users))
        for name, e, p, rejected in zip(
            groups, found, family.adjusted.tolist(), family.rejected.tolist(), strict=True
        )
    }
    means = {name: group.total / group.n for name, group in everyone.items()}
    plan = dict(zip(users, shares.tolist(), strict=True))
    return Analysis(
        effects,
        str(outcome),
        control,
        users,
        means,
        plan,
        ratio_p_value,
        mismatch,
        is_yes_or_no,
        alpha,
    )


def _planned_shares(split: Mapping[Any, float] | None, arms: list[str]) -> Floats:
    if split is None:
        split = dict.fromkeys(arms, 1)
    if not hasattr(split, "items"):
        raise ValueError(f"split must be a dict from each arm to its planned share, not {split!r}")
    given = {label_text(name): _checks.positive(x, f"split[{name!r}]") for name, x in split.items()}
    if set(given) != set(arms):
        raise ValueError(f"split names the arms {list(given)}, but the table has users in {arms}")
    return np.array([given[name] for name in arms]) / sum(given.values())
