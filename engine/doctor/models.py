"""Checks on what the methods need: pretrained models, the gate, a GPU and a chat endpoint."""

import shutil
import time
from importlib.util import find_spec

from engine.doctor.finding import Advice
from engine.hardware import choose_hardware, tree_device
from engine.llm.exchange import Prompt
from engine.settings import Settings
from engine.text.model_files import on_disk, own_folders, to_download
from store.errors import BadInput

CHAT_SECONDS = 30


def pretrained(name: str, setting: str, settings: Settings) -> str:
    """Nothing is downloaded. A language model is too large to load for a check."""
    if not (folder := on_disk(name, settings)):
        to_download(name, settings, setting)
        return Advice(f"{name} is not on disk, and will be downloaded when it is first needed.")
    if setting != "lora.base":
        from engine.text.encoder import load_pretrained

        try:
            load_pretrained(str(folder.resolve()), settings)
        except BadInput:
            raise BadInput(
                f"{folder} is damaged or incomplete: delete it and get it again."
            ) from None
    return f"{name}, in {folder}"


def gate(settings: Settings) -> str:
    from engine.timeline.gates.default_gate import default_place
    from engine.timeline.gates.encoder_gate import EncoderGate

    if settings.temporal_gate == "chat":
        return "The chat model."
    if not on_disk(settings.encoder, settings):
        return Advice("It is trained from the encoder, which is not on disk.")
    place = default_place(settings)
    for folder in (holder / place for holder in own_folders(settings)):
        if folder.exists():
            return f"{EncoderGate.load(folder, settings).identity.version}, in {folder}"
    settings.cache_folder.mkdir(parents=True, exist_ok=True)
    return Advice("Not trained yet. The first run with notes takes minutes more to do that.")


def gpu(settings: Settings, fine_tunes: bool) -> str:
    import torch

    hardware, trees = choose_hardware(settings), tree_device(settings)
    precision = "bf16" if hardware.dtype == torch.bfloat16 else "fp32"
    if hardware.device.type == "cpu":
        if settings.device == "auto" and shutil.which("nvidia-smi"):
            return Advice(
                f"There is an NVIDIA driver, but torch {torch.__version__} finds no GPU: install "
                "a CUDA build of torch that suits the driver."
            )
        return f"None is used. Networks run on the CPU, in {precision}."
    if fine_tunes and not find_spec("bitsandbytes"):
        raise BadInput("4-bit fine-tuning needs bitsandbytes: install chartproof[gpu].")
    found = f"{torch.cuda.get_device_name()}, in {precision}."
    return found if trees == "cuda" else Advice(f"{found} This XGBoost trains on the CPU only.")


def chat(settings: Settings, is_needed: bool) -> str:
    if settings.chat_url is None and not is_needed:
        return "None is set, and none is needed."
    from engine.llm.client import ChatClient, NoReply, ReplySchema

    class Check(ReplySchema):
        ready: bool

    seconds = min(CHAT_SECONDS, settings.chat_timeout_seconds)
    brief = settings.model_copy(update={"chat_retries": 0, "chat_timeout_seconds": seconds})
    began = time.monotonic()
    (reply,) = ChatClient(brief, patience=seconds).ask([Prompt("Reply in JSON.", "Ready?")], Check)
    if isinstance(reply, NoReply):
        raise BadInput(
            f"At {settings.chat_url}, {reply.cause}. Check the server, that it honours JSON "
            "schemas, and the chat settings."
        )
    return f"{settings.chat_model} answered to the schema in {time.monotonic() - began:.1f} s."
