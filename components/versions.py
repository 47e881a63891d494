"""A task's model versions: their checks, whose flag would change, and an admin's decisions."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from components import navigation
from components.identity import current_person, log_once
from components.markup import div, join, notice, show, table, tag, with_commands
from components.report import draw_blocks
from components.reviewing import attempt
from components.rows import one_page
from engine.chart import versions
from engine.chart.definitions import edit_not_in_force, what_approval_changes
from engine.chart.versions import FLAG_CHANGES, FlagChanges, Stage
from engine.model_versions import earlier_version, live_version, name_of
from engine.review import releases
from engine.review.actions import LONGEST_REASON
from engine.review.people import Right
from store.access import Use
from store.tables import Model
from store.view import View

PATIENTS_PER_PAGE = 8
VERSIONS_PER_PAGE = 4
PUBLISHES = "The next precompute publishes its results."
Action = tuple[Callable[[str], object], str]  # It takes the reason. Then what to say afterwards.


def draw_versions(view: View, task: str) -> None:
    models, waiting = versions.versions_of(view, task), versions.waiting_version(view, task)
    listing, deciding = st.columns([3, 2], gap="large")
    with listing:
        if not models:
            notice("No versions yet", versions.how_to_train(task))
        if not waiting and (edit := edit_not_in_force(view, task)):
            show(div("cp-caution", with_commands(edit)))
        cards = st.container()
        for model in models[one_page(len(models), VERSIONS_PER_PAGE, f"versions-{task}")]:
            with cards:
                _draw_version(view, model, is_compared=model is waiting)
    with deciding:
        if current_person().may(Right.ADMINISTER):
            _draw_actions(view, task)
        if made := versions.decisions(view, task):
            rows = [
                [each.when, join(each.what, div("cp-muted", f"{each.by}: {each.why}"))]
                for each in made
            ]
            show(div("cp-heading", "Decisions"), table(["Recorded", "What, by whom and why"], rows))


def _draw_version(view: View, model: Model, is_compared: bool) -> None:
    stage = versions.stage_of(view, model)
    with st.container(border=True, gap="xsmall"):
        show(
            tag("strong", "", f"Version {model.version}: {stage}"),
            div("cp-muted", f"{versions.learnt_from(model)}. {versions.trained_on(view, model)}."),
            div("cp-caution", with_commands(model.facts["refusal"]))
            if stage is Stage.REFUSED
            else None,
        )
        if is_compared and (redefined := what_approval_changes(view, model)):
            show(div("cp-caution", redefined))
        if is_compared and (changes := FlagChanges.of(view, model)):
            _draw_changes(changes, model)
        if checks := versions.checks_of(model):
            with st.expander(versions.checks_summary(model), expanded=stage is Stage.LIVE):
                draw_blocks(checks)


def _draw_changes(changes: FlagChanges, model: Model) -> None:
    outdated = (
        "Records or the live version have changed since this was worked out. "
        f"`chartproof models compare {model.task}` does it again."
    )
    show(
        changes.summary, div("cp-caution", with_commands(outdated)) if changes.is_outdated else None
    )
    lines = st.container(gap=None)
    shown = changes.with_charts(one_page(len(changes.changes), PATIENTS_PER_PAGE, "flag-changes"))
    if shown:
        log_once(changes.view, Use.VIEW, model.task, FLAG_CHANGES, [c.subject for c, _ in shown])
    for chart, change in shown:
        with lines, st.container(horizontal=True, vertical_alignment="center", wrap=False):
            address = navigation.address_of(chart.patient_id, chart.source_name)
            show(tag("strong", "", f"Patient {chart.patient_id}"), " ", change.words)
            navigation.link(navigation.BRIEF, address, "Brief \u2192", "content")


def _draw_actions(view: View, task: str) -> None:
    if live_version(view, task) is None:
        return
    show(div("cp-heading", "Decide"))
    suspects = versions.open_suspects(view, task)
    suspect = st.selectbox("Input that a check named", suspects) if suspects else None
    actions = _actions(view, task, suspect)
    reason = st.text_input("Reason", max_chars=LONGEST_REASON, key=f"why-{task}-{view.seq}")
    with st.container(horizontal=True, gap="xsmall"):
        chosen = [
            action for label, action in actions.items() if st.button(label, key=f"{task}-{label}")
        ]
    for act, message in chosen:
        attempt(partial(act, reason), message)


def _actions(view: View, task: str, suspect: str | None) -> dict[str, Action]:
    """By what their buttons say."""
    who, found = (current_person(), view.workspace, task), dict[str, Action]()
    if waiting := versions.waiting_version(view, task):
        approve = partial(releases.approve, *who, waiting.version)
        found[f"Approve version {waiting.version}"] = approve, f"Approved. {PUBLISHES}"
    if (earlier := earlier_version(view, task)) is not None:
        back = partial(releases.roll_back, *who, to=earlier)
        found[f"Roll back to {name_of(earlier)}"] = back, f"Rolled back. {PUBLISHES}"
    if task in view.suspended:
        found["Resume"] = partial(releases.resume, *who), "It is no longer suspended."
    else:
        found["Suspend"] = partial(releases.suspend, *who), "Suspended, on every page and export."
    if suspect:
        done = "It is on record. The next training heeds it."
        found["Drop the input"] = partial(releases.rule_on_input, *who, suspect, True), done
        found["Accept the input"] = partial(releases.rule_on_input, *who, suspect, False), done
    return found
