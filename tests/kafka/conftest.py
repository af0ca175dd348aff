from contextlib import ExitStack, closing

import pytest

from monitor.kafka.connect import connect
from monitor.kafka.settings import KafkaSettings


@pytest.fixture(params=["kafka-python", "librdkafka"])
def library(request):
    return request.param


@pytest.fixture
def closed_later():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def client_of(library, closed_later):
    def make(address, **settings):
        settings = {"client": library, **settings}
        return closed_later(connect(KafkaSettings((address,), **settings)))

    return make


@pytest.fixture
def client(client_of, bootstrap):
    return client_of(bootstrap, options={"request.timeout.ms": 20_000})


@pytest.fixture
def reader(client, closed_later):
    return closed_later(client.reader())
