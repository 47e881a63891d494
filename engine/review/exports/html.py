"""Fills a template of this folder. Every value is escaped."""

from pathlib import Path

from engine.chart import wording
from engine.chart.patients import is_synthetic
from store.view import View


def render(name: str, view: View, /, **values: object) -> str:
    from jinja2 import StrictUndefined, Template

    source = Path(__file__).with_name(name).read_text(encoding="utf-8")
    template: Template = Template(
        source, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return template.render(values, head=view.head, is_synthetic=is_synthetic(view), wording=wording)
