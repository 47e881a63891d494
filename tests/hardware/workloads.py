"""Each path that can use a GPU, made small. Each takes settings, and gives numbers to compare."""

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    BertConfig,
    BertForTokenClassification,
    BertModel,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
)

from engine import hardware
from engine.assessment import Citation
from engine.grace import gracetron
from engine.grace.gnn import Design, FrozenGnn
from engine.grace.meta_learning import Labelled, train_gnn
from engine.grace.network import Network
from engine.grace.nodes import Node
from engine.grace.options import Architecture, Options
from engine.grace.preparing import Phrase, Prepared, Sentence
from engine.kameleon.m1.fine_tuning import Example, fine_tune
from engine.kameleon.m1.language_model import LanguageModel
from engine.kameleon.options import Lora
from engine.llm.exchange import Prompt
from engine.settings import Settings
from engine.text.encoder import Encoder
from engine.text.masking.entities import EntityModel
from engine.timeline.gates.corpus import training_corpus
from engine.timeline.gates.default_gate import train_gate
from engine.timeline.gates.encoder_gate import EncoderGate

MARKS = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
WORDS = [*MARKS.values(), "yes", "no", "Reasoning", ":"]
WORDS += ["fever", "cough", "saw", "Doctor", "before", "after", "the"]
TEXTS = [" ".join(WORDS[8 + n % 5 :][: 2 + n % 3]) + " Doctor" * (1 + n % 7) for n in range(21)]


def tiny_models(folder):
    """Settings that name models with random weights. The language model lies beside them."""
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "[UNK]"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token="[SEP]", **MARKS)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    sizes |= {"vocab_size": len(WORDS), "num_hidden_layers": 2, "initializer_range": 0.3}
    torch.manual_seed(0)
    for name, model in {
        "encoder": BertModel(BertConfig(**sizes)),
        "entities": BertForTokenClassification(BertConfig(id2label={0: "PER", 1: "LOC"}, **sizes)),
        "language": LlamaForCausalLM(LlamaConfig(**sizes)),
    }.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return Settings(encoder=str(folder / "encoder"), entity_model=str(folder / "entities"))


def encoding(settings, folder):
    return Encoder(settings).encode(TEXTS)


def masking(settings, folder):
    found = EntityModel(settings).find(TEXTS)
    assert any(found)
    return np.array([end for own in found for (_, end), _ in own])


def gate(settings, folder):
    """It is trained on the hardware, saved, and loaded where the caller says."""
    trained = train_gate(settings, corpus_size=48, seed=1)
    verdicts = trained.judge([each.pair for each in training_corpus(WORDS, 4, seed=2)])
    assert any("availability" in verdict.diagnostics for verdict in verdicts)
    trained.network.cpu()
    trained.save(folder / "gate")
    loaded = EncoderGate.load(folder / "gate", settings)
    assert loaded.identity == trained.identity
    return loaded.network.heads.relation.weight.detach().cpu().numpy()


def graph_networks(settings, folder):
    labels = np.arange(40) < 12
    vectors = np.random.default_rng(0).normal(size=(40, 6)).astype(np.float32) + labels[:, None]
    links = Network.build(vectors, np.arange(40), labels, degree=3).links
    graph, meta_graph = (
        Labelled.among(torch.tensor(vectors), links, labels, rows)
        for rows in (np.arange(40), np.r_[0:4, 20:24])
    )
    states = []
    for architecture in Architecture:
        design, chosen = Design(architecture, 8, 0.001, 0.2), hardware.choose_hardware(settings)
        gnn = train_gnn(graph, meta_graph, design, Options(steps=2), chosen)
        states.append(FrozenGnn.of(gnn, graph.vectors, torch.ones(6), graph.edges).states)
    return np.stack(states)


def gracetron_gradient(settings, folder):
    cite, encoder = Citation(1, 1), gracetron.TrainableEncoder(settings)
    sentences = [Sentence(text, (Phrase(tuple(text.split()), cite),), cite, 1) for text in TEXTS]
    nodes = [Node(n, Prepared(tuple(sentences[n::3]), ()), *[None] * 6) for n in range(3)]
    weights = next(iter(encoder.trained.values()))

    def learn(size):
        weights.grad = None
        encoder.bases(nodes, size).prod(dim=0).sum().mul(100).backward()

    encoder.batching.attempt(learn, gracetron.SENTENCES_PER_PASS)
    return weights.grad.cpu().numpy()


def lora(settings, folder):
    base = settings.encoder.replace("encoder", "language")
    model = LanguageModel(Lora(base=base, steps=2, cases_per_step=2, reasoning_tokens=2), settings)
    cue = "\n\n### Response:"
    examples = [Example(Prompt("", TEXTS[n] + cue), bool(n), "fever") for n in range(2)]
    model.wear(fine_tune(model, examples, folder))
    return np.array([model.answer(each.prompt)[0] for each in examples])
