"""Who viewed, changed or exported what?"""

import streamlit as st

from components.audit import draw_log
from components.identity import current_person, log_once
from components.markup import notice, show, span
from components.shell import open_page
from engine.review.audit import AuditQuery, search_log
from engine.review.people import Right
from store.access import Use

MOST_LISTED = 500

view = open_page("Who viewed, changed or exported what?", Right.AUDIT)

boxes = st.columns(5)
query = AuditQuery(
    person=boxes[0].text_input("Person", type="search").strip(),
    patient_id=boxes[1].text_input("Patient id", type="search").strip(),
    use=boxes[2].selectbox(
        "Kind", list(Use), index=None, format_func=str.capitalize, placeholder="Any"
    ),
    first_day=boxes[3].date_input("From (UTC)", None, format="YYYY-MM-DD"),
    last_day=boxes[4].date_input("To", None, format="YYYY-MM-DD"),
    limit=MOST_LISTED,
)
if query.person or query.patient_id:
    log_once(view, Use.SEARCH, "the audit log", f"{query.person} {query.patient_id}".strip())

lines = search_log(current_person(), view, query)
if not lines:
    notice("Nothing matches", "Clear a filter. A patient id has to be given whole.")
    st.stop()
more = " Narrow the search to see earlier ones." if len(lines) == MOST_LISTED else ""
show(span("cp-muted", f"The latest {len(lines):,} that match.{more}"))
draw_log(view, lines)
