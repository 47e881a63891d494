from itertools import product

import pytest

from engine.timeline.gates import adaptation
from engine.timeline.gates.brat import read_brat
from engine.timeline.gates.choice import open_gate
from engine.timeline.gates.verdict import Relation
from store.errors import BadInput
from tests.timeline.gates.marked_pairs import pair_of

TEXT = "Fever and dry, bad cough.\r\nThen aspirin."
MENTIONS = "T1\tSign 0 5\tFever\nT2\tSign 10 13;19 24\tdry cough\nT3\tDrug 32 39\taspirin\n"


def write(folder, annotations, text=TEXT, name="note"):
    (folder / f"{name}.txt").write_bytes(text.encode())
    (folder / f"{name}.ann").write_bytes(annotations.encode())


def test_links_groups_and_events_become_pairs_in_text_order(tmp_path):
    links = "E1\tDrug:T3\nR1\tAFTER Arg1:E1 Arg2:T1\n*\tOVERLAP T2 T1\nR2\tMODIFY Arg1:T1 Arg2:T2\n"
    write(tmp_path, MENTIONS + links)
    (document,) = read_brat(tmp_path)
    assert [
        (one.pair.first.of(TEXT), one.relation, one.pair.second.of(TEXT))
        for one in document.examples
    ] == [("Fever", "before", "aspirin"), ("Fever", "overlap", "dry, bad cough")]


@pytest.mark.parametrize(
    ("annotations", "cause"),
    [
        (MENTIONS, "no temporal link"),
        (MENTIONS + "R1\tBEFORE Arg1:T1 Arg2:T9\n", "line 4: it refers to"),
        (MENTIONS + "R1\tBEFORE Arg1:T1\n", "exactly two"),
        ("T1\tSign 1 6\tFever\n", "line 1: the offsets"),
        ("T1 Sign 0 5 Fever\n", "no tab"),
    ],
)
def test_a_broken_file_is_named_without_its_text(tmp_path, annotations, cause):
    write(tmp_path, annotations)
    with pytest.raises(BadInput, match=cause) as refusal:
        read_brat(tmp_path)
    assert "Fever" not in str(refusal.value)


def test_too_few_links_are_refused_before_any_training(tmp_path, small_settings):
    write(tmp_path, MENTIONS + "R1\tBEFORE Arg1:T1 Arg2:T3\n")
    with pytest.raises(BadInput, match="at least 50"):
        adaptation.adapt_gate(small_settings, tmp_path, tmp_path / "gate", seed=1)
    assert not (tmp_path / "gate").exists()


def test_a_gate_learns_a_sites_shorthand_and_still_abstains(
    tmp_path, small_settings, gate, monkeypatch
):
    monkeypatch.setattr(adaptation, "_FEWEST_GENERATED", 600)
    diagnoses = ["sepsis", "gout", "asthma", "anemia", "stroke", "lupus", "angina", "acne"]
    diagnoses += ["migraine", "eczema"]
    drugs = ["aspirin", "heparin", "insulin", "digoxin", "codeine", "statin", "oxygen", "iron"]
    for diagnosis, drug in product(diagnoses, drugs):
        pair = pair_of(f"Noted [{diagnosis}] downstream {{{drug}}}.")
        annotations = (
            f"T1\tEvent {pair.first.start} {pair.first.end}\t{diagnosis}\n"
            f"T2\tEvent {pair.second.start} {pair.second.end}\t{drug}\n"
            "R1\tAFTER Arg1:T1 Arg2:T2\n"
        )
        write(tmp_path, annotations, pair.text, name=f"{diagnosis}-{drug}")

    result = adaptation.adapt_gate(small_settings, tmp_path, tmp_path / "gate", seed=1)
    adapted = open_gate(small_settings, adapted_folder=tmp_path / "gate")

    assert (result.gate, result.documents, result.links) == (adapted.identity, 64, 64)
    assert (result.contest.documents, result.contest.holds) == (16, True)
    shorthand = pair_of("Noted [colitis] downstream {clindamycin}.")
    assert gate.judge([shorthand])[0].relation is not Relation.AFTER
    assert adapted.judge([shorthand])[0].relation is Relation.AFTER
    assert adapted.judge([pair_of("The chart lists [gout] and {iron}.")])[0].relation is None


def test_a_public_brat_corpus_is_read_whole(shared):
    documents = read_brat(shared / "maccrobat")
    assert len(documents) == len(list(shared.glob("maccrobat/*.ann")))
    assert {one.relation for document in documents for one in document.examples} == set(Relation)
