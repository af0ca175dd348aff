import sys
from pathlib import Path

import pytest

from tests.support.programs import succeed


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_a_tiny_run_counts_right_and_prints_its_table(bootstrap):
    options = ["standard", "--scale", "0.001", "--client", "librdkafka", "--bootstrap", bootstrap]
    table = succeed(
        sys.executable, "-m", "benchmarks.speed", *options, cwd=Path(__file__).parents[2]
    )
    assert "| standard events, librdkafka |" in table
    assert "of the clean rate" in table
