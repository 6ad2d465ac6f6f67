import importlib

import matplotlib.pyplot as plt
import pytest

SIZES = {"phase_retrieval": 64, "state_space": 8, "cole_cole": 8, "kuramoto_sivashinsky": 30}


@pytest.mark.parametrize("name", SIZES)
def test_an_example_finds_the_truth_and_draws_it(name, tmp_path):
    figure = importlib.import_module(name).main(SIZES[name])  # Which asserts its own result.
    figure.savefig(tmp_path / "picture.png")
    plt.close(figure)
    assert plt.imread(tmp_path / "picture.png").std() > 0.05
