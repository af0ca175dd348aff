"""The demo from start to end: a topic, the daemon, its server and the timeline."""

import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.config.load import DEFAULT_LISTEN
from monitor.demo.flights import load_flights
from monitor.demo.model import outcomes_topic
from monitor.demo.player import Player
from monitor.demo.story import print_timeline
from monitor.errors import InputError
from monitor.export.server import Listen, Server, parse_listen, serve
from monitor.export.status import Status
from monitor.export.terminal import stdout
from monitor.kafka.client import Client


def show(client: Client, topic: str, listen: Listen | None) -> None:
    """On a terminal it goes on serving until it is interrupted."""
    for name, extent in client.extents([topic, outcomes_topic(topic)]).items():
        if any(extent.ends):
            raise InputError(f"topic {name!r} is in use: name a new one, or leave out --topic")
    console = stdout()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="skewd-demo-")))
        player = Player(load_flights(), client, topic, folder)
        stack.callback(player.daemon.close)
        server = stack.enter_context(closing(_serve(listen, player.daemon.status)))
        print_timeline(console, player.baseline, player.days())

        url = f"http://{Listen((listen and listen.host) or '127.0.0.1', server.port)}"
        console.print("\nNow with your own model:", style="bold")
        console.print("  skewd baseline train.parquet -o model.skewd --prediction score --label y")
        console.print("  skewd run --baseline model.skewd --topic features --bootstrap HOST:9092")
        if sys.stdout.isatty():
            console.print(
                f"\nStatus page {url}/   Metrics {url}/metrics", style="bold", markup=False
            )
            console.print("Serving until Ctrl-C.", style="dim")
            threading.Event().wait()
        else:
            console.print("\nOn a terminal, the demo goes on serving its status page and metrics.")


def _serve(listen: Listen | None, status: Callable[[], Status]) -> Server:
    """A daemon may have the usual port already."""
    usual = parse_listen(DEFAULT_LISTEN)
    try:
        return serve(listen or usual, status)
    except InputError:
        if listen:
            raise
        return serve(replace(usual, port=0), status)
