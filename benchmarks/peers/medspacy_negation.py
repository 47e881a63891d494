"""medspaCy's ConText without its sentence splitter, which is its faster way.

It reads a JSON list of [text, span] and prints the answers with the seconds that they took.
"""

import json
import sys
import time

import medspacy
from spacy.tokens import Span

nlp = medspacy.load(medspacy_enable=["medspacy_tokenizer", "medspacy_context"])
context = nlp.get_pipe("medspacy_context")


def is_negated(text: str, span: list[int] | None) -> bool:
    document = nlp.make_doc(text)
    for token in document:
        token.is_sent_start = token.i == 0
    found = span and document.char_span(*span, alignment_mode="expand")
    if not found:
        return False
    document.ents = [Span(document, found.start, found.end, "FINDING")]
    return bool(context(document).ents[0]._.is_negated)


examples, seconds = json.load(sys.stdin), []
for _ in range(5):
    started = time.process_time()
    negated = [is_negated(text, span) for text, span in examples]
    seconds.append(time.process_time() - started)
print(json.dumps({"negated": negated, "seconds": seconds}))
