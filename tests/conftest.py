import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(autouse=True)
def seed_the_global_generator():
    """Some of scikit-learn's checks draw from it."""
    np.random.seed(0)  # noqa: NPY002
