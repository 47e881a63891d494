"""Texts as unit vectors: by the site's encoder, or by their words alone, which needs no model."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from sklearn.decomposition import PCA

from engine.evaluation.folds import Floats
from engine.kameleon.storage import Array
from engine.site import Site
from engine.text.words import words_of
from store.errors import BadInput

WORD_DIMENSIONS = 256
MOST_ROWS_FOR_PCA = 5_000


class OtherModel(BadInput):
    """A setting names another model than the one that this was fitted with."""

    def __init__(self, setting: str) -> None:
        super().__init__(
            f"The setting {setting} has changed since the model was trained. Restore it, or run "
            "`chartproof train` and approve the new version."
        )


@dataclass(frozen=True)
class Embedding:
    encoder_version: str | None  # None: by words.

    def of(self, texts: Sequence[str], site: Site) -> Floats:
        if self.encoder_version is None:
            sums = np.zeros((len(texts), WORD_DIMENSIONS), np.float32)
            for row, text in zip(sums, texts, strict=True):
                for word in filter(str.isalnum, words_of(text)):
                    row += _direction(word)
            return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1))
        self.check(site)
        return site.encoder.encode(texts)

    def check(self, site: Site) -> None:
        if self.encoder_version and site.encoder.version != self.encoder_version:
            raise OtherModel("encoder")


@lru_cache(maxsize=16_384)
def _direction(word: str) -> Floats:
    """Random signs. Texts are then alike in so far as they share words."""
    bits = hashlib.shake_128(word.encode(errors="replace")).digest(WORD_DIMENSIONS // 8)
    return np.unpackbits(np.frombuffer(bits, np.uint8)).astype(np.float32) * 2 - 1


@dataclass(frozen=True)
class Reduction:
    """Principal components, fitted on training rows."""

    mean: Array
    components: Array  # One in each column.

    @classmethod
    def fit(cls, vectors: Floats, count: int) -> "Reduction":
        sample = vectors[:MOST_ROWS_FOR_PCA].astype(float)
        with np.errstate(invalid="ignore"):  # Identical rows have no variance to share out.
            pca = PCA(min(count, *sample.shape), svd_solver="covariance_eigh").fit(sample)
        return cls(pca.mean_, pca.components_.T)

    def apply(self, vectors: Floats) -> Floats:
        """In double precision, so that the size of a batch cannot show in the result."""
        parts = np.array_split(vectors, 1 + len(vectors) // MOST_ROWS_FOR_PCA)
        return np.vstack([(part - self.mean) @ self.components for part in parts])
