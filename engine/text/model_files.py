"""Where a pretrained model's files are: a folder, the prepared model folder, or the hub's cache."""

from pathlib import Path

from engine.settings import Settings
from store.errors import BadInput

PRESETS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "pubmedbert": "microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract-fulltext",
    "bio_clinicalbert": "emilyalsentzer/Bio_ClinicalBERT",
    "gatortron": "UFNLP/gatortron-base",
}
CONFIG = "config.json"
PREPARE = (
    "run `chartproof models prepare DIR` on a connected host, copy DIR here, and name it in "
    "the setting model_folder"
)
_HUB_SECONDS = 10


def hub_name(name: str) -> str | None:
    """None if the name is a folder's."""
    if name.lower() in PRESETS:
        return PRESETS[name.lower()]
    return None if name.startswith((".", "/", "~")) or Path(name).is_dir() else name


def prepared_place(model_folder: Path, on_hub: str) -> Path:
    return model_folder / on_hub.replace("/", "--")


def own_folders(settings: Settings) -> list[Path]:
    """Where what Chartproof trains from no patient's data may lie, in the order to look."""
    return [each for each in (settings.model_folder, settings.cache_folder) if each]


def on_disk(name: str, settings: Settings) -> Path | None:
    """With a model folder, the hub's cache does not count: what works here works on any host."""
    if not (on_hub := hub_name(name)):
        folder = Path(name).expanduser()
    elif settings.model_folder:
        folder = prepared_place(settings.model_folder, on_hub)
    else:
        from huggingface_hub import try_to_load_from_cache

        try:
            cached = try_to_load_from_cache(on_hub, CONFIG)
        except ValueError:
            return None
        return Path(cached).parent if isinstance(cached, str) else None
    return folder if (folder / CONFIG).is_file() else None


def to_download(name: str, settings: Settings, setting: str) -> str:
    """The name on the hub of a model that is not whole on disk, or else why it cannot be had.

    The hub is asked once, since its own client would retry each file for minutes.
    """
    model = f"The {setting.replace('_', ' ')} {name}"
    if not (on_hub := hub_name(name)):
        raise BadInput(f"{model} is not a whole model's folder: correct the setting {setting}.")
    if settings.model_folder:
        raise BadInput(f"{model} is not whole in {settings.model_folder}: {PREPARE}.")

    from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_url

    constants.HF_HUB_DISABLE_TELEMETRY = True  # Its variable is read only at import.
    try:
        get_hf_file_metadata(hf_hub_url(on_hub, CONFIG), timeout=_HUB_SECONDS)
    except errors.GatedRepoError:
        raise BadInput(
            f"{model} needs its licence accepted on the model hub: do that, and set HF_TOKEN."
        ) from None
    except (errors.RepositoryNotFoundError, errors.EntryNotFoundError, errors.HFValidationError):
        raise BadInput(f"{model} is not on the model hub: correct the setting {setting}.") from None
    except Exception:  # The network's errors have no common type across the client's versions.
        raise BadInput(
            f"{model} is not on disk, and the model hub does not answer: {PREPARE}."
        ) from None
    return on_hub
