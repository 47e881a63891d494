"""The classifier: one linear layer, then two graph layers of one of four kinds."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv, GCNConv, SAGEConv, TransformerConv

from engine.evaluation.folds import Floats, Integers
from engine.evaluation.neighbours import NOBODY
from engine.grace.options import Architecture

_LAYERS: dict[Architecture, Callable[[int, int], nn.Module]] = {
    Architecture.SAGE: SAGEConv,
    Architecture.TRANSFORMER: TransformerConv,
    # `Edges` does the normalising, since a star must use the degrees of the whole graph.
    Architecture.GCN: lambda inputs, outputs: GCNConv(inputs, outputs, normalize=False),
    Architecture.GAT: GATConv,
}
SEED = 0
_SEEDING = threading.Lock()  # Layers draw their first weights from torch's one generator.


@dataclass(frozen=True)
class Design:
    architecture: Architecture
    hidden: int
    learning_rate: float
    dropout: float


class Edges(NamedTuple):
    ends: Tensor  # Neighbours, then listeners.
    degrees: Tensor

    @classmethod
    def of(cls, links: Integers) -> "Edges":
        listeners, slots = np.nonzero(links != NOBODY)
        ends = torch.from_numpy(np.stack([links[listeners, slots], listeners]).astype(np.int64))
        return cls(ends, torch.from_numpy((links != NOBODY).sum(axis=1)))


class Gnn(nn.Module):
    """Gives one log-odds for each node, which is the paper's log-softmax over two classes."""

    def __init__(self, inputs: int, design: Design) -> None:
        super().__init__()
        self.design, self._noise = design, torch.Generator().manual_seed(SEED)
        self.precision: Callable[[], AbstractContextManager[object]] = nullcontext
        with _SEEDING, torch.random.fork_rng([]):
            torch.manual_seed(SEED)
            self.linear = nn.Linear(inputs, design.hidden)
            self.first = _LAYERS[design.architecture](design.hidden, design.hidden)
            self.second = _LAYERS[design.architecture](design.hidden, 1)

    def forward(self, vectors: Tensor, edges: Edges) -> Tensor:
        return self.pass_messages(self.second, self.states(vectors, edges)[1], edges)[:, 0]

    def states(self, vectors: Tensor, edges: Edges) -> tuple[Tensor, Tensor]:
        """What each node tells its listeners, in the first graph layer and in the second."""
        # The wide first layer is most of the work. Sums over neighbours keep full precision.
        with self.precision():
            projected = self.linear(vectors)
        projected = self._dropped(projected.to(vectors.dtype).relu())
        return projected, self._dropped(self.pass_messages(self.first, projected, edges).relu())

    def pass_messages(self, layer: nn.Module, states: Tensor, edges: Edges) -> Tensor:
        arguments = [edges.ends]
        if self.design.architecture is Architecture.GCN:
            loops = torch.arange(len(states), device=states.device).expand(2, -1)
            looped = torch.cat([edges.ends, loops], dim=1)
            arguments = [looped, (edges.degrees + 1).to(states.dtype).rsqrt()[looped].prod(dim=0)]
        passed: Tensor = layer(states, *arguments)
        return passed

    def _dropped(self, states: Tensor) -> Tensor:
        if not self.training:
            return states
        # Drawn on the CPU, so that every device drops the same units.
        kept = torch.rand(states.shape, generator=self._noise) >= self.design.dropout
        return states * kept.to(states.device) / (1 - self.design.dropout)


@dataclass(frozen=True)
class FrozenGnn:
    """A trained network, with the states of the training cases that new ones attach to."""

    design: Design
    weights: dict[str, Floats]
    states: Floats  # By layer, case and unit.

    @classmethod
    def of(cls, gnn: Gnn, vectors: Tensor, mask: Tensor, edges: Edges) -> "FrozenGnn":
        with torch.no_grad():
            gnn.linear.weight *= mask  # Then it can be given whole vectors.
            states = torch.stack(gnn.eval().states(vectors, edges)).numpy()
        return cls(gnn.design, {k: each.numpy() for k, each in gnn.state_dict().items()}, states)

    def score(self, vectors: Tensor, rows: Tensor, degrees: Tensor, presence: Tensor) -> Tensor:
        """Each case at the centre of a star of its neighbours, whose states are frozen.

        `presence` fades a neighbour from themselves, at 1, to the average case, at 0.
        """
        cases, slots = torch.nonzero(rows != NOBODY, as_tuple=True)
        neighbours, gnn = rows[cases, slots], self._module
        edges = Edges(
            torch.stack([len(rows) + torch.arange(len(cases)), cases]),
            torch.cat([(rows != NOBODY).sum(dim=1), degrees[neighbours]]),
        )
        own: Tensor = gnn.linear(vectors)
        for layer, states, usual in zip((gnn.first, gnn.second), *self._frozen, strict=True):
            theirs = usual + presence[cases, slots, None] * (states[neighbours] - usual)
            own = gnn.pass_messages(layer, torch.cat([own.relu(), theirs]), edges)[: len(rows)]
        return own[:, 0]

    @cached_property
    def _module(self) -> Gnn:
        """In float64, so that the size of a batch cannot reach a digit that is stored."""
        gnn = Gnn(self.weights["linear.weight"].shape[1], self.design)
        gnn.load_state_dict({name: torch.tensor(each) for name, each in self.weights.items()})
        return gnn.double().eval().requires_grad_(False)

    @cached_property
    def _frozen(self) -> tuple[Tensor, Tensor]:
        states = torch.tensor(self.states, dtype=torch.float64)
        return states, states.mean(dim=1)
