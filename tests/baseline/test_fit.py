import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from monitor import Baseline
from monitor.baseline import sample
from monitor.baseline.model import encode
from monitor.errors import InputError
from monitor.features.keys import RowSampler
from tests.support.baselines import expected, fit, judged, score
from tests.support.flights import flights, shuffled


@pytest.fixture(params=["whole", "sampled"])
def sampling(request, monkeypatch):
    if request.param == "sampled":
        monkeypatch.setattr(sample, "SAMPLE_ROWS", (1, 2000))


@pytest.fixture(scope="module")
def week():
    table = flights("2013-02-04", "2013-02-11")
    weights = np.random.default_rng(0).lognormal(size=len(table))
    return table.append_column("w", [weights]).append_column("late", [weights > 2])


@pytest.mark.parametrize("options", [{}, {"weight_column": "w", "segment_by": "origin"}])
def test_row_order_and_batches_change_no_byte(week, sampling, options):
    orders = [shuffled(week), week.sort_by("distance"), week.sort_by([("w", "descending")])]
    orders.append(pa.Table.from_batches(week.to_batches(333)))
    files = {encode(Baseline.fit(table, **options)) for table in (week, *orders)}
    assert len(files) == 1


def test_every_format_gives_the_same_baseline(week, sampling, tmp_path):
    pyarrow.parquet.write_table(week, tmp_path / "a.parquet")
    pyarrow.csv.write_csv(week, tmp_path / "arrow.csv")
    week.to_pandas().to_csv(tmp_path / "pandas.csv.gz")
    lines = (json.dumps(row, default=lambda time: time.isoformat()) for row in week.to_pylist())
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    sources = [*tmp_path.iterdir(), week.to_pandas(), pl.from_arrow(week)]
    baselines = [Baseline.fit(source) for source in (week, *sources)]
    for baseline in baselines:
        assert baseline.schema == baselines[0].schema
        assert baseline.history.packed == baselines[0].history.packed
        assert np.array_equal(baseline.reference.codes, baselines[0].reference.codes)


def test_every_row_is_counted_and_in_range_though_bins_come_from_a_sample(sampling):
    values = np.random.default_rng(0).standard_cauchy(30_000)
    baseline = fit(values)
    result = score(baseline, values)
    assert np.array_equal(result.counts, baseline.schema.bin_counts(baseline.counts)[0])
    assert (baseline.rows, result.below_range_ratio, result.above_range_ratio) == (30_000, 0, 0)


def test_equal_rows_are_sampled_like_any_others(sampling):
    baseline = fit(np.append(np.random.default_rng(0).normal(size=14_000), np.zeros(6000)))
    assert expected(baseline)["0"] == 0.3
    commonest = np.bincount(baseline.reference.codes[:, 0]).max()
    assert commonest / len(baseline.reference.codes) == pytest.approx(0.3, abs=0.03)


def test_the_lottery_draws_the_same_numbers_however_rows_are_batched():
    hashes = np.random.default_rng(0).integers(0, 50, 5000).astype(np.uint64)
    lottery = RowSampler()
    batched = np.concatenate([lottery.draw(part) for part in np.array_split(hashes[::-1], 37)])
    assert np.array_equal(np.sort(batched), np.sort(RowSampler().draw(hashes)))
    assert len(np.unique(batched)) == len(hashes)


def payments(rows, fraud_share, seed):
    random = np.random.default_rng(seed)
    fraud = random.random(rows) < fraud_share
    channel = np.where(random.random(rows) < np.where(fraud, 0.9, 0.2), "web", "shop")
    amount = random.lognormal(3 + 3 * fraud)
    return pd.DataFrame({"amount": amount, "channel": channel, "w": np.where(fraud, 1, 99)})


def test_weights_undo_a_balanced_training_set(sampling):
    training, live = payments(20_000, 0.5, 0), payments(3000, 0.01, 1).to_dict("records")
    assert all(f.skewed for f in judged(Baseline.fit(training, exclude="w"), live).features)

    baseline = Baseline.fit(training, weight_column="w")
    assert max(feature.psi for feature in judged(baseline, live).features) < 0.02
    assert [*expected(baseline, "amount").values()][:10] == pytest.approx([0.1] * 10, abs=0.025)
    w = training.w
    assert baseline.effective_rows == pytest.approx(w.sum() ** 2 / (w**2).sum())
    web = baseline.reference.codes[:, 1] == baseline.schema.categorical[0].codes["web"]
    assert web.mean() == pytest.approx(0.207, abs=0.03)


def test_a_giant_weight_neither_empties_nor_repeats_the_reference():
    x = np.random.default_rng(0).normal(size=(8, 10_000))
    weights = np.append(np.ones(9999), 2000)
    codes = fit(
        {**dict(zip("abcdefgh", x, strict=True)), "w": weights}, weight_column="w"
    ).reference.codes
    assert len(np.unique(codes, axis=0)) == len(codes) > 5000


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -1, 1], "row 2"), ([1, 1, None], "row 3"), ([0, 0, 0], "only zeros")],
)
def test_unusable_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        fit({"x": [1, 2, 3], "w": weights}, weight_column="w")


def test_each_segment_has_its_own_counts():
    shops = ["big"] * 9000 + ["small"] * 950 + ["tiny"] * 50
    baseline = fit({"x": np.arange(10_000.0), "shop": shops}, segment_by="shop")
    assert baseline.schema.segments.names == ("big", "small")
    by_segment = baseline.schema.bin_counts(baseline.counts)[:, :10]
    assert by_segment.sum(axis=1).tolist() == [50, 9000, 950]
    assert by_segment[2, -1] == 950


def test_segments_are_capped_and_it_says_so():
    baseline = fit({"x": np.arange(9000.0), "shop": np.arange(9000) % 30}, segment_by="shop")
    assert len(baseline.schema.segments.names) == 20
    assert "10 rarer values" in baseline.notes[0]
