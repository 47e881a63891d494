"""The tabs of the Models page that judge one version."""

from functools import partial

import streamlit as st

from components.identity import current_person
from components.markup import notice
from components.report import draw_blocks, draw_sections
from engine.chart import over_time, performance
from engine.chart.blocks import Section
from engine.chart.facts import facts
from engine.chart.trust import Dossier
from engine.chart.wording import as_sentence
from engine.evaluation.stored import Performance, Validation
from engine.review.exports.facts import export_facts
from store.tables import Model
from store.view import View


def draw_performance(dossier: Dossier) -> None:
    if validation := _validation(dossier):
        _draw_figures(validation.overall, validation.baseline_name, performance.FIGURES)
        draw_sections([performance.population(validation.counts)])
        draw_blocks([dossier.age])


def draw_for_whom(dossier: Dossier) -> None:
    if not (validation := _validation(dossier)):
        return
    traits = list(validation.breakdowns)
    by = st.segmented_control(
        "By", traits, default=traits[0], required=True, label_visibility="collapsed"
    )
    breakdown = validation.breakdowns[by]
    draw_blocks(performance.by_group(validation, by).blocks)
    if breakdown.groups:
        name = st.columns(3)[0].selectbox(
            "Look closer at", list(breakdown.groups), format_func=as_sentence
        )
        _draw_figures(breakdown.groups[name], validation.baseline_name, f"{by} {name}")


def draw_over_time(dossier: Dossier) -> None:
    if dossier.monitoring:
        draw_sections(over_time.sections(dossier.monitoring))
    elif _validation(dossier):
        notice(
            "Nothing to follow yet", "`chartproof precompute` follows a version while it is live."
        )


def draw_facts(view: View, task: str, model: Model | None) -> None:
    st.download_button(
        "Export as HTML",
        partial(export_facts, current_person(), view, task, model),
        f"chartproof-facts-{task}-{model.version if model else 'default'}.html",
        "text/html",
        on_click="ignore",
    )
    draw_sections(facts(view, task, model).sections)


def _validation(dossier: Dossier) -> Validation | None:
    if dossier.validation is None:
        notice("There are no figures", dossier.why_no_figures)
    return dossier.validation


def _draw_figures(found: Performance, baseline_name: str, title: str) -> None:
    summary = performance.figures(found, baseline_name, title)
    draw_sections([summary, Section(performance.FLAGGING, [])])
    _draw_slider(found, baseline_name)


@st.fragment
def _draw_slider(found: Performance, baseline_name: str) -> None:
    current_person()
    cuts, chosen = performance.thresholds(found), None
    if len(cuts) > 1:
        start = performance.usual_threshold(found)
        chosen = cuts[st.select_slider("Flag from an estimate of, in 100", list(cuts), start)]
    draw_blocks(performance.flagging(found, baseline_name, chosen))
