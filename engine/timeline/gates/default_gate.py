"""The gate that a site starts with: trained on first use from generated notes, then cached."""

import shutil
from contextlib import suppress
from pathlib import Path

import torch
from filelock import FileLock

from engine.hardware import choose_hardware
from engine.hashing import digest
from engine.progress import Progress, silent
from engine.settings import Settings
from engine.text.encoder import load_pretrained, weights_digest
from engine.text.model_files import own_folders
from engine.timeline.gates.corpus import training_corpus
from engine.timeline.gates.decision import Thresholds
from engine.timeline.gates.encoder_gate import EncoderGate
from engine.timeline.gates.network import GateNetwork
from engine.timeline.gates.recipe import default_recipe
from engine.timeline.gates.training import fit, prepare
from store.errors import BadInput

CORPUS_SIZE = 18_000
SEED = 7
THRESHOLDS = Thresholds(availability=0.5, confidence=0.8, familiarity=0.4)


def train_gate(
    settings: Settings, corpus_size: int, seed: int, progress: Progress = silent
) -> EncoderGate:
    """Train a gate on generated notes alone."""
    hardware = choose_hardware(settings)
    tokenizer, encoder = load_pretrained(settings.encoder, settings)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = GateNetwork(encoder)
    corpus = training_corpus(tokenizer.get_vocab(), corpus_size, seed)
    fit(network, prepare(corpus, tokenizer), hardware, seed, progress)
    return EncoderGate(network, tokenizer, THRESHOLDS, hardware)


def cached_gate(settings: Settings) -> EncoderGate | None:
    place = default_place(settings)
    for holder in own_folders(settings):
        with suppress(BadInput):
            return EncoderGate.load(holder / place, settings)
    return None


def default_gate(settings: Settings, progress: Progress = silent) -> EncoderGate:
    """The cached gate. The first caller trains it, while any others wait."""
    if cached := cached_gate(settings):
        return cached
    folder = settings.cache_folder / default_place(settings)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            with suppress(BadInput):
                return EncoderGate.load(folder, settings)
            gate = train_gate(settings, CORPUS_SIZE, SEED, progress)
            unfinished = folder.with_suffix(".unfinished")
            gate.save(unfinished)
            shutil.rmtree(folder, ignore_errors=True)
            unfinished.rename(folder)
            return gate
    except OSError as error:
        raise BadInput(
            f"The gate cannot be cached in {folder.parent} ({error.strerror}): "
            "name a writable folder in the setting cache_folder."
        ) from None


def default_place(settings: Settings) -> Path:
    """Within the cache folder, or a prepared model folder."""
    _, encoder = load_pretrained(settings.encoder, settings)
    return Path("gates", digest(weights_digest(encoder), default_recipe()))
