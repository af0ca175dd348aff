import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.errors import InputError
from monitor.tables import csv_file
from tests.support.tables import read_text

CLEAN = "age,city,price\n31,Zürich,1.5\n45,Lyon,2.25\n27,Lyon,10.0\n52,Oslo,3.5\n"
VALUES = {
    "age": [31, 45, 27, 52],
    "city": ["Zürich", "Lyon", "Lyon", "Oslo"],
    "price": [1.5, 2.25, 10.0, 3.5],
}
LINES = CLEAN.splitlines()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def each_line(change):
    return "".join(change(i, line) + "\n" for i, line in enumerate(LINES))


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "title": "Customers\n\n" + CLEAN,
    "title with a comma": "Customers, March\n" + CLEAN,
    "padded title": "Customers,,\n,,\n" + CLEAN,
    "comments": "# Exported 2024-01-31\n# by the warehouse\n" + CLEAN + "# end\n",
    "group names": "Person,Place,\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + GERMAN,
    "decimal commas": GERMAN,
    "decimal commas below a title": "Kunden, März\n\n" + GERMAN,
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": each_line(lambda i, line: '"' + line.replace(",", '","') + '"'),
    "spaces and quotes": each_line(lambda i, line: '"' + line.replace(",", '", "') + '"'),
    "single quotes": each_line(lambda i, line: "'" + line.replace(",", "','") + "'"),
    "pandas index": each_line(lambda i, line: f"{i - 1 if i else ''},{line}"),
    "two pandas indexes": each_line(lambda i, s: f"{i},{i},{s}" if i else f",Unnamed: 0,{s}"),
    "R's row numbers": each_line(lambda i, line: f"{i},{line}" if i else line),
    "trailing delimiters": each_line(lambda i, line: line + ",,"),
    "trailing delimiters below the header": each_line(lambda i, line: line + "," * bool(i)),
    "totals": CLEAN + "Total,,17.25\n",
    "two files in one": "\n".join([*LINES[:3], "\ufeff" + LINES[0], *LINES[3:]]),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, how):
    assert read_text(tmp_path, SAVED[how]) == VALUES


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_refused_until_it_is_named(tmp_path, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read_text(tmp_path, CLEAN.encode(encoding))
    assert read_text(tmp_path, CLEAN.encode(encoding), encoding=encoding) == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "33,Bern", "line 6 has 2 field"),
        (CLEAN.replace("45,Lyon", "45,Lyon,FR"), "line 3 has 4 field"),
        (CLEAN.replace("31,Zürich", "31"), "line 2 has 2 field"),
        (CLEAN.replace(".", ","), "line 2 has 4 field"),
        ("price\n1,5\n7,5\n3,5\n", "line 2 has 2 field"),
        (CLEAN.replace(",2.25", ',"2.25'), "quote opened on line 3"),
        (CLEAN.replace(",3.5", ',"3.5'), "quote opened on line 5"),
        (CLEAN.replace(",Lyon", ',"Lyon', 1), "quote opened on line 3"),
        (CLEAN.replace("price", "age"), "more than one column named 'age'"),
        (CLEAN.replace("\n", "\nyears,,EUR\n", 1), "lines 1 and 2 both look like headers"),
        (CLEAN.replace("\n", "\n-,,-\n", 1), "lines 1 and 2 both look like headers"),
        (CLEAN.replace(",", " "), "--delimiter ' '"),
        ("\n\n", "is empty"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text)


def test_a_header_with_commas_among_semicolons_is_never_misread(tmp_path):
    text = "length, m;width, m\n1,5;2,5\n2,5;3,1\n4,5;1,1\n"
    with pytest.raises(InputError, match="--delimiter ';'"):
        read_text(tmp_path, text)
    assert read_text(tmp_path, text, delimiter=";")["width, m"] == [2.5, 3.1, 1.1]


def test_a_file_with_no_header_keeps_its_first_row(tmp_path, caplog):
    text = CLEAN.partition("\n")[2]
    assert read_text(tmp_path, text)["column1"] == VALUES["age"]
    assert "--column-names" in caplog.text
    assert read_text(tmp_path, text, column_names=tuple(VALUES)) == VALUES
    assert read_text(tmp_path, "a,x\nb,y\na,y\nb,x\n")["column1"] == ["a", "b", "a", "b"]


@pytest.mark.parametrize("header", ["0,1,2", "kind,2023,2024", "id,10,50"])
def test_numbers_can_name_columns(tmp_path, header):
    first = "x" if header.startswith("kind") else "7"
    columns = read_text(tmp_path, f"{header}\n{first},5,3\n{first},9,4\n")
    assert list(columns) == header.split(",")


def test_the_header_line_can_be_named(tmp_path):
    assert read_text(tmp_path, "a,b,c\n" + CLEAN, header_line=2) == VALUES
    assert read_text(tmp_path, "a,b\nc,d\n", header_line=0)["column1"] == ["a", "c"]


def test_a_first_row_of_gaps_or_strays_is_still_a_row(tmp_path):
    assert read_text(tmp_path, "x,y\nNA,a\n1,b\n2,a\n3,b\n")["x"] == [None, 1, 2, 3]
    assert read_text(tmp_path, "x,y\noops,a\n1,b\n2,a\n3,a\n")["x"] == [float("inf"), 1, 2, 3]


def test_a_lone_column_keeps_its_empty_values(tmp_path):
    assert read_text(tmp_path, 'x\n1\n""\n2\n') == {"x": [1, None, 2]}


def test_a_row_of_gaps_counts_where_every_column_has_gaps(tmp_path):
    columns = read_text(tmp_path, "x,y\n1,2\n,3\n,\n4,\n5,6\n")
    assert columns == {"x": [1, None, None, 4, 5], "y": [2, 3, None, None, 6]}


def test_a_late_ragged_row_is_named_by_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_file, "_BLOCK_BYTES", 100)
    with pytest.raises(InputError, match="line 403 has 1 field"):
        read_text(tmp_path, "Title\nx,y\n" + '1,"a\nb"\n' * 200 + "2\n")


WORDS = st.text("ab,;\"'\n\t|# é", max_size=6).map(lambda text: f"w{text}w")


@settings(derandomize=True, deadline=None, max_examples=30)
@given(words=st.lists(WORDS, min_size=4, max_size=30), delimiter=st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, words, delimiter):
    text = io.StringIO()
    rows = [(i, word, i / 4) for i, word in enumerate(words, 5)]
    csv.writer(text, delimiter=delimiter).writerows([("n", "word", "x"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_file, "_BLOCK_BYTES", 50)
        assert read_text(tmp_path_factory.mktemp("csv"), text.getvalue())["word"] == words


def test_a_first_row_of_dashes_is_data_where_dashes_mark_gaps(tmp_path):
    values = read_text(tmp_path, "age,price\n-,-\n45,2.25\n27,-\n52,3.5\n31,1.5\n")
    assert values["age"] == [None, 45, 27, 52, 31]


@pytest.mark.parametrize("note", ["ends\n", '"\n', "a\\", "x" * 3_000_000 + "\n"], ids=len)
def test_a_valid_file_is_read_wherever_its_first_lines_end(tmp_path, note):
    text, notes = io.StringIO(), [note[-9:]] * 1200 + [note]
    csv.writer(text).writerows([("n", "note", "x"), *((7, own, 1.5) for own in notes)])
    assert read_text(tmp_path, text.getvalue(), exact=True)["note"] == notes


def test_quotes_may_be_escaped_as_spark_does(tmp_path):
    assert read_text(tmp_path, 'n,s\n1,"a \\"b\\", c"\n2,d\n')["s"] == ['a "b", c', "d"]


def test_columns_aligned_with_spaces_are_named_and_can_be_read(tmp_path):
    text = "".join("{:>5}  {:<9}{}\n".format(*line.split(",")) for line in LINES)
    with pytest.raises(InputError, match="--delimiter ' '"):
        read_text(tmp_path, text)
    assert read_text(tmp_path, text, delimiter=" ") == VALUES


def test_spaces_around_another_delimiter_are_a_part_of_a_name(tmp_path):
    assert list(read_text(tmp_path, "n,in | out\n1,a\n2,b\n")) == ["n", "in | out"]


def test_a_file_with_only_a_header_has_no_rows(tmp_path):
    assert read_text(tmp_path, "a,b\n") == read_text(tmp_path, "a,b") == {"a": [], "b": []}
