"""DuckDB, kept to local files. Users' text reaches it only as parameters."""

import functools

import duckdb

_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",  # it would otherwise write into the working folder
    "threads": 2,
}


def connect() -> duckdb.DuckDBPyConnection:
    connection = _database().cursor()
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


@functools.cache
def _database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=_CONFIG)
