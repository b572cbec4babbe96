import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest

from mlstat import _costs

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(autouse=True)
def seed_the_global_generator():
    """Some of scikit-learn's checks draw from it."""
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture(params=["plain", "engine"])
def storey(request):
    """Run a test on small inputs twice: as a user would, and with the engine forced."""
    with _costs.many_fits(request.param == "engine"):
        yield


@pytest.fixture(params=["all pairs", "tree"])
def gaussian_sums(request, monkeypatch):
    """Run a test twice, since only a large problem takes Gaussian sums to the tree by itself."""
    if request.param == "tree":
        monkeypatch.setattr("mlstat._costs.DIRECT_WORK", 0)
