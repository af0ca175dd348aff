import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from monitor.errors import InputError
from monitor.store.log import Store, encode
from monitor.store.sqlite import FILE_NAME, SqliteLog
from monitor.windows.timeline import Memory
from tests.support.records import START_MS, record, windows


def opened(folder):
    store = Store(SqliteLog(folder))
    try:
        store.sync()
    except InputError:
        store.close()
        raise
    return closing(store)


@pytest.fixture
def file(tmp_path):
    with opened(tmp_path) as store:
        store.append([record({0: (0, 100)}, width=200)])
    return tmp_path / FILE_NAME


def sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def test_a_second_daemon_is_refused(file):
    with opened(file.parent), pytest.raises(InputError, match="another skewd is using"):
        opened(file.parent)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda file: file.write_bytes(b"no database" * 100), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:9000]), "damaged"),
        (lambda file: sql(file, "UPDATE log SET data = substr(data, 1, 500)"), "damaged"),
        (lambda file: sql(file, "UPDATE log SET data = x''"), "damaged"),
        (lambda file: sql(file, "DROP TABLE log"), "damaged"),
        (lambda file: sql(file, "PRAGMA application_id = 0"), "another program's"),
        (lambda file: sql(file, "PRAGMA user_version = 3"), "has format 3.*Upgrade"),
    ],
)
def test_state_that_cannot_be_read_is_left_as_it_is(file, harm, message):
    harm(file)
    before = file.read_bytes()
    with pytest.raises(InputError, match=message):
        opened(file.parent)
    assert file.read_bytes() == before


def test_a_flipped_bit_is_refused_or_harmless(file):
    with opened(file.parent) as store:
        expected = encode(store.fold)
    whole, luck, refused = file.read_bytes(), random.Random(0), 0
    for _ in range(150):
        harmed = bytearray(whole)
        harmed[luck.randrange(len(whole))] ^= 1 << luck.randrange(8)
        file.write_bytes(harmed)
        try:
            with opened(file.parent) as store:
                assert encode(store.fold) == expected
        except InputError:
            refused += 1
    assert refused > 50


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot make the state folder"):
        opened(tmp_path / "file" / "state")


def test_the_file_stops_growing(tmp_path):
    sizes = []
    with opened(tmp_path) as store:
        for start in range(0, 60_000, 500):
            own = record({0: (start, start + 500)}, width=300)
            store.append([replace(own, memory=Memory(start // 60, b"judged"))])
            store.compact()
            sizes.append((tmp_path / FILE_NAME).stat().st_size)
    assert max(sizes[80:]) < 1.1 * max(sizes[:80])


def test_state_in_format_1_opens_whole(tmp_path):
    shutil.copy(Path(__file__).with_name("format-1.sqlite"), tmp_path / FILE_NAME)
    with opened(tmp_path) as store:
        state = store.fold.states["f"]
        assert state.cursor(0) == ("id", 130)
        assert windows(state) == [
            (START_MS + 60_000, START_MS + 120_000, 60, [[15, 15, 15, 15]]),
            (START_MS - 480_000, START_MS + 120_000, 120, [[30, 30, 30, 30]]),
        ]
        assert sum(len(lesson.codes) for lesson in state.lessons) == 120
