"""Computes the as-of record and the features of every readmission case, as training does.

python -m benchmarks.features WORKSPACE
"""

import sys
from pathlib import Path

from engine.records.cohorts import IS_CASE, cohort
from engine.records.examples import examples
from engine.records.features import features
from engine.records.tasks import load_tasks
from store.view import View
from store.workspace import Workspace

if __name__ == "__main__":
    view = View.of(Workspace(Path(sys.argv[1])))
    cases = cohort(view, load_tasks(view)["readmission"]).filter(IS_CASE)
    total = sum(features(each.record).height for each in examples(view, cases))
    print(f"{total:,} values for {cases.height:,} cases")
