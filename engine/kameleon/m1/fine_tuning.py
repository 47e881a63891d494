"""Fine-tunes the adapter. A run that was interrupted goes on from its last checkpoint."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from engine.evaluation.folds import Floats
from engine.hardware import enough_memory
from engine.kameleon.m1.language_model import ANSWERS, SHORTER, THEN, LanguageModel
from engine.llm.exchange import Prompt

STEPS_PER_CHECKPOINT = 5
WARM_UP_STEPS = 5
_DONE = "done"


class Example(NamedTuple):
    prompt: Prompt
    outcome: bool
    rationale: str


@enough_memory(SHORTER)
def fine_tune(model: LanguageModel, examples: Sequence[Example], folder: Path) -> dict[str, Floats]:
    options = model.options
    folder.mkdir(mode=0o700, exist_ok=True)
    name = hashlib.sha256(ascii((options, examples)).encode()).hexdigest()[:16]
    checkpoint = folder / f"{name}.safetensors"
    model.wear(dict(model.untrained))
    learnt = list(model.learnt().values())
    optimiser = torch.optim.AdamW(learnt)
    done = _restore(checkpoint, learnt, optimiser) if checkpoint.exists() else 0
    outcomes = np.array([example.outcome for example in examples])
    # Half of each outcome, or a few steps would teach only "no". M2 calibrates afterwards.
    chances = 1 / np.where(outcomes, outcomes.sum(), (~outcomes).sum())
    model.network.train()
    for step in range(done, options.steps):
        pace = min((step + 1) / WARM_UP_STEPS, 1) * (1 - step / options.steps)
        optimiser.param_groups[0]["lr"] = options.learning_rate * pace
        optimiser.zero_grad()
        torch.manual_seed(step)
        drawn = np.random.default_rng(step).choice(
            len(examples), options.cases_per_step, p=chances / chances.sum()
        )
        for index in drawn:
            torch.autograd.backward(loss(model, examples[index]) / len(drawn))
        torch.nn.utils.clip_grad_norm_(learnt, 1.0)
        optimiser.step()
        if (step + 1) % STEPS_PER_CHECKPOINT == 0 or step + 1 == options.steps:
            _keep(checkpoint, learnt, optimiser, step + 1)
    model.network.eval()
    return model.adapter()


def loss(model: LanguageModel, example: Example) -> torch.Tensor:
    """On the response only. The answer's one token counts as much as the whole rationale."""
    answer = model.tokens(ANSWERS[example.outcome] + THEN)
    rationale = model.tokens(f" {example.rationale}")[: model.options.reasoning_tokens]
    response = [*answer, *rationale, model.tokenizer.eos_token_id]
    whole = model.prompt_tokens(example.prompt) + response
    ids = torch.tensor([whole], device=model.hardware.device)
    with model.hardware.mixed_precision():
        output = model.network(input_ids=ids[:, :-1], use_cache=False, logits_to_keep=len(response))
    losses = torch.nn.functional.cross_entropy(
        output.logits[0].float(), ids[0, -len(response) :], reduction="none"
    )
    return losses[0] + losses[1:].mean()


def _keep(
    path: Path, learnt: list[torch.nn.Parameter], optimiser: torch.optim.AdamW, done: int
) -> None:
    tensors = {_DONE: torch.tensor(done)}
    for number, weights in enumerate(learnt):
        state = {"weights": weights.detach(), **optimiser.state[weights]}
        tensors |= {f"{number}.{name}": value for name, value in state.items()}
    save_file(tensors, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def _restore(path: Path, learnt: list[torch.nn.Parameter], optimiser: torch.optim.AdamW) -> int:
    tensors = load_file(path)
    done, state = int(tensors.pop(_DONE)), dict[int, dict[str, torch.Tensor]]()
    for key, value in tensors.items():
        number, name = key.split(".")
        state.setdefault(int(number), {})[name] = value.clone()
    for place, weights in enumerate(learnt):
        weights.data.copy_(state[place].pop("weights"))
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return done
