import time

import numpy as np
import pytest
import torch

from engine.evaluation.metrics import Ranking
from engine.evaluation.neighbours import NOBODY
from engine.grace.blend import blend_weights
from engine.grace.gnn import Design, Edges, FrozenGnn, Gnn
from engine.grace.meta_learning import Labelled, example_weights, meta_gradient, train_gnn
from engine.grace.network import Network
from engine.grace.options import Architecture, Options
from engine.grace.tuning import tune
from engine.hardware import choose_hardware
from engine.settings import Settings

NODES, META_ROWS = 120, np.r_[0:8, 30:38]


@pytest.fixture(scope="module")
def toy():
    labels = np.arange(NODES) < 30
    vectors = np.random.default_rng(0).normal(size=(NODES, 6)) + 1.2 * labels[:, None]
    links = Network.build(vectors, np.arange(NODES), labels, degree=4).links
    return torch.tensor(vectors, dtype=torch.float32), links, labels


def graphs(vectors, links, labels):
    return [Labelled.among(vectors, links, labels, rows) for rows in (np.arange(NODES), META_ROWS)]


@pytest.mark.parametrize("architecture", Architecture)
def test_the_meta_gradient_matches_finite_differences(toy, architecture):
    whole, meta_graph = graphs(toy[0].double(), *toy[1:])
    gnn = Gnn(6, Design(architecture, 8, 0.1, 0)).double()
    parameters = dict(gnn.named_parameters())

    def meta_loss(example, weight):
        steps = torch.autograd.grad(weight * whole.losses(gnn)[example], list(parameters.values()))
        stepped = {n: p - 0.1 * s for (n, p), s in zip(parameters.items(), steps, strict=True)}
        return meta_graph.losses(gnn, stepped).mean().item()

    found = meta_gradient(gnn, whole.losses(gnn), meta_graph)
    for example in (3, 20, 77):
        expected = (meta_loss(example, 1e-6) - meta_loss(example, -1e-6)) / 2e-6
        assert found[example].item() == pytest.approx(expected, rel=1e-4)
        assert abs(expected) > 1e-6


def test_learnt_weights_differ_and_turn_away_from_wrong_labels(toy):
    vectors, links, labels = toy
    noisy = labels | (np.arange(NODES) >= 105)
    whole, meta_graph = graphs(vectors, links, noisy)
    gnn = Gnn(6, Design(Architecture.SAGE, 16, 0.01, 0))
    weights = example_weights(gnn, whole.losses(gnn), whole.labels, meta_graph, "meta").numpy()
    assert (weights.min(), weights.sum(), weights[noisy].sum()) == pytest.approx((0, 1, 0.5))
    assert weights[:30].mean() > 3 * weights[105:].mean()


@pytest.mark.parametrize("architecture", Architecture)
def test_a_trained_network_scores_an_attached_case_as_the_whole_graph_would(toy, architecture):
    vectors, links, labels = toy
    whole, meta_graph = graphs(*toy)
    design, hardware = Design(architecture, 8, 0.03, 0.2), choose_hardware(Settings())
    gnn = train_gnn(whole, meta_graph, design, Options(steps=15), hardware)
    in_graph = gnn(vectors, Edges.of(links)).detach().numpy()
    frozen, rows = FrozenGnn.of(gnn, vectors, torch.ones(6), whole.edges), torch.tensor(links)
    attached = frozen.score(vectors.double(), rows, (rows != NOBODY).sum(1), torch.ones(rows.shape))
    assert attached.numpy() == pytest.approx(in_graph, abs=1e-4)
    assert Ranking(in_graph, labels).areas()[0] > 0.9


def test_tuning_tries_every_architecture_and_keeps_the_best():
    tried = []

    def validate(design):
        tried.append(design.architecture)
        return design.architecture is Architecture.GCN

    assert tune(validate, Options(trials=6)).architecture is Architecture.GCN
    assert (tried[:4], len(tried)) == (list(Architecture), 6)


def test_tuning_stops_when_its_time_is_up():
    tried = []
    tune(lambda d: tried.append(time.sleep(0.05)) or 0, Options(trials=100, tuning_seconds=0.01))
    assert len(tried) == 1


def test_the_blend_goes_to_the_member_that_validation_bears_out():
    random = np.random.default_rng(0)
    scores = random.normal(size=(3000, 3))
    labels = random.logistic(size=3000) < 1.5 * scores[:, 1] - scores[:, 2] / 4 - 2
    assert blend_weights(scores, labels) == pytest.approx([0, 1.5, 0], abs=0.15)
