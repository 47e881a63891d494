"""GraceTron: the encoder's top two layers are trained with the graph network, on its loss.

A batch's cases go through the encoder. Their neighbours and the meta-graph keep the vectors that
they had when last in a batch, so memory does not grow with the graph.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from engine.evaluation.folds import Floats, Integers
from engine.evaluation.neighbours import NOBODY
from engine.grace.features import TUNED, FeatureSpace
from engine.grace.gnn import Edges, Gnn
from engine.grace.meta_learning import Labelled, find_gradients
from engine.grace.network import among
from engine.grace.nodes import Node, sentence_parts, sentence_weights
from engine.grace.options import Block, Options
from engine.hardware import Batching, choose_hardware, enough_memory
from engine.settings import Settings
from engine.site import Site
from engine.text.encoder import Encoder, load_pretrained, tokenizable
from store.errors import BadInput

TRAINED_LAYERS = 2
ENCODER_RATE, GNN_RATE, WEIGHT_DECAY = 2e-5, 3e-4, 0.01
CASES_PER_BATCH = 64
SENTENCES_PER_PASS = 32
MOST_TOKENS = 128  # Of a sentence, in training.


class TrainableEncoder:
    def __init__(self, settings: Settings) -> None:
        self._hardware, self.batching = choose_hardware(settings), Batching()
        self._tokenizer, model = load_pretrained(settings.encoder, settings)
        self._model: nn.Module = model
        self._model.to(self._hardware.device).requires_grad_(False)
        depth = model.config.num_hidden_layers
        stacks = [m for m in model.modules() if isinstance(m, nn.ModuleList) and len(m) == depth]
        if not stacks:
            raise BadInput(
                f"The encoder {settings.encoder} has no stack of layers for GraceTron to train: "
                "choose a BERT-like one in the setting encoder."
            )
        stacks[0][-TRAINED_LAYERS:].requires_grad_(True)
        self.trained = {name: p for name, p in model.named_parameters() if p.requires_grad}

    def bases(self, nodes: Sequence[Node], size: int) -> Tensor:
        """As `Parts.mean` of each case's sentences, with a gradient. `size` go in a pass."""
        texts = [tokenizable(each.text) for node in nodes for each in node.prepared.sentences]
        order = np.argsort([len(text) for text in texts], kind="stable")  # For little padding.
        texts = [texts[number] for number in order]
        vectors = self.batching.joined(lambda some: self._encode(texts[some]), len(texts), size)
        weights = [torch.tensor(sentence_weights(node.prepared)).float() for node in nodes]
        by_case = torch.split(vectors[np.argsort(order)], [len(each) for each in weights])
        return torch.stack([w @ own / w.sum() for w, own in zip(weights, by_case, strict=True)])

    def _encode(self, texts: list[str]) -> Tensor:
        inputs = self._tokenizer(
            texts, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
        ).to(self._hardware.device)
        with self._hardware.mixed_precision():
            states = self._model(**inputs).last_hidden_state
        return normalize((states.float() * inputs["attention_mask"][..., None]).sum(dim=1)).cpu()


@enough_memory()
def train_jointly(
    nodes: Sequence[Node],
    space: FeatureSpace,
    graph: Labelled,
    links: Integers,
    meta_rows: Integers,
    gnn: Gnn,
    options: Options,
    site: Site,
) -> dict[str, Floats]:
    """Goes on from a network that learnt with the frozen encoder. Gives the encoder's weights."""
    encoder, first = TrainableEncoder(site.settings), gnn.train().linear.weight.detach()
    first[:, space.slices[TUNED]] = first[:, space.slices[Block.BASE]]
    groups = [
        {"params": list(encoder.trained.values()), "lr": ENCODER_RATE},
        {"params": list(gnn.parameters()), "lr": GNN_RATE},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY)
    vectors, columns, rows = graph.vectors.clone(), space.slices[TUNED], graph.rows.numpy()
    labels = np.zeros(len(nodes), bool)
    labels[rows] = graph.labels.numpy()
    random, batches = np.random.default_rng(0), max(1, len(rows) // CASES_PER_BATCH)

    def learn_from(batch: Integers, size: int) -> None:
        optimiser.zero_grad()
        bases = encoder.bases([nodes[row] for row in batch], size)
        centred = (bases - torch.tensor(space.centres[TUNED])) / space.scales[TUNED]
        vectors[batch, columns] = centred.detach()
        around = _within_two_links(links, batch)
        seen = vectors[around]
        seen[: len(batch), columns] = centred
        edges = Edges.of(among(links, around))._replace(degrees=graph.edges.degrees[around])
        local = Labelled(seen, edges, torch.arange(len(batch)), torch.tensor(labels[batch]).float())
        meta_graph = Labelled.among(vectors, links, labels, meta_rows)
        find_gradients(gnn, local, meta_graph, options.weighting)

    for _ in range(options.gracetron_epochs):
        shuffled = random.permutation(rows)
        dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]  # Each batch has its share.
        for batch in (dealt[first::batches] for first in range(batches)):
            encoder.batching.attempt(partial(learn_from, batch), SENTENCES_PER_PASS)
            optimiser.step()
    gnn.eval()
    return {name: p.detach().cpu().numpy() for name, p in encoder.trained.items()}


def with_tuned_base(nodes: Sequence[Node], encoder: Encoder) -> list[Node]:
    tuned = sentence_parts([node.prepared for node in nodes], encoder)
    return [
        replace(node, means=node.means | {TUNED: own.mean}, parts=node.parts | {TUNED: own})
        for node, own in zip(nodes, tuned, strict=True)
    ]


def _within_two_links(links: Integers, rows: Integers) -> Integers:
    """These rows first, then all that two graph layers can hear from them."""
    near = links[rows][links[rows] != NOBODY]
    return np.concatenate([rows, np.setdiff1d(np.union1d(near, links[near]), [*rows, NOBODY])])
