"""What a method may use besides the record: settings, caches and the meaning of codes."""

import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from engine.records.terminology import Terminology
from engine.settings import Settings, load_settings
from store.cache import Cache
from store.view import View
from store.workspace import CACHE

if TYPE_CHECKING:
    from engine.llm.client import ChatClient
    from engine.text.encoder import Encoder
    from engine.text.masking.masker import Masker

_ONE_CLIENT = threading.Lock()  # From Python 3.12 a cached property has no lock of its own.


@dataclass(frozen=True)
class Site:
    """It leads to no patient and no outcome. What is slow to load is loaded on first use."""

    folder: Path  # Of the workspace, for the site's own files.
    settings: Settings
    terminology: Terminology
    cache_copy: Cache | None = None

    @classmethod
    def of(cls, view: View) -> "Site":
        folder = view.workspace.folder
        return cls(folder, load_settings(folder), Terminology.of(view), view.workspace.cache_copy)

    @property
    def cache(self) -> Cache:
        return self.cache_copy or Cache(self.folder / CACHE)

    @cached_property
    def encoder(self) -> "Encoder":
        from engine.text.encoder import Encoder

        return Encoder(self.settings, self.cache)

    @cached_property
    def masker(self) -> "Masker":
        from engine.text.masking.masker import Masker

        return Masker(self.settings, self.cache)

    @property
    def chat(self) -> "ChatClient":
        """One for all threads, or its limits would not hold."""
        with _ONE_CLIENT:
            return self._chat

    @cached_property
    def _chat(self) -> "ChatClient":
        from engine.llm.client import ChatClient

        return ChatClient(self.settings, self.cache)
