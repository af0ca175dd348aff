from benchmarks.accuracy.__main__ import Part, main
from tests.support.flights import flights, shuffled


def test_the_classifier_keeps_up_with_boosted_trees_and_recovers(tmp_path, capsys):
    shuffled(flights())[:20_000].to_pandas().to_parquet(tmp_path / "flights.parquet")
    main(only=[Part.lift, Part.recovery], peers=False, folder=tmp_path)
    rows = capsys.readouterr().out.splitlines()[2:]
    assert len(rows) == 5
    assert all(row.endswith("| yes |") for row in rows), rows
