"""The one text encoder: loading pretrained models, and turning texts into cached unit vectors."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from transformers import AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging as transformers_logging

from engine.hardware import Batching, Result, choose_hardware, enough_memory, is_out_of_memory
from engine.settings import Settings
from engine.text.model_files import PREPARE, on_disk, to_download
from store.cache import Cache
from store.errors import BadInput

_WINDOW_TOKENS = 256
_PADDING_STEP = 8
_TOKENS_PER_BATCH = {"cpu": 2048, "cuda": 32768}
_TEXTS_PER_WRITE = 2048
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")

Pretrained = tuple[PreTrainedTokenizerBase, PreTrainedModel]


@enough_memory()
def load_pretrained(
    name: str,
    settings: Settings,
    architecture: Any = AutoModel,
    setting: str = "encoder",
    **placing: Any,
) -> Pretrained:
    """A preset, a hub name or a folder. The network is used only if it is not on disk."""
    transformers_logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    # Left to itself, transformers fetches GPU kernels from the hub and runs them.
    options = {"dtype": torch.float32, "trust_remote_code": False, "use_kernels": False} | placing

    def load(source: str) -> Pretrained | None:
        try:
            # A layer that the files lack is drawn at random, and must not change the digest.
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(0)
                model = architecture.from_pretrained(source, **options)
            tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            if is_out_of_memory(error):
                raise
            return None
        # With its files missing, a tokenizer still loads, and knows only its special tokens.
        is_whole = len(tokenizer) > len(tokenizer.all_special_ids)
        return (tokenizer, model.eval()) if is_whole else None

    folder = on_disk(name, settings)
    if loaded := (folder and load(str(folder))) or load(to_download(name, settings, setting)):
        return loaded
    raise BadInput(
        f"The {setting.replace('_', ' ')} {name} could not be downloaded and loaded: check the "
        f"setting {setting} and the free space, or {PREPARE}."
    )


def by_width(
    read: Callable[[int, Sequence[int]], Sequence[Result]],
    windows: Sequence[Sequence[int]],
    widest: int,
    device: torch.device,
    batching: Batching,
) -> list[Result]:
    """What `read` makes of each window. It is given a width, and some windows' numbers.

    A window's padding depends on its own length only, never on what shares its batch.
    """
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for number, ids in enumerate(windows):
        groups[min(widest, len(ids) + -len(ids) % _PADDING_STEP)].append(number)
    found: dict[int, Result] = {}
    for width, numbers in sorted(groups.items()):
        rows = _TOKENS_PER_BATCH[device.type] // width
        found |= zip(numbers, batching.map(partial(read, width), numbers, rows), strict=True)
    return [found[number] for number in range(len(windows))]


def weights_digest(model: torch.nn.Module, precision: torch.dtype = torch.float32) -> str:
    """A hash that changes whenever a weight does, at that precision."""
    digest = hashlib.sha256()
    for name, weights in sorted(model.state_dict().items()):
        digest.update(name.encode())
        digest.update(weights.detach().to(precision).float().cpu().contiguous().numpy().data)
    return digest.hexdigest()


def tokenizable(text: str) -> str:
    """The text with broken Unicode replaced, character for character."""
    return _LONE_SURROGATE.sub("\ufffd", text)


class Encoder:
    """Mean-pooled sentence vectors. A long text is read in windows, and none of it is dropped."""

    @enough_memory()
    def __init__(
        self, settings: Settings, cache: Cache | None = None, tuned: Mapping[str, Any] | None = None
    ) -> None:
        """`tuned` holds arrays that replace some of the pretrained weights."""
        self._hardware, self._batching = choose_hardware(settings), Batching()
        self._cache = cache
        self._tokenizer, model = load_pretrained(settings.encoder, settings)
        model.load_state_dict({k: torch.tensor(v) for k, v in (tuned or {}).items()}, strict=False)
        self._model: torch.nn.Module = model
        self._model.to(self._hardware.device, self._hardware.dtype)
        self._window = min(_WINDOW_TOKENS, model.config.max_position_embeddings)
        self.dimensions: int = model.config.hidden_size

    @cached_property
    def version(self) -> str:
        """Names the weights, the same on any hardware. Two versions' vectors must not be mixed."""
        return weights_digest(self._model, torch.bfloat16)[:16]

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row of unit length for each text."""
        cleaned = [tokenizable(text) for text in texts]
        keys = [hashlib.sha256(f"{self.version} {text}".encode()).digest() for text in cleaned]
        text_of = dict(zip(keys, cleaned, strict=True))
        vectors = self._cache.read(list(text_of)) if self._cache else {}
        missing = [key for key in text_of if key not in vectors]
        for start in range(0, len(missing), _TEXTS_PER_WRITE):
            some = missing[start : start + _TEXTS_PER_WRITE]
            rows = self._compute([text_of[key] for key in some])
            computed = {key: row.tobytes() for key, row in zip(some, rows, strict=True)}
            # Rounding varies with the hardware and the batch, so a text keeps its first vector.
            vectors |= self._cache.keep(computed) if self._cache else computed
        joined = bytearray().join(vectors[key] for key in keys)
        return np.frombuffer(joined, dtype=np.float32).reshape(len(texts), self.dimensions)

    def _compute(self, texts: list[str]) -> NDArray[np.float32]:
        windows = self._tokenizer(
            texts,
            truncation=True,
            max_length=self._window,
            return_overflowing_tokens=True,
            split_special_tokens=True,
        )
        token_ids, owners = windows["input_ids"], windows["overflow_to_sample_mapping"]

        def read(width: int, numbers: Sequence[int]) -> Sequence[torch.Tensor]:
            return self._summed_states([token_ids[number] for number in numbers], width).unbind()

        window_sums = by_width(read, token_ids, self._window, self._hardware.device, self._batching)
        sums = torch.zeros(len(texts), self.dimensions)
        sums.index_add_(0, torch.tensor(owners), torch.stack(window_sums))
        return torch.nn.functional.normalize(sums).numpy()

    @torch.no_grad()
    def _summed_states(self, token_ids: list[list[int]], width: int) -> torch.Tensor:
        device, padding = self._hardware.device, self._tokenizer.pad_token_id
        padded = [ids + [padding] * (width - len(ids)) for ids in token_ids]
        lengths = torch.tensor([len(ids) for ids in token_ids], device=device)
        present = torch.arange(width, device=device) < lengths[:, None]
        output = self._model(input_ids=torch.tensor(padded, device=device), attention_mask=present)
        states: torch.Tensor = output.last_hidden_state.float()
        return (states * present[..., None]).sum(dim=1).cpu()
