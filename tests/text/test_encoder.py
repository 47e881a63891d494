import numpy as np
import pytest
import torch

from engine.settings import Settings
from engine.text.encoder import Encoder, load_pretrained
from store.cache import Cache
from store.errors import BadInput

TEXTS = ["Heart attack.", "Acute myocardial infarction.", "Sprained left ankle while running."]


@pytest.fixture(scope="module")
def encoder():
    return Encoder(Settings())


def test_vectors_are_the_models_mean_pooled_states(encoder):
    tokenizer, model = load_pretrained("minilm", Settings())
    for text, vector in zip(TEXTS, encoder.encode(TEXTS), strict=True):
        with torch.no_grad():
            mean = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(dim=0)
        assert vector @ (mean / mean.norm()).numpy() == pytest.approx(1, abs=2e-3)


def test_no_code_from_the_hub_is_put_into_a_model():
    assert not load_pretrained("minilm", Settings())[1].use_kernels


def test_a_vector_does_not_depend_on_its_batch(encoder):
    together = encoder.encode([*TEXTS, "fever " * 400])
    alone = np.vstack([encoder.encode([text]) for text in TEXTS])
    assert (together[:3] * alone).sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_the_end_of_a_long_text_counts(encoder):
    opening = "The patient rested comfortably overnight. " * 60
    cardiac, ankle = encoder.encode([opening + TEXTS[1] * 40, opening + TEXTS[2] * 40])
    (query,) = encoder.encode([TEXTS[1] * 40])
    assert query @ cardiac > query @ ankle + 0.05


def test_odd_texts_and_no_texts(encoder):
    vectors = encoder.encode(["", " \n", "a\ud800b", "\u53d1\u70e7 [SEP] \x00"])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert encoder.encode([]).shape == (0, encoder.dimensions)


def test_unchanged_text_is_never_encoded_again(tmp_path, monkeypatch):
    cache = Cache(tmp_path / "cache.db")
    first = Encoder(Settings(), cache).encode(TEXTS[:2])
    later, computed = Encoder(Settings(), cache), []
    compute = later._compute
    monkeypatch.setattr(later, "_compute", lambda texts: computed.extend(texts) or compute(texts))
    again = later.encode([*TEXTS, TEXTS[2]])
    assert computed == [TEXTS[2]]
    assert np.array_equal(again[:2], first)
    assert cache.path.stat().st_mode & 0o077 == 0


def test_an_encoder_loads_from_a_folder_under_its_own_version(encoder, tmp_path):
    tokenizer, model = load_pretrained("minilm", Settings())
    model.config.num_hidden_layers = 1
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    shallow = Encoder(Settings(encoder=str(tmp_path)))
    assert shallow.version != encoder.version
    assert not np.allclose(shallow.encode(TEXTS), encoder.encode(TEXTS), atol=0.01)


def test_a_missing_encoder_or_a_damaged_cache_names_the_remedy(tmp_path):
    with pytest.raises(BadInput, match="setting encoder"):
        Encoder(Settings(encoder=str(tmp_path / "absent")))
    (tmp_path / "cache.db").write_text("not a database" * 20)
    with pytest.raises(BadInput, match="delete the file"):
        Cache(tmp_path / "cache.db").read([b"key"])
