"""No test here needs a GPU. Those in test_gpu.py do."""

import sys

import numpy as np
import peft
import pytest
import torch
import xgboost
from transformers import BertModel

from engine import hardware
from engine.hardware import Batching, Hardware, choose_hardware, tree_device
from engine.kameleon.m1 import language_model
from engine.routing.readout import fit_trees
from engine.settings import Settings
from engine.text import encoder
from engine.text.encoder import Encoder
from store.cache import Cache
from store.errors import BadInput, ChartproofError
from tests.hardware import pretend_gpu, workloads
from tests.hardware.workloads import TEXTS

CPU = Hardware(torch.device("cpu"), torch.float32)
BATCHED = [workloads.encoding, workloads.masking, workloads.gate, workloads.gracetron_gradient]


@pytest.fixture
def run_on(monkeypatch):
    def choose(chosen):
        for name, module in list(sys.modules.items()):
            if name.startswith("engine.") and hasattr(module, "choose_hardware"):
                monkeypatch.setattr(module, "choose_hardware", lambda _: chosen)

    choose(CPU)
    return choose


def limit_rows(monkeypatch, most):
    """A model has room for so many rows. Gives the sizes of the batches that it was given."""
    forward, sizes = BertModel.forward, []

    def limited(self, *args, attention_mask, **kwargs):
        sizes.append(len(attention_mask))
        if sizes[-1] > most:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
        return forward(self, *args, attention_mask=attention_mask, **kwargs)

    monkeypatch.setattr(BertModel, "forward", limited)
    return sizes


def without_cuda_kernels(monkeypatch):
    """Fused steps and 4-bit weights exist for real devices only."""
    clip, adam, adapt = torch.nn.utils.clip_grad_norm_, torch.optim.AdamW, peft.get_peft_model
    load = language_model._pretrained
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", lambda *a, **_: clip(*a))
    monkeypatch.setattr(torch.optim, "AdamW", lambda *a, fused=None, **k: adam(*a, **k))
    monkeypatch.setattr(language_model, "_pretrained", lambda *a: load(*a[:2], CPU))
    monkeypatch.setattr(peft, "get_peft_model", lambda *a: adapt(*a).to(pretend_gpu.DEVICE))
    monkeypatch.setitem(encoder._TOKENS_PER_BATCH, "meta", 4096)


@pytest.mark.parametrize("workload", [*BATCHED, workloads.graph_networks, workloads.lora])
def test_no_tensor_is_left_on_the_wrong_device(workload, tiny, run_on, tmp_path, monkeypatch):
    expected = workload(tiny, tmp_path / "cpu")
    run_on(pretend_gpu.HARDWARE)
    without_cuda_kernels(monkeypatch)
    with pretend_gpu.pretending():
        found = workload(tiny, tmp_path / "away")
    assert found == pytest.approx(expected, abs=1e-3)


def test_the_pretend_device_refuses_what_a_gpu_would():
    with pretend_gpu.pretending():
        away = torch.ones(2, device=pretend_gpu.DEVICE)
        for mistake in (
            lambda: away + torch.ones(2),
            lambda: torch.ones(3)[away.long()],
            away.numpy,
        ):
            with pytest.raises((RuntimeError, TypeError)):
                mistake()


@pytest.mark.parametrize("workload", BATCHED)
def test_smaller_batches_give_the_same_result(workload, tiny, run_on, tmp_path, monkeypatch):
    expected = workload(tiny, tmp_path)
    sizes = limit_rows(monkeypatch, 5)
    assert workload(tiny, tmp_path) == pytest.approx(expected, abs=1e-4)
    assert sizes[0] > 5 >= sizes[-1]


@pytest.mark.parametrize("workload", BATCHED)
def test_no_room_for_one_row_is_told_in_a_line(workload, tiny, tmp_path, monkeypatch):
    limit_rows(monkeypatch, 0)
    with pytest.raises(ChartproofError, match="ran out of memory"):
        workload(tiny, tmp_path)


def test_a_shrunken_training_batch_keeps_no_activations():
    weights, batching = torch.ones(100, requires_grad=True), Batching()

    def kept(size):
        if size > 2:
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory")
        saved = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t.numel()), id):
            batching.joined(lambda rows: (torch.ones(8, 100)[rows] * weights).exp(), 8, size)
        return sum(saved)

    assert batching.attempt(kept, 2) == 1600
    assert batching.attempt(kept, 8) == 0


def test_another_fault_is_not_taken_for_want_of_memory():
    with pytest.raises(RuntimeError, match="invalid"):
        Batching().map(lambda _: torch.ones(3).view(2), range(9), 4)


def test_a_text_keeps_its_first_vector_where_rounding_depends_on_the_batch(tiny, tmp_path):
    """As it does on a GPU. The second worker computes before the first has written."""
    first, second = (Encoder(tiny, Cache(tmp_path / "cache.db")) for _ in range(2))
    compute, together = second._compute, []

    def overtaken(texts):
        together.extend(first.encode(TEXTS))
        return compute(texts) + np.float32(1e-3)

    second._compute = overtaken
    assert np.array_equal(second.encode(TEXTS[:1])[0], together[0])
    assert np.array_equal(second.encode(TEXTS[::-1])[::-1], together)


def test_an_encoder_has_one_version_in_any_precision(tiny, run_on):
    full = Encoder(tiny).version
    run_on(Hardware(torch.device("cpu"), torch.bfloat16))
    assert Encoder(tiny).version == full


def test_trees_that_do_not_fit_on_the_gpu_are_grown_on_the_cpu(monkeypatch):
    rows, devices = np.random.default_rng(0).normal(size=(90, 3)), []
    booster = xgboost.Booster

    def cramped(parameters, *rest):
        devices.append(parameters["device"])
        if devices[-1] == "cuda":
            raise xgboost.core.XGBoostError("Memory allocation error on worker 0: out of memory")
        return booster(parameters, *rest)

    monkeypatch.setattr(xgboost, "Booster", cramped)
    _, scores = fit_trees(xgboost.DMatrix(rows), rows[:, 0] > 0, np.arange(90) * 7, "cuda")
    assert (devices[0], devices[-1]) == ("cuda", "cpu")
    assert np.corrcoef(scores, rows[:, 0])[0, 1] > 0.7


def test_a_gpu_that_is_asked_for_must_be_there(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(hardware, "_xgboost_finds_gpu", lambda: False)
    assert (choose_hardware(Settings()).device.type, tree_device(Settings())) == ("cpu", "cpu")
    for choose in (choose_hardware, tree_device):
        with pytest.raises(BadInput, match="no GPU"):
            choose(Settings(device="cuda"))
