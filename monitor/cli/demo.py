"""`skewd demo`."""

import os
import secrets
import signal
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from monitor.cli.logs import LogLevel, configure_logs
from monitor.durations import SECOND_MS, parse_duration_ms
from monitor.errors import InputError, Unavailable


def _producer(metavar: str, help_: str) -> Any:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel="For a daemon of your own")


def demo(
    bootstrap: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Go through this Kafka broker.")
    ] = None,
    topic: Annotated[
        str | None, typer.Option(metavar="NAME", help="The topic to create, with NAME-outcomes.")
    ] = None,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="For metrics and the status page. Default: 127.0.0.1:12774."
        ),
    ] = None,
    produce: Annotated[
        Path | None,
        _producer(
            "FILE", "Only write the baseline here, and send events in present time for ever."
        ),
    ] = None,
    phase: Annotated[str, _producer("DURATION", "How long each part of the story lasts.")] = "3m",
) -> None:
    """Watch skewd catch faults in real flight data. It needs no broker and no files."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from monitor.config.scalars import parse_topic
    from monitor.config.written import WrittenKafka
    from monitor.demo import flights, producer
    from monitor.export.server import parse_listen
    from monitor.kafka.connect import connect
    from monitor.kafka.memory import MemoryKafka

    if not bootstrap and (produce or topic):
        raise InputError(f"{'--produce' if produce else '--topic'} needs --bootstrap HOST:PORT")
    if produce and listen:
        raise InputError("--produce serves nothing: give --listen to `skewd run`")
    address = parse_listen(listen) if listen else None
    phase_s = parse_duration_ms(phase) // SECOND_MS
    topic = parse_topic(
        topic or ("skewd-demo" if produce else f"skewd-demo-{secrets.token_hex(3)}")
    )
    client = connect(WrittenKafka((bootstrap,)).settings()) if bootstrap else MemoryKafka()

    configure_logs(level=LogLevel.info if produce else LogLevel.warning)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        if produce:
            with closing(client):
                producer.produce(flights.load_flights(), client, topic, produce, phase_s)
        from monitor.demo.show import show  # the producer has no use for River

        try:
            if bootstrap:
                typer.echo(f"Sending through topic {topic} on {bootstrap}", err=True)
            show(client, topic, address)
        except Unavailable as failure:
            raise InputError(f"{failure}. Without --bootstrap the demo needs no broker") from None
