"""Prints the figures as a Markdown table. A missed goal is marked; a wrong count stops the run."""

import argparse
import os
import platform
import re
import sys
import tempfile
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from benchmarks.speed import commands, embeddings, lasting, live, tables, throughput
from benchmarks.speed.bench import Bench
from tests.support.broker import Broker, NoBroker

CLIENTS = ["librdkafka", "kafka-python"]
ON_KAFKA = [
    throughput.standard,
    throughput.formats,
    throughput.setups,
    throughput.shapes,
    embeddings.embeddings,
    throughput.scouter,
    throughput.peers,
    live.trickle,
    live.scrape,
    live.delay,
    lasting.restart,
    lasting.retrain,
    lasting.replicas,
    lasting.soak,
    commands.learn,
]
ON_FILES = [commands.start, commands.small, commands.files, tables.csv, tables.keyed, tables.large]
SECTIONS = {section.__name__: section for section in [*ON_KAFKA, *ON_FILES]}
USUAL = [name for name in SECTIONS if name not in ("scouter", "soak")]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed",
        description=__doc__,
        epilog="\n".join(f"{name:9} {section.__doc__}" for name, section in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="the usual ones by default")
    parser.add_argument("--scale", type=float, default=1, help="a share of the full sizes, to 1")
    parser.add_argument("--repeats", type=int, default=1, help="take the best of this many runs")
    parser.add_argument(
        "--client", choices=CLIENTS, help="librdkafka by default; both in `standard`"
    )
    parser.add_argument("--bootstrap", metavar="HOST:PORT", help="a broker that is running")
    options = parser.parse_args()
    if unknown := set(options.sections) - SECTIONS.keys():
        parser.error(f"no section {unknown.pop()}: choose from {', '.join(SECTIONS)}")
    if not 0 < options.scale <= 1 or options.repeats < 1:
        parser.error("--scale is above 0 and at most 1, and --repeats is at least 1")
    return options


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("confluent-kafka", "kafka-python"))
    processor = (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    )
    return f"{processor}; Python {platform.python_version()}, {libraries}"


def main() -> None:
    options = parse_options()
    sections = [SECTIONS[name] for name in options.sections or USUAL]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="skewd-bench-")))
        bootstrap = options.bootstrap
        if not bootstrap and set(sections) & set(ON_KAFKA):
            try:
                bootstrap = stack.enter_context(Broker(folder / "kafka")).bootstrap
            except NoBroker as error:
                sys.exit(f"error: {error}")
        clients = [options.client] if options.client else CLIENTS
        bench = Bench(bootstrap, folder, clients, options.scale, options.repeats)
        print(f"{machine()}\n\n| work | measured | goal | |\n|---|---|---|---|", flush=True)
        for section in sections:
            started = time.monotonic()
            for row in section(bench):
                print(row, flush=True)
            print(f"{section.__name__} took {time.monotonic() - started:.0f} s", file=sys.stderr)


main()
