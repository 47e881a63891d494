"""Who is looking. Every page and every dialog asks here, and goes no further for a stranger."""

import os
import time
from collections.abc import Collection, Hashable
from pathlib import Path

import streamlit as st

from components.door import REFUSAL, Door
from components.markup import notice, stop
from engine.review.people import Person, Team, load_team, operator
from engine.review.sessions import Sessions
from store import access
from store.access import Use
from store.view import View
from store.workspace import Workspace

IDLE_CHECKS_PER_LIMIT = 30


def current_workspace() -> Workspace:
    folder = Path(os.environ["CHARTPROOF_WORKSPACE"])
    # A restore puts another folder under the same name, and nothing read from the old one holds.
    return _workspace(folder, folder.stat().st_ino if folder.exists() else 0)


def current_person() -> Person:
    door = Door.from_environment(os.environ)
    if door and door.opens_for(st.context.cookies.get(door.cookie)):
        return operator(current_workspace())
    team = _team()
    if team is None:
        stop("Not signed in", REFUSAL)
    if not st.user.get("is_logged_in"):
        notice("Sign in to Chartproof", "A session ends when it has been idle for a while.")
        st.button("Sign in", type="primary", on_click=st.login)
        st.stop()
    _leave_if_idle(team)
    _sessions().touch(_sign_in(), time.time())
    return team.person(st.user.to_dict())


def draw_sign_out() -> None:
    """Also clears the screen of someone who has walked away."""
    if team := _team():
        if st.button("Sign out"):
            _sessions().end(_sign_in())
            _leave_if_idle(team)
        every = max(team.sign_in.idle_minutes * 60 / IDLE_CHECKS_PER_LIMIT, 1)
        st.fragment(_leave_if_idle, run_every=every)(team)


def log_once(
    view: View, use: Use, what: str, detail: str = "", subjects: Collection[int] = ()
) -> None:
    """Streamlit runs a page again at every click, and that is not a second view."""
    shown = st.session_state.setdefault("logged", {})
    entry = (detail, tuple(subjects), view.seq)
    if shown.get((use, what)) != entry:
        access.log(view.workspace, current_person().name, use, what, detail, subjects, view.seq)
        shown[use, what] = entry


def begin_visit(place: Hashable) -> None:
    """Coming back to a page after another one is a new view of it."""
    if st.session_state.get("place") != place:
        st.session_state["place"], st.session_state["logged"] = place, {}


def _team() -> Team | None:
    door = Door.from_environment(os.environ)
    return load_team(current_workspace()) if door and door.token is None else None


def _sign_in() -> Hashable:
    return tuple(st.user.get(claim) for claim in ("sub", "iat", "nonce"))


def _leave_if_idle(team: Team) -> None:
    began, limit = float(str(st.user.get("iat", 0))), team.sign_in.idle_minutes * 60
    if not _sessions().is_live(_sign_in(), began, time.time(), limit):
        st.logout()
        st.stop()


@st.cache_resource(show_spinner=False)
def _sessions() -> Sessions:
    return Sessions()


@st.cache_resource(show_spinner=False)
def _workspace(folder: Path, inode: int) -> Workspace:
    return Workspace(folder)
