"""`skewd compare`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from monitor.cli.file_options import reads_files
from monitor.cli.logs import configure_logs
from monitor.tables.options import ReadOptions


def _columns(help_: str) -> Any:
    return typer.Option(metavar="A,B", help=help_, show_default=False)


def _tolerance(help_: str) -> Any:
    return typer.Option(metavar="X", help=help_, show_default="the coarser side's precision")


@reads_files
def compare(
    a: Annotated[
        str, typer.Argument(metavar="A", help="A Parquet, CSV or JSON Lines file, glob or folder.")
    ],
    b: Annotated[
        str, typer.Argument(metavar="B", help="The same. Two folders' files are paired by name.")
    ],
    key: Annotated[str, _columns("Pair the rows by these columns, and compare each pair.")] = "",
    rtol: Annotated[float | None, _tolerance("Paired numbers may differ by this share.")] = None,
    atol: Annotated[float | None, _tolerance("Paired numbers may differ by this much.")] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Fail on any row that differs or has no partner.")
    ] = False,
    include: Annotated[str, _columns("Compare only these columns, and score them all.")] = "",
    exclude: Annotated[str, _columns("Leave these columns out altogether.")] = "",
    categorical: Annotated[str, _columns("Score these as categories.")] = "",
    numeric: Annotated[str, _columns("Score these as numbers.")] = "",
    embedding: Annotated[str, _columns("Score these as vectors.")] = "",
    text: Annotated[str, _columns("Score these as free text.")] = "",
    list: Annotated[str, _columns("Score these as lists.")] = "",
    threshold: Annotated[
        float, typer.Option(metavar="PSI", help="From which a feature differs.")
    ] = 0.2,
    auc_threshold: Annotated[
        float, typer.Option(metavar="AUC", help="From which whole rows differ.")
    ] = 0.6,
    min_rows: Annotated[
        int, typer.Option(metavar="N", help="With fewer on a side, tables are never the same.")
    ] = 100,
    format: Annotated[
        Literal["table", "json"], typer.Option(help="JSON is one object a pair of tables.")
    ] = "table",
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page that stands alone.")
    ] = None,
    *,
    read: ReadOptions,
) -> None:
    """Say whether two data sets are the same: exit 0 if so, 1 if different or inconclusive."""
    given = dict(locals())
    from monitor.offline.compare import api, folders, output
    from monitor.offline.compare.sides import CompareOptions

    configure_logs()
    options = CompareOptions.among(given)
    if html:
        from monitor.export.page import check_page_path

        check_page_path(html)
    paired = folders.are_folders_of_tables(Path(a), Path(b))
    if paired:
        comparisons = folders.compare_folders(Path(a), Path(b), options)
    else:
        comparisons = {"": api.compare_tables(a, b, options)}

    if html:  # first, so that a pipe that closes early leaves no old page
        output.write_page(html, comparisons)
    if format == "json":
        for comparison in comparisons.values():
            print(json.dumps(comparison.to_dict()), flush=True)
    elif paired:
        output.print_pairs(comparisons)
    else:
        output.print_comparison(comparisons[""])
    raise typer.Exit(0 if all(each.verdict == "same" for each in comparisons.values()) else 1)
