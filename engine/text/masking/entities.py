"""People, organisations and places, found by a named-entity model."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cached_property

import torch
from transformers import AutoModelForTokenClassification

from engine.hardware import Batching, choose_hardware, enough_memory
from engine.settings import Settings
from engine.text.encoder import by_width, load_pretrained, tokenizable
from engine.text.masking.identifiers import Category, Identifier
from engine.text.masking.rules import is_generic
from engine.text.spans import Span, fold_case
from store.cache import Cache
from store.errors import BadInput

# CoNLL's and OntoNotes' tags. CoNLL's MISC is left out: in notes it is mostly drugs and diseases.
CATEGORIES = {
    **dict.fromkeys(("PER", "PERSON"), Category.PERSON),
    **dict.fromkeys(("ORG", "FAC"), Category.ORGANISATION),
    **dict.fromkeys(("LOC", "GPE"), Category.PLACE),
    "NORP": Category.GROUP,
    "LANGUAGE": Category.LANGUAGE,
}
_WINDOW_TOKENS, _OVERLAP_TOKENS = 128, 16
_WORD = re.compile(r"[^\W\d_]{2,}")
_WITHIN_NAME = re.compile(r"[ .'\u2019-]{0,2}")


class EntityModel:
    @enough_memory()
    def __init__(self, settings: Settings, cache: Cache | None = None) -> None:
        self._name, self._cache = settings.entity_model, cache
        self._hardware, self._batching = choose_hardware(settings), Batching()
        self._tokenizer, model = load_pretrained(
            self._name, settings, AutoModelForTokenClassification, "entity_model"
        )
        self._tags = [
            CATEGORIES.get(tag.split("-")[-1].upper())
            for _, tag in sorted((model.config.id2label or {}).items())
        ]
        if not any(self._tags):
            raise BadInput(
                f"{self._name} tags no people, organisations or places: "
                "name a named-entity model in the setting entity_model."
            )
        self._model: torch.nn.Module = model
        self._model.to(self._hardware.device, self._hardware.dtype)

    def find(self, sentences: Sequence[str]) -> list[list[Identifier]]:
        """Each sentence's entities. One that holds nothing like a name is not read."""
        readable = [tokenizable(sentence) for sentence in sentences]
        keys = {
            text: hashlib.sha256(f"entities {self._name} {text}".encode()).digest()
            for text in dict.fromkeys(readable)
            if self._may_hold_a_name(text)
        }
        known = self._cache.read(list(keys.values())) if self._cache else {}
        if missing := [text for text, key in keys.items() if key not in known]:
            fresh = zip(missing, self._read(missing), strict=True)
            computed = {keys[text]: json.dumps(found).encode() for text, found in fresh}
            known |= self._cache.keep(computed) if self._cache else computed
        return [
            [
                Identifier(Span(*span), Category(name))
                for span, name in json.loads(known[keys[text]])
            ]
            if text in keys
            else []
            for text in readable
        ]

    @cached_property
    def _ranks(self) -> dict[str, int]:
        """A WordPiece vocabulary is in order of frequency, so it tells "Chicago" from "Chest"."""
        return self._tokenizer.get_vocab()

    def recased(self, sentence: str) -> str:
        """The model leans on capitals, which hurried notes lack and some systems put everywhere."""

        def restored(word: re.Match[str]) -> str:
            lower, title = word[0], word[0].capitalize()
            is_name = len(lower) > 3 and title in self._ranks and lower not in self._ranks
            fits = lower.islower() and len(title) == len(lower)
            return title if fits and is_name and not is_generic(lower) else lower

        return _WORD.sub(restored, fold_case(sentence) if sentence.isupper() else sentence)

    def _may_hold_a_name(self, sentence: str) -> bool:
        unknown = len(self._ranks)
        for word in _WORD.finditer(sentence):
            if word[0].islower() or is_generic(word[0]) or self._is_never_a_name(word[0]):
                continue
            is_commoner_in_lower_case = self._ranks.get(word[0].lower(), unknown) < self._ranks.get(
                word[0], unknown
            )
            if word.start() > 0 or not is_commoner_in_lower_case:
                return True
        return False

    def _is_never_a_name(self, word: str) -> bool:
        return word.istitle() and word.lower() in self._ranks and word not in self._ranks

    @torch.no_grad()
    def _read(self, texts: list[str]) -> list[list[Identifier]]:
        windows = self._tokenizer(
            texts,
            truncation=True,
            max_length=_WINDOW_TOKENS,
            stride=_OVERLAP_TOKENS,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            split_special_tokens=True,
        )
        token_ids, device = windows["input_ids"], self._hardware.device

        def read(width: int, numbers: Sequence[int]) -> Sequence[list[int]]:
            inputs = self._tokenizer.pad(
                {"input_ids": [token_ids[number] for number in numbers]},
                padding="max_length",
                max_length=width,
                return_tensors="pt",
            ).to(device)
            return list(self._model(**inputs).logits.argmax(-1).tolist())

        found: list[list[Identifier]] = [[] for _ in texts]
        for owner, offsets, tags in zip(
            windows["overflow_to_sample_mapping"],
            windows["offset_mapping"],
            by_width(read, token_ids, _WINDOW_TOKENS, device, self._batching),
            strict=True,
        ):
            tagged = [(Span(*span), self._tags[t]) for span, t in zip(offsets, tags, strict=False)]
            found[owner] += self._entities(texts[owner], tagged)
        return found

    def _entities(self, text: str, tokens: list[tuple[Span, Category | None]]) -> list[Identifier]:
        """Whole words, each tagged as its first piece was, joined where they follow one another."""
        entities: list[Identifier] = []
        for (start, end), category in tokens:
            word = _WORD.match(text, start)
            if not (category and word and start < end) or text[start - 1 : start].isalnum():
                continue
            last = entities[-1] if entities and entities[-1].category is category else None
            if last and _WITHIN_NAME.fullmatch(text, last.span.end, start):
                entities[-1] = Identifier(Span(last.span.start, word.end()), category)
            elif not word[0].islower() and not self._is_never_a_name(word[0]):
                entities.append(Identifier(Span(start, word.end()), category))
        return entities
