"""Run these once on a new GPU host: `pytest tests/hardware`."""

import numpy as np
import pytest
import torch
import xgboost

from engine.hardware import tree_device
from engine.routing.readout import fit_trees
from engine.settings import Settings
from engine.text.encoder import Encoder
from engine.timeline.gates.default_gate import train_gate
from engine.timeline.gates.encoder_gate import EncoderGate
from store.cache import Cache
from tests.hardware import workloads
from tests.hardware.workloads import TEXTS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")


def on(device, settings):
    return settings.model_copy(update={"device": device})


@pytest.mark.parametrize(
    "workload",
    [workloads.encoding, workloads.gate, workloads.graph_networks, workloads.gracetron_gradient],
)
def test_a_gpu_agrees_with_the_cpu_and_repeats_itself_exactly(workload, tiny, tmp_path):
    found, again, expected = (workload(on(d, tiny), tmp_path) for d in ("cuda", "cuda", "cpu"))
    assert np.array_equal(found, again)
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.98


def test_the_masker_finds_the_same_entities_twice(tiny, tmp_path):
    assert np.array_equal(*(workloads.masking(on("cuda", tiny), tmp_path) for _ in range(2)))


def test_an_adapter_is_trained_in_four_bits(tiny, tmp_path):
    pytest.importorskip("bitsandbytes")
    assert np.isfinite(workloads.lora(on("cuda", tiny), tmp_path)).all()


def test_what_a_gpu_trained_is_the_same_model_on_a_cpu(tiny, tmp_path):
    trained = train_gate(on("cuda", tiny), corpus_size=48, seed=1)
    trained.save(tmp_path)
    assert EncoderGate.load(tmp_path, on("cpu", tiny)).identity == trained.identity
    assert Encoder(on("cuda", tiny)).version == Encoder(on("cpu", tiny)).version


def test_a_vector_is_the_same_alone_and_in_a_batch(tmp_path):
    encoder = Encoder(Settings(device="cuda"), Cache(tmp_path / "cache.db"))
    together = encoder.encode(TEXTS)
    assert np.array_equal(np.vstack([encoder.encode([text]) for text in TEXTS]), together)


def test_trees_grown_on_a_gpu_predict_on_the_cpu():
    if tree_device(Settings()) == "cpu":
        pytest.skip("this XGBoost was built without CUDA")
    rows = np.random.default_rng(0).normal(size=(300, 3))
    booster, _ = fit_trees(xgboost.DMatrix(rows), rows[:, 0] > 0, np.arange(300) * 7, "cuda")
    loaded = xgboost.Booster(model_file=booster.save_raw("ubj"))
    assert np.array_equal(*(each.predict(xgboost.DMatrix(rows)) for each in (booster, loaded)))
