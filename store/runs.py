"""What a run has written so far, which no view shows until it is sealed."""

from collections import Counter

from store.ledger import Batch


def finished_subjects(run: Batch, task: str) -> set[int]:
    """The patients whose results this run already holds."""
    with run.workspace.connect() as connection:
        found = connection.execute(
            "SELECT subject_id FROM standing WHERE batch_id = ? AND task = ?", (run.id, task)
        )
        return {subject for (subject,) in found}


def statuses(run: Batch, task: str) -> Counter[str]:
    """This run's assessments, counted by status."""
    with run.workspace.connect() as connection:
        found = connection.execute(
            "SELECT status, count(*) FROM assessment "
            "WHERE batch_id = ? AND task = ? GROUP BY status",
            (run.id, task),
        )
        return Counter(dict(found))


def graph_totals(run: Batch, task: str) -> tuple[int, Counter[str]]:
    """How many edges this run wrote, and its patients counted by why they failed."""
    with run.workspace.connect() as connection:
        edges = connection.execute("SELECT count(*) FROM edge WHERE batch_id = ?", (run.id,))
        failures = connection.execute(
            "SELECT reason, count(*) FROM standing "
            "WHERE batch_id = ? AND task = ? AND reason IS NOT NULL GROUP BY reason",
            (run.id, task),
        )
        return edges.fetchone()[0], Counter(dict(failures))
