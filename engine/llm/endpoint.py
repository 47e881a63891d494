"""The guard that keeps patient text on this machine unless the settings say otherwise."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from engine.settings import Settings
from store.errors import BadInput


def approved_endpoint(settings: Settings) -> str:
    """The chat address, if it is on loopback or its host is allowed. No name is looked up."""
    if settings.chat_url is None:
        raise BadInput("No chat model is set: give chat_url and chat_model in settings.toml.")
    host = urlsplit(settings.chat_url).hostname or ""
    if is_loopback(host) or host in (allowed.lower() for allowed in settings.chat_allowed_hosts):
        return settings.chat_url
    raise BadInput(
        f"The chat endpoint {host} is not on this machine, and patient text would be sent to it: "
        "if that is approved, add it to the setting chat_allowed_hosts."
    )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
