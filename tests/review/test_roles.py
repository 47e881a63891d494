import sqlite3

import pytest

from engine.assessment import Citation, Evidence
from engine.chart import events
from engine.chart.claims import claims
from engine.chart.notes import Notebook
from engine.precompute.run import precompute
from engine.review import actions
from engine.review.audit import AuditQuery, search_log
from engine.review.exports.patient import Form, export_patient
from engine.review.exports.tables import assessments_table
from engine.review.history import patient_reviews
from engine.review.people import Person, Role, Team, load_team
from engine.review.queue import Pile, Queue
from engine.review.sessions import Sessions
from store import access
from store.access import AccessQuery, Use
from store.errors import BadInput, NotAllowed
from store.sensitivity import is_sensitive, sensitive_among
from store.verify import verify
from store.workspace import ACCESS_LOG
from tests.fixtures.ward import ADMITTED, CLINICIAN, REVIEWER, SPECIALIST

SIGN_IN = {
    "address": "https://a.example",
    "issuer": "https://b.example",
    "client_id": "c",
    "client_secret": "s",
}


@pytest.mark.parametrize("roles", [set(), {Role.ADDICTION_CARE}])
def test_a_person_without_a_role_sees_nothing_and_is_logged(hospital, roles):
    with pytest.raises(NotAllowed):
        Person("stranger", frozenset(roles)).view(hospital.workspace)
    (entry,) = access.search(hospital.workspace, AccessQuery())
    assert (entry.actor, entry.use) == ("stranger", Use.REFUSAL)


def test_the_engine_refuses_a_clinician_what_is_a_reviewers(case):
    chart, target, seq = case.chart(), case.edge("Asthma"), case.view.seq
    attempts = (
        lambda: actions.close(CLINICIAN, chart, target, "x", None),
        lambda: actions.reopen(CLINICIAN, chart, target, "x"),
        lambda: actions.dismiss(CLINICIAN, chart, target, "x"),
        lambda: Queue.of(CLINICIAN, chart.view),
        lambda: export_patient(CLINICIAN, chart, Form.HTML),
        lambda: search_log(CLINICIAN, chart.view, AuditQuery()),
    )
    for attempt in attempts:
        with pytest.raises(NotAllowed):
            attempt()
    assert case.view.seq == seq
    assert len(search_log(REVIEWER, case.view, AuditQuery(use=Use.REFUSAL))) == len(attempts)


def test_roles_come_from_the_name_and_the_groups_of_a_verified_account():
    team = Team(
        sign_in=SIGN_IN, people={"A@example.org": ["reviewer"]}, groups={"ward": ["clinician"]}
    )
    claims = {"sub": "1", "email": "a@example.org", "groups": ["ward", "other"]}
    assert team.person(claims).roles == {Role.REVIEWER, Role.CLINICIAN}
    assert team.person(claims | {"email_verified": False}).roles == set()
    assert team.person({"email": "b@example.org", "groups": "war"}).roles == set()


def test_sign_in_over_plain_http_is_refused_off_loopback(hospital):
    lines = "\n".join(
        f'{key} = "{value.replace("https", "http")}"' for key, value in SIGN_IN.items()
    )
    (hospital.workspace.folder / "team.toml").write_text(f"[sign_in]\n{lines}")
    with pytest.raises(BadInput, match="https"):
        load_team(hospital.workspace)


def test_an_idle_session_ends_for_good():
    sessions = Sessions()
    assert sessions.is_live("a", began=0, now=60, idle_limit=60)
    sessions.touch("a", 60)
    assert sessions.is_live("a", 0, 120, 60)
    assert not sessions.is_live("a", 0, 121, 60)
    sessions.touch("a", 122)
    assert not sessions.is_live("a", 0, 122, 60)


@pytest.fixture
def in_care(case):
    case.event(None, ADMITTED + 1, kind="diagnosis", code="ICD10CM/F11.20")
    case.event("Buprenorphine", ADMITTED + 1, kind="medication")
    case.note("n9", ADMITTED + 2, "Alcohol withdrawal, and then lorazepam was started. Has gout.")
    case.night()
    actions.dispute(SPECIALIST, case.chart(), case.edge("Gout"), "Unconfirmed")
    actions.dispute(SPECIALIST, case.chart(), case.edge("Asthma"), "Was this during her detox?")
    return case


def all_that_shows(case, person):
    chart = case.chart(person)
    queue = Queue.of(person, chart.view)
    return str(
        [
            events.entries(chart, events.current(chart)),
            [quote.text for quote in Notebook(chart).search("lorazepam")],
            [item.matter for pile in Pile for item in queue.items(pile, slice(None))],
            [review.handling for review in patient_reviews(chart)],
            [export_patient(person, chart, form) for form in Form],
        ]
    ).lower()


def test_addiction_care_shows_only_with_its_permission(in_care):
    words = ("opioid", "buprenorphine", "alcohol", "lorazepam", "gout", "detox")
    with_it, without_it = all_that_shows(in_care, SPECIALIST), all_that_shows(in_care, REVIEWER)
    assert [word for word in words if word not in with_it] == []
    assert [word for word in words if word in without_it] == []
    assert "asthma" in without_it


def test_what_may_not_be_seen_cannot_be_cited_or_closed(in_care):
    row = events.current(in_care.chart()).filter(code="ICD10CM/F1120").row(0, named=True)
    cites = (Citation(row["event_id"], row["version"]),)
    evidence = [Evidence(feature=f"coded|any|{row['concept']}", value=1, weight=1, cites=cites)]
    assert [len(claims(in_care.chart(who), evidence)) for who in (SPECIALIST, REVIEWER)] == [1, 0]
    with pytest.raises(BadInput, match="not in this patient's record"):
        actions.close(REVIEWER, in_care.chart(), in_care.edge("Gout"), "x", None)


def test_a_sensitive_tasks_results_need_the_permission(hospital):
    (hospital.workspace.folder / "tasks").mkdir()
    (hospital.workspace.folder / "tasks" / "relapse.toml").write_text(
        'title = "t"\nquestion = "q"\noutcome_name = "o"\nsensitive = true\n'
        '[cohort]\nsettings = ["inpatient"]\nmoment = "departure"\n'
        '[outcome]\nevent = "arrival"\nwithin_days = 9\n'
    )
    hospital.stay("s", 0, 5)
    hospital.ingest()
    precompute(hospital.workspace, ["relapse"])
    shown = [
        assessments_table(who.view(hospital.workspace), ()).height for who in (SPECIALIST, REVIEWER)
    ]
    assert shown == [1, 0]


@pytest.mark.parametrize("statement", ["UPDATE access SET actor = 'other'", "DELETE FROM access"])
def test_the_access_log_is_append_only_and_verified(case, statement):
    export_patient(REVIEWER, case.chart(), Form.PROV)
    actions.dispute(CLINICIAN, case.chart(), case.edge("Asthma"))
    with case.workspace.connect(ACCESS_LOG) as connection:
        with pytest.raises(sqlite3.Error, match="append-only"):
            connection.execute(statement)
        connection.execute(f"DROP TRIGGER access_refuses_{statement.split()[0]}")
        connection.execute(statement)
    assert "ccess log" in verify(case.workspace).problems[0]


def test_the_words_cover_common_findings_and_spare_other_illnesses():
    care = ["Unhealthy alcohol drinking behavior", "Misuses drugs (finding)", "On Sublocade"]
    care += ["Non-alcoholic steatohepatitis was doubted, given her alcoholism"]
    other = ["Non-alcoholic fatty liver", "Drug-induced lupus", "Opioid-induced constipation"]
    assert sensitive_among((text, text) for text in care + other) == set(care)
    assert list(filter(is_sensitive, care + other)) == care


def test_a_notes_type_alone_hides_its_edges_with_their_counts_and_searches(case):
    actions.dispute(CLINICIAN, case.chart(), case.edge("Asthma"))
    case.note("n9", ADMITTED + 2, "Has gout and asthma.", note_type="Addiction medicine consult")
    case.night()
    assert "Gout" in case.links()
    assert "Gout" not in case.links(person=REVIEWER)
    view = case.chart(REVIEWER).view
    assert Queue.of(REVIEWER, view).size(Pile.DISPUTES) == 0
    access.log(case.workspace, "a", Use.SEARCH, "the notes", "methadone", [case.chart().subject])
    assert search_log(REVIEWER, view, AuditQuery(use=Use.SEARCH)) == []
