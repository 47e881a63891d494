"""Where models run, in what precision, and what gives way when memory runs out.

torch and XGBoost are imported on first use, so that a method which needs one loads only that.
"""

import json
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from engine.settings import Settings
from store.errors import BadInput, ChartproofError

if TYPE_CHECKING:
    import torch

Device = str  # "cpu" or "cuda".
Item = TypeVar("Item")
Result = TypeVar("Result")

# As torch, cuBLAS and XGBoost each word it. Only the first has a type of its own.
_OUT_OF_MEMORY = re.compile(
    "out of memory|can't allocate memory|ALLOC_FAILED|bad_alloc|Memory allocation error"
)


@dataclass(frozen=True)
class Hardware:
    """Where a network runs, and the precision that is fastest there."""

    device: "torch.device"
    dtype: "torch.dtype"

    def mixed_precision(self) -> AbstractContextManager[object]:
        """Products in `dtype`, while weights and their updates stay in fp32."""
        import torch

        is_full = self.dtype == torch.float32
        return nullcontext() if is_full else torch.autocast(self.device.type, self.dtype)


def choose_hardware(settings: Settings) -> Hardware:
    import torch

    if _device(settings, torch.cuda.is_available, "torch") == "cuda":
        # The same training must give the same model, which a GPU's fastest sums do not.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
        device, has_bf16 = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device, has_bf16 = "cpu", torch.cpu._is_avx512_bf16_supported()
    # Emulated bf16 is slower than fp32.
    return Hardware(torch.device(device), torch.bfloat16 if has_bf16 else torch.float32)


def tree_device(settings: Settings) -> Device:
    """Where XGBoost trains. Trees always predict on the CPU."""
    return _device(settings, _xgboost_finds_gpu, "XGBoost")


def or_on_cpu(device: Device, fit: Callable[[Device], Result]) -> Result:
    """For a fit that has no batch to shrink: all of a table, or all of a graph."""
    try:
        return fit(device)
    except Exception as error:
        if device == "cpu" or not is_out_of_memory(error):
            raise
    return fit("cpu")


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, RuntimeError | ValueError) and bool(_OUT_OF_MEMORY.search(str(error)))


@contextmanager
def enough_memory(remedy: str = "choose a smaller model") -> Iterator[None]:
    """Around work that cannot be made smaller."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise ChartproofError(
            f"A model ran out of memory on its smallest batch: free some, {remedy}, "
            'or move off a small GPU with device = "cpu".'
        ) from None


class Batching:
    """Halves a model's batches each time that memory runs out, and keeps them so."""

    def __init__(self) -> None:
        self._halvings = 0

    def attempt(self, work: Callable[[int], Result], most: int) -> Result:
        """`work` is given a batch size, and must be safe to start again."""
        while (size := most >> self._halvings) > 1:
            try:
                return work(size)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            self._halvings += 1
        with enough_memory():
            return work(1)

    def map(
        self, work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item], most: int
    ) -> list[Result]:
        """A result for each item, in order."""
        done: list[Result] = []

        def next_batch(size: int) -> Sequence[Result]:
            return work(items[len(done) : len(done) + size])

        while len(done) < len(items):
            done += self.attempt(next_batch, most)
        return done

    def joined(
        self, forward: Callable[[slice], "torch.Tensor"], rows: int, size: int
    ) -> "torch.Tensor":
        """A training batch's outputs, `size` rows at a time, for one loss over them all.

        Once memory has run out, each piece's activations are dropped and worked out again on the
        way back. So the gradient is always the whole batch's.
        """
        import torch
        from torch.utils.checkpoint import checkpoint

        pieces = [slice(start, start + size) for start in range(0, rows, size)]
        if not self._halvings:
            return torch.cat([forward(piece) for piece in pieces])
        return torch.cat([checkpoint(forward, piece, use_reentrant=False) for piece in pieces])


def _device(settings: Settings, finds_gpu: Callable[[], bool], library: str) -> Device:
    if settings.device != "cpu" and finds_gpu():
        return "cuda"
    if settings.device == "cuda":
        raise BadInput(f'The setting device is "cuda" but {library} finds no GPU: make it "auto".')
    return "cpu"


@cache
def _xgboost_finds_gpu() -> bool:
    """XGBoost cannot be asked. It is given one row, and says afterwards where it trained."""
    import xgboost

    if not xgboost.build_info()["USE_CUDA"]:
        return False
    with warnings.catch_warnings(action="ignore"):
        try:
            booster = xgboost.train({"device": "cuda"}, xgboost.DMatrix([[0]], [0]), 1)
        except xgboost.core.XGBoostError:
            return False
    return bool(json.loads(booster.save_config())["learner"]["generic_param"]["device"] != "cpu")
