import json
import re
from pathlib import Path

import pytest

from tests.support.command import skewd
from tests.support.flights import flights, shuffled

DOCS = Path(__file__).parents[2] / "docs"
ROWS = shuffled(flights("2013-01-01", "2013-02-01"))[:1600].to_pandas()
A, B = ROWS[:800], ROWS[800:]


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("old", "new"):
        Path(name).mkdir()


def verdicts(line):
    run = skewd(f"compare {line} --format json")
    results = map(json.loads, run.out.splitlines())
    return run.code, {Path(each["a"] or each["b"]).stem: each["verdict"] for each in results}


def test_the_manual_runs():
    A.assign(label=1).to_parquet("train.parquet")
    B.to_parquet("test.parquet")
    A.to_csv("old/orders.csv")
    A.to_parquet("new/orders.parquet")
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (DOCS / "compare.md").read_text(), re.S)
    assert {kind for kind, _ in blocks} == {"sh", "python"}
    for kind, text in blocks:
        if kind == "python":
            exec(text, {})
        else:
            assert {skewd(line.removeprefix("skewd")).code for line in text.splitlines()} == {0}
    assert "orders.parquet" in Path("migration.html").read_text()


def test_a_difference_exits_1_and_is_the_last_line():
    A.to_parquet("a.parquet")
    B.assign(origin=B.origin.str.lower()).to_parquet("b.parquet")
    run = skewd("compare a.parquet b.parquet")
    assert run.code == 1
    assert run.out.splitlines()[-1].startswith("different: origin: 100% are categories")


def test_json_has_the_shape_of_a_window_without_its_span():
    A.to_parquet("a.parquet")
    result = json.loads(skewd("compare a.parquet a.parquet --format json").out)
    assert (result["status"], result["events"], result["rows"]["only_in_b"]) == ("ok", 800, 0)
    assert not {"window", "start", "end"} & result.keys()
    assert {"psi", "threshold", "skewed", "bins", "counts"} < result["features"]["origin"].keys()
    assert {"auc", "interval", "threshold", "skewed", "importance"} < result["adversarial"].keys()


def test_a_text_copy_of_typed_rows_is_exactly_the_same():
    rows = A.assign(zip="90210", day="2024-01-31", late=A.dep_delay > 0, third=A.distance / 3)
    rows.to_parquet("a.parquet")
    rows.to_csv("b.csv.gz", sep=";", decimal=",")
    assert verdicts("a.parquet b.csv.gz --exact") == (0, {"a": "same"})


def test_folders_are_paired_by_name_and_only_all_same_exits_0():
    A.to_csv("old/orders.csv")
    A.to_parquet("new/orders", partition_cols=["origin"])
    assert verdicts("old new --exact") == (0, {"orders": "same"})
    for name in ("old/lone", "old/tiny", "new/tiny", "old/broken"):
        A[:9].to_parquet(f"{name}.parquet")
    Path("new/broken.parquet").write_text("PAR1")
    expected = {"orders": "same", "lone": "different", "tiny": "inconclusive"}
    assert verdicts("old new") == (1, expected | {"broken": "inconclusive"})
    assert "1 of 4 tables are the same" in skewd("compare old new --html report.html").out


def test_two_folders_of_pieces_are_two_tables():
    A[:300].to_parquet("old/part-00000-a.parquet")
    A[300:].to_parquet("old/part-00001-b.parquet")
    A.to_parquet("new/part-00000-c.parquet")
    assert verdicts("old new --exact") == (0, {"old": "same"})


def test_names_and_values_stay_text():
    A[:5].assign(**{"[/bold]": "\x1b[2J"}).to_parquet("a.parquet")
    out = skewd("compare a.parquet a.parquet").out
    assert "[/bold]" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.csv absent.csv", "absent.csv was not found"),
        ("old new", "hold no Parquet"),
        ("a.csv a.csv --html a.csv", "would overwrite"),
        ("a.csv a.csv --auc-threshold 60", "between 0.5 and 1"),
        ("a.csv a.csv --numeric origin", "holds no numbers"),
        ("a.csv a.csv --encoding klingon", "--encoding"),
    ],
)
def test_bad_input_exits_2(arguments, message):
    A.to_csv("a.csv")
    run = skewd(f"compare {arguments}")
    assert (run.code, run.out) == (2, "")
    assert message in run.err


def test_the_guide_to_a_serving_log_runs(capsys):
    rows = A.assign(request_id=range(800))
    rows.to_parquet("offline.parquet")
    served = rows[::2].assign(distance=rows.distance * 1.609)
    served.to_json("served.jsonl", orient="records", lines=True, date_format="iso")
    guide = (DOCS / "serving-log.md").read_text()
    line, program = re.findall(r"```(?:sh|python)\n(.*?)```", guide, re.S)
    run = skewd(line.removeprefix("skewd"))
    assert run.code == 1
    assert run.out.endswith("distance differs in 400 of 400 rows (100%): B is 1.609 times A\n")
    assert "B is 1.609 times A" in Path("skew.html").read_text()
    exec(program, {})
    assert capsys.readouterr().out.startswith("distance 1.0 B is 1.609 times A")
