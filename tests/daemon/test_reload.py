from tests.support.traffic import trained


def flagged(model):
    return [score.name for score in model.windows[0].features if score.skewed]


def test_new_thresholds_apply_at_once_to_the_same_counts(world):
    world.start().flow(65, shift=1)
    assert flagged(world.model) == ["age"]
    world.reload({"thresholds": {"age": 50}})
    assert (flagged(world.model), world.window()) == ([], (60, 600, "scored"))
    world.flow(5)
    assert world.model.events_total == 700


def test_a_new_baseline_is_never_scored_with_the_old_ones_counts(world):
    world.start().flow(65)
    world.reload({"bins": 4})
    assert (world.model.checksum, world.model.windows[0].features) == (trained(4).checksum, ())
    world.daemon.catch_up()
    world.flow(30)
    assert world.window() == (90, 250, "scored")
    assert len(world.model.windows[0].features[0].bins) == 4 + 2


def test_a_model_that_catches_up_does_not_hold_back_another_on_its_topic(world, monkeypatch):
    world.start().flow(65)
    monkeypatch.setattr("monitor.kafka.memory._POLL_MESSAGES", 10)
    world.reload({}, {"name": "new"})
    for world.now in range(65, 75):
        world.send(world.now, 5, partition=0)
        world.send(world.now, 5, partition=1)
        world.daemon.turn()
        world.daemon.tick(store_all=True)
    assert world.window() == (70, 600, "scored")
    assert world.window(model=1)[2] == "stalled"
    world.now += 1
    world.flow(50)
    assert world.window(1, model=0) == world.window(1, model=1) == (120, 1200, "scored")


def test_a_removed_model_vanishes(world):
    world.start({"name": "kept"}, {"name": "gone"}).flow(5)
    world.reload({"name": "kept"})
    assert [model.name for model in world.daemon.status().models] == ["kept"]
