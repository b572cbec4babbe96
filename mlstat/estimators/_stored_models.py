"""What it takes to open a naive Bayes model that was stored with a `Tally` of an earlier version.

A pickle of version 1 may hold cached densities, whose classes have since moved or gone. Their
modules resolve to a placeholder, and `Tally` drops them: it makes them again from the stored
points. A model predicts by the rules of its version, below, until it next learns.
"""

import math
import sys
import types
import unicodedata
from typing import Any

from mlstat import _costs
from mlstat._checks import Floats
from mlstat.estimators import _feature_models

RETIRED_CLASSES = {
    "mlstat._loops.groups": "RowGroups",
    "mlstat._loops.kernel_sums": "KernelSums",
    "mlstat._loops.tree": "Tree",
}


class Placeholder:
    """Takes any pickled state, and does nothing."""

    def __new__(cls, *fields: Any) -> "Placeholder":
        return super().__new__(cls)


for _module, _name in RETIRED_CLASSES.items():
    setattr(sys.modules.setdefault(_module, types.ModuleType(_module)), _name, Placeholder)


class Gaussian(_feature_models.Gaussian):
    """A class in which a column is constant gets only the floor for its variance."""

    @staticmethod
    def _filled(variances: Floats, sizes: Floats) -> Floats:
        return variances


class TunedKernel(_feature_models.Kernel):
    """Every density is tuned, however many there are."""

    most_tuned = math.inf


class Kernel(TunedKernel):
    """Each density has one fixed width."""

    bandwidth = "sheather-jones"

    def _estimate(self, column: Floats, pooled: Floats) -> Any:
        # That rule takes third differences of kernel sums. They magnify the rounding in which the
        # routes differ to about 1e-8, so it keeps the route of version 1.
        token = _costs.on_tree.set(True)
        try:
            with _costs.many_fits():
                return super()._estimate(column, pooled)
        finally:
            _costs.on_tree.reset(token)


MODELS = {(1, "gaussian"): Gaussian, (1, "kernel"): Kernel, (2, "kernel"): TunedKernel}


def split_words(text: str) -> list[str]:
    """Runs of letters and digits, with their marks, whatever the script or the style."""
    kept = [" "]
    for character in unicodedata.normalize("NFD", unicodedata.normalize("NFD", text).casefold()):
        role, name = unicodedata.category(character)[0], unicodedata.name(character, "")
        if character not in "\u00ad\u200c\u200d\u2060" and "VARIATION SELECTOR" not in name:
            in_word = role in "LN" or (role == "M" and kept[-1] != " ")
            kept.append(character if in_word else " ")
    return unicodedata.normalize("NFC", "".join(kept)).split()
