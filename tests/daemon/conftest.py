import pytest

from tests.support.simulation import Simulation


@pytest.fixture
def world(tmp_path):
    simulation = Simulation(tmp_path)
    yield simulation
    simulation.stop()
