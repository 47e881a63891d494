"""What this method will ask a chat model."""

from collections.abc import Iterator
from dataclasses import replace

from engine.kameleon.context import Contexts
from engine.kameleon.knowledge.retrieval import RETRIEVED
from engine.kameleon.m1.prompts import LINES_OF_OTHERS, SENTENCES_OF_OTHERS
from engine.kameleon.notes import Sentence, numbered, summary_prompts
from engine.kameleon.options import Options
from engine.kameleon.replies import ChosenSentences, Prediction
from engine.kameleon.similar import EACH_WAY
from engine.llm.client import Calls
from engine.llm.exchange import load_prompt
from engine.records.as_of import AsOf
from engine.records.tasks import Task
from engine.site import Site

READERS = 2  # Each reads every training case.
WORDS_OF_KNOWLEDGE = 60  # In a usual community's summary.


def most_cases(task: Task) -> int:
    return task.options_as(Options).most_cases


def calls(record: AsOf, task: Task, site: Site, fits: float) -> Iterator[Calls]:
    """M1's prompts need the fitted model. Here a case stands in for its own neighbours."""
    options = task.options_as(Options)
    if options.summariser == "chat":
        yield from (Calls(each, ChosenSentences) for each in summary_prompts(record).values())
    if options.m1 != "chat":
        return
    plain = options.model_copy(update={"summariser": "built_in"})
    for case, own in zip(record.cases["case_id"], Contexts(record, site, plain).lines, strict=True):
        coded = [text for text, basis in own if isinstance(basis, str)][:LINES_OF_OTHERS]
        said = [text for text, basis in own if isinstance(basis, Sentence)][:SENTENCES_OF_OTHERS]
        others = "; ".join([*coded, *said] * 2 * EACH_WAY)
        knowledge = " word" * WORDS_OF_KNOWLEDGE * RETRIEVED
        text = "\n".join([case, numbered(line.text for line in own), others, knowledge])
        once = Calls(load_prompt("outcome").fill(case=text, question=task.question)[0], Prediction)
        yield replace(once, fewest=READERS, most=READERS * fits) if fits else once
