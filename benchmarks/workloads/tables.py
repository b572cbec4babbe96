"""Workloads for tables that arrive as files and as DataFrames."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import linear_model

from benchmarks import data
from benchmarks.harness import Contest, Workload
from mlstat import datasets, estimators


def csv_file(scale: int) -> Contest:
    """Two of five columns. The peer looks for no totals, decimal commas or ragged rows."""
    folder, wanted = tempfile.TemporaryDirectory(), ["x0", "x3"]
    table = pd.DataFrame(data.draw("normal", 30_000 * scale, 5).round(4)).add_prefix("x")

    def path() -> Path:  # the folder lasts as long as this function
        return Path(folder.name, "table.csv")

    table.to_csv(path(), index=False)
    return Contest(
        lambda: datasets.read_table(path(), wanted),
        {"pandas": lambda: pd.read_csv(path(), usecols=wanted)},
    )


def rows_of_a_frame(scale: int) -> Contest:
    """A least-squares model predicts each of 50 rows alone."""
    x = data.draw("normal", 1000, 78 * scale)
    table, y = pd.DataFrame(x).add_prefix("x"), data.responses(x)
    rows = [table[i : i + 1] for i in range(50)]
    ours, peer = (
        model.fit(table, y)
        for model in (estimators.LeastSquares(), linear_model.LinearRegression())
    )
    return Contest(
        lambda: np.concatenate([ours.predict(row) for row in rows]),
        {"scikit-learn": lambda: np.concatenate([peer.predict(row) for row in rows])},
        atol=1e-9,
    )


WORKLOADS = [
    Workload("Reading a CSV file of 30,000 rows", "rows", csv_file),
    Workload("50 single rows of a DataFrame with 78 columns", "columns", rows_of_a_frame),
]
