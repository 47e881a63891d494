"""A causal language model with room for one LoRA adapter. On a GPU its base is in 4 bits."""

from collections.abc import Mapping
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Any

import peft
import torch
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

from engine.evaluation.folds import Floats
from engine.hardware import Hardware, choose_hardware, enough_memory
from engine.kameleon.options import Lora
from engine.llm.exchange import Prompt
from engine.settings import Settings
from engine.text.encoder import load_pretrained, tokenizable
from store.errors import BadInput

ANSWERS = {True: " yes", False: " no"}
THEN = "\nReasoning:"
RESPONSE = "\n\n### Response:"
SHORTER = "lower lora.prompt_tokens"  # A batch is one case already.


class LanguageModel:
    @enough_memory()
    def __init__(self, options: Lora, settings: Settings) -> None:
        self.options, self.hardware = options, choose_hardware(settings)
        self.tokenizer, base = _pretrained(options.base, settings, self.hardware)
        config = peft.LoraConfig(
            r=options.rank, lora_alpha=options.rank, target_modules="all-linear"
        )
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self.network: Any = peft.get_peft_model(base, config).eval()
        self.untrained = self.adapter()
        self._worn: object = None
        room = base.config.max_position_embeddings - options.reasoning_tokens - 16
        self._longest = min(options.prompt_tokens, room)

    def adapter(self) -> dict[str, Floats]:
        return {name: each.detach().cpu().numpy().copy() for name, each in self.learnt().items()}

    def learnt(self) -> dict[str, torch.nn.Parameter]:
        return {name: each for name, each in self.network.named_parameters() if each.requires_grad}

    @torch.no_grad()
    def wear(self, adapter: Mapping[str, Floats]) -> None:
        if adapter is self._worn:
            return
        learnt = self.learnt()
        if {n: w.shape for n, w in adapter.items()} != {n: w.shape for n, w in learnt.items()}:
            raise BadInput(f"{self.options.base} is not the model that was fine-tuned. Restore it.")
        for name, weights in learnt.items():
            weights.copy_(torch.tensor(adapter[name]))
        self._worn = adapter

    def tokens(self, text: str, opens: bool = False) -> list[int]:
        found = self.tokenizer(
            tokenizable(text), add_special_tokens=opens, split_special_tokens=True
        )
        return list(found["input_ids"])

    def prompt_tokens(self, prompt: Prompt) -> list[int]:
        """A long input loses its end: knowledge first, then similar cases. The cue stays."""
        body, _, cue = (prompt.system + prompt.user).rpartition(RESPONSE)
        ending = self.tokens(RESPONSE + cue)
        return self.tokens(body, opens=True)[: self._longest - len(ending)] + ending

    @enough_memory(SHORTER)
    @torch.no_grad()
    def answer(self, prompt: Prompt) -> tuple[float, str]:
        """ln P(yes) - ln P(no), and the reasoning that follows the model's own answer."""
        asked = torch.tensor([self.prompt_tokens(prompt)], device=self.hardware.device)
        yes, no = (self.tokens(ANSWERS[answer] + THEN) for answer in (True, False))

        def keep_form(ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            written = ids[0, asked.shape[1] :].tolist()
            forms = [form for form in (yes, no) if form[: len(written)] == written]
            allowed = [form[len(written)] for form in forms if len(form) > len(written)]
            penalty = torch.full_like(scores, -torch.inf if allowed else 0)
            penalty[0, allowed] = 0
            return scores + penalty

        head, states = self.network.get_output_embeddings(), []
        with (
            head.register_forward_pre_hook(lambda _, given: states.append(given[0][0, -1])),
            self.hardware.mixed_precision(),
        ):
            written = self.network.generate(
                input_ids=asked,
                attention_mask=torch.ones_like(asked),
                logits_processor=[keep_form],
                max_new_tokens=len(yes) + self.options.reasoning_tokens,
                do_sample=False,
                eos_token_id=self.tokenizer.eos_token_id,
                pad_token_id=self.tokenizer.eos_token_id,
            )[0, asked.shape[1] :].tolist()
        # The two logits again in full precision: in bf16 their difference moves in eighths.
        both = [yes[0], no[0]]
        bias = 0 if head.bias is None else head.bias[both].float()
        logits = head.weight[both].float() @ states[0].float() + bias
        reasoning = written[len(yes if written[0] == yes[0] else no) :]
        text = str(self.tokenizer.decode(reasoning, skip_special_tokens=True)).strip()
        return float(logits[0] - logits[1]), text


@lru_cache(maxsize=1)
def language_model(options: Lora, settings: Settings) -> LanguageModel:
    model = LanguageModel(options, settings)
    if model.tokens(ANSWERS[True])[0] == model.tokens(ANSWERS[False])[0]:
        raise BadInput(f"{options.base} begins yes and no with one token. Choose another base.")
    return model


def _pretrained(name: str, settings: Settings, hardware: Hardware) -> tuple[Any, Any]:
    load = partial(
        load_pretrained, name, settings, AutoModelForCausalLM, "lora.base", dtype=hardware.dtype
    )
    if hardware.device.type == "cpu":
        return load()
    if not find_spec("bitsandbytes"):
        raise BadInput("4-bit fine-tuning needs bitsandbytes: install chartproof[gpu].")
    four_bits = BitsAndBytesConfig(  # type: ignore[no-untyped-call]
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=hardware.dtype
    )
    tokenizer, base = load(quantization_config=four_bits, device_map={"": 0})
    # This also has each layer's activations worked out again on the way back.
    return tokenizer, peft.prepare_model_for_kbit_training(  # type: ignore[no-untyped-call]
        base, gradient_checkpointing_kwargs={"use_reentrant": False}
    )
