"""Trains a network with example weights that are learnt from the meta-graph (Meta-GCN)."""

from contextlib import nullcontext
from typing import NamedTuple

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.optim import Adam

from engine.evaluation.folds import Flags, Integers
from engine.grace.gnn import Design, Edges, Gnn
from engine.grace.network import among
from engine.grace.options import Options, Weighting
from engine.hardware import Device, Hardware, or_on_cpu

WEIGHT_DECAY = 1e-3


class Labelled(NamedTuple):
    """A graph, and the nodes of it whose outcomes count."""

    vectors: Tensor
    edges: Edges
    rows: Tensor
    labels: Tensor

    @classmethod
    def among(cls, vectors: Tensor, links: Integers, labels: Flags, rows: Integers) -> "Labelled":
        """The graph that these nodes make by themselves."""
        outcomes = torch.tensor(labels[rows], dtype=vectors.dtype)
        return cls(vectors[rows], Edges.of(among(links, rows)), torch.arange(len(rows)), outcomes)

    def to(self, device: Device) -> "Labelled":
        edges = Edges(*(each.to(device) for each in self.edges))
        return Labelled(
            self.vectors.to(device), edges, self.rows.to(device), self.labels.to(device)
        )

    def losses(self, gnn: Gnn, parameters: dict[str, Tensor] | None = None) -> Tensor:
        scores = functional_call(gnn, parameters or {}, (self.vectors, self.edges))[self.rows]
        return binary_cross_entropy_with_logits(scores, self.labels, reduction="none")


def meta_gradient(gnn: Gnn, losses: Tensor, meta_graph: Labelled) -> Tensor:
    """d L_meta(theta - lr * grad(sum w_i L_i)) / d w, at w = 0."""
    parameters, rate = dict(gnn.named_parameters()), gnn.design.learning_rate
    weights = torch.zeros_like(losses, requires_grad=True)
    # Without create_graph, the virtual step would not depend on the weights.
    gradients = torch.autograd.grad(weights @ losses, list(parameters.values()), create_graph=True)
    stepped = {
        name: parameter - rate * gradient
        for (name, parameter), gradient in zip(parameters.items(), gradients, strict=True)
    }
    meta_loss = meta_graph.losses(gnn, stepped).mean()
    return torch.autograd.grad(meta_loss, weights, retain_graph=True)[0]


def example_weights(
    gnn: Gnn, losses: Tensor, labels: Tensor, meta_graph: Labelled, weighting: Weighting
) -> Tensor:
    """Each outcome gets half. Normalised all together, the weight swings from one to the other."""
    if weighting == "none":
        return torch.full_like(losses, 1 / len(losses))
    weights = torch.ones_like(losses)
    if weighting == "meta":
        weights = (-meta_gradient(gnn, losses, meta_graph)).clamp(min=0)
    totals = torch.where(labels > 0, weights @ labels, weights @ (1 - labels))
    return weights / (2 * totals).clamp(min=torch.finfo(weights.dtype).tiny)


def find_gradients(gnn: Gnn, graph: Labelled, meta_graph: Labelled, weighting: Weighting) -> None:
    losses = graph.losses(gnn)
    weights = example_weights(gnn, losses, graph.labels, meta_graph, weighting)
    torch.autograd.backward(losses @ weights)


def train_gnn(
    graph: Labelled, meta_graph: Labelled, design: Design, options: Options, hardware: Hardware
) -> Gnn:
    """It is given back on the CPU, which judges and serves it."""

    def train(device: Device) -> Gnn:
        gnn = Gnn(graph.vectors.shape[1], design).to(device)
        if device != "cpu":
            gnn.precision = hardware.mixed_precision
        graphs = graph.to(device), meta_graph.to(device)
        optimiser = Adam(gnn.parameters(), design.learning_rate, weight_decay=WEIGHT_DECAY)
        for _ in range(options.steps):
            find_gradients(gnn, *graphs, options.weighting)
            optimiser.step()
            optimiser.zero_grad()
        gnn.precision = nullcontext
        return gnn.cpu().eval()

    return or_on_cpu(hardware.device.type, train)
