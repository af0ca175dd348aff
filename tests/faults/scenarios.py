"""What is done to the daemons. `rounds` sets how long each goes on."""

import resource
import signal

from tests.support.polling import eventually


def kills(trial, store, rounds):
    config = trial.config("killed", store)
    for _ in range(rounds):
        daemon = trial.start(config)
        if trial.luck.random() < 0.8:  # otherwise it dies while it starts
            trial.working(daemon)
        trial.pause(2)
        daemon.stop(signal.SIGKILL)
    return trial.verify(trial.start(config))


def replicas(trial, rounds):
    """One, three with one frozen until its partitions are taken, two, one."""
    config = trial.config("replicas", "kafka")
    first = trial.start(config)
    for _ in range(rounds):
        trial.working(first)
        second, third = trial.start(config), trial.start(config)
        trial.working(second, third, first)
        trial.pause(1)
        trial.frozen.add(second)
        second.process.send_signal(signal.SIGSTOP)
        eventually(lambda a=first, b=third: _partitions(a) == _partitions(b) == 3, 120, 0.3)
        trial.working(first, third)
        second.process.send_signal(signal.SIGCONT)
        trial.frozen.clear()
        trial.working(second, second)
        assert first.stop() == 0
        trial.working(second, third)
        third.stop(signal.SIGKILL)
        first = second
    return trial.verify(first)


def rolling_deploy(trial, rounds):
    fleet = [trial.start(trial.config("first", "kafka")) for _ in range(2)]
    for release in range(rounds):
        config = trial.config(f"release-{release}", "kafka", bins=[9 - release])
        for _ in range(2):
            trial.working(*fleet)
            fleet.append(trial.start(config))
            trial.working(fleet[-1])
            assert fleet.pop(0).stop() == 0
    return trial.verify(*fleet)


def broker_restarts(trial, broker, rounds):
    daemons = [trial.start(trial.config(store, store)) for store in ("sqlite", "kafka")]
    for _ in range(rounds):
        trial.working(*daemons)
        broker.stop()
        for daemon in daemons:
            scrape = daemon.until(lambda s: s.value("skewd_broker_up") == 0)
            assert not (daemon.ready() or scrape.samples("skewd_psi"))
        broker.start()
    return trial.verify(*daemons)


def full_disk(trial, rounds):
    """The kernel refuses every write of the process past a file's first byte."""
    daemon = trial.start(trial.config("full"))
    _, most = limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for _ in range(rounds):
        trial.working(daemon)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, most))
        scrape = daemon.until(lambda s: s.value("skewd_store_up") == 0)
        assert not (daemon.ready() or scrape.samples("skewd_psi"))
        trial.pause(3)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
    return trial.verify(daemon)


def reloads(trial, store, rounds):
    """A second model on the topic gets a new baseline each round."""
    daemon = trial.start(trial.config("reloaded", store))
    for bins in range(9, 9 - rounds, -1):
        trial.working(daemon)
        trial.config("reloaded", store, bins=[10, bins])
        daemon.until(lambda s, bins=bins: s.samples("skewd_psi", model=f"bins-{bins}"))
        trial.pause(1)
        daemon.process.send_signal(signal.SIGHUP)
    return trial.verify(daemon)


def _partitions(daemon):
    return len(daemon.scrape().samples("skewd_consumer_lag_messages"))
