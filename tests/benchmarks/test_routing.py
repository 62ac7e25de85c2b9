import pytest

from benchmarks import routing
from storyproof.settings.routing import RoutingSettings


@pytest.fixture
def tasks(shared_data):
    return routing.read_tasks()


def test_the_replay_pays_for_every_outcome_that_it_sees():
    seen, router = [], routing.Replay({"a": 1, "b": 10}, RoutingSettings())
    for _ in range(30):
        router.solve(lambda model: seen.append(model) or model == "b")

    assert router.spent == seen.count("a") + 10 * seen.count("b")
    assert (seen[0], seen.count("b")) == ("a", 30)
    assert seen.count("a") < 10


@pytest.mark.slow
@pytest.mark.parametrize("permuted", [routing.PRICES, routing.PRICES[::-1], (1, 0.8, 15, 0.5)])
def test_routing_comes_near_the_cascade_that_hindsight_would_choose(tasks, permuted):
    prices = dict(zip(tasks[0], permuted, strict=True))
    best = routing.hindsight(tasks, prices, 2)
    ours = routing.mean([routing.routed(tasks, prices, RoutingSettings(), seed) for seed in range(2000, 2020)])

    assert (routing.hindsight(tasks, prices, 1).solved, best.solved) == (143, 154)
    assert ours.solved >= 150
    assert ours.cost <= best.cost * 40 / 33


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_model_that_degrades_loses_its_traffic_within_fifty_outcomes(seed):
    decline = routing.degrade(RoutingSettings(), 0.4, seed)

    assert decline.before > 0.9
    assert decline.outcomes <= 50
    assert 0 < decline.after < 0.15
