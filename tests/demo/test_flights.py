import numpy as np
import pyarrow.compute as pc

from monitor.demo.flights import EXTRACT
from tests.support.flights import flights


def test_the_extract_is_small_and_holds_the_whole_year_in_order():
    year = flights()
    assert EXTRACT.stat().st_size < 1_000_000
    assert (len(year), year["arr_delay"].null_count) == (336_776, 9430)
    assert round(pc.mean(year["arr_delay"]).as_py(), 4) == 6.8954
    times = year["timestamp"].to_numpy()
    assert times[0] == np.datetime64("2013-01-01T10:15")
    assert (times[:-1] <= times[1:]).all()
