"""M1 as a chat endpoint, and as a fine-tuned model. A tiny random model stands in for Llama."""

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from engine.evaluation.leaks import leak_trial
from engine.kameleon.ingredients import ingredients
from engine.kameleon.m1 import fine_tuning
from engine.kameleon.m1.fine_tuning import Example, fine_tune
from engine.kameleon.m1.language_model import language_model
from engine.kameleon.m1.prompts import LEFT_OUT, Briefing
from engine.kameleon.options import Lora
from engine.llm.exchange import Prompt, load_prompt
from engine.precompute.forecast import forecast
from engine.records.cohorts import cohort
from engine.records.tasks import load_tasks
from engine.settings import Settings
from engine.site import Site
from engine.text.masking.identifiers import Masked
from store.errors import BadInput
from store.view import View
from tests.kameleon.planted import FRAIL, TASK, copy_of, published_rows
from tests.llm.scripted_server import Response, completion, serving

WORDS = ["<unk>", "<end>", "yes", "no", "high", "normal", "Lactate", "frail", "not", "raised"]


@pytest.fixture(autouse=True)
def masker(monkeypatch):
    """It has its own tests, and a model to download."""

    class Masker:
        def mask(self, texts):
            return [Masked(text.replace("Zebedee", "[NAME]"), ()) for text in texts]

    monkeypatch.setattr(Site, "masker", Masker())


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>").save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(WORDS), num_hidden_layers=1, initializer_range=0.2, **sizes)
    LlamaForCausalLM(config).save_pretrained(folder)
    return str(folder)


def clinician(message):
    own = message.partition("most similar")[0]
    line = next(n for n, text in enumerate(own.splitlines()) if "bedbound" in text)
    reason = {"line": line, "effect": "raises" if FRAIL in own else "lowers"}
    reasoning = "<b>Frailty</b> decides it. See PMID 31415926."
    return completion(
        {"reasons": [reason], "reasoning": reasoning, "probability": 0.8 if FRAIL in own else 0.1}
    )


def chatting(ward, folder, endpoint):
    options = {"m2": "logistic", "joined": "reasoning", "embedding": "words"}
    workspace = copy_of(ward, folder, m1="chat", **options)
    settings = f'chat_url = "{endpoint.url}"\nchat_model = "m"\nchat_retries = 0'
    (workspace.folder / "settings.toml").write_text(settings)
    return workspace


def test_a_chat_model_sees_masked_notes_of_others_and_the_page_does_not(
    small_ward, tmp_path, open_page
):
    with serving(clinician) as endpoint:
        workspace = chatting(small_ward, tmp_path, endpoint)
        expected = forecast(workspace, [TASK])
        rows = published_rows(workspace)
    endpoint.assert_received(expected)
    prompts = [request["messages"][-1]["content"] for request in endpoint.requests]
    for own, _, others in (prompt.partition("most similar") for prompt in prompts):
        assert "lactate" in own
        assert "[NAME]" in others
        assert "Zebedee" not in others
    reasoning = rows["p1"]["explanation"].trail["reasoning"]
    assert LEFT_OUT in reasoning["exchange"]["prompt"]["user"]
    assert "[NAME]" not in rows["p1"]["detail"]
    text = open_page(workspace, "risk", patient="p1", task=TASK).text
    assert "The chat model m. <b>Frailty</b> decides it." in text
    assert "1 sentence withheld" in text
    assert "31415926" not in text
    assert "bedbound" in text  # Her own sentence, quoted by code from the line that was cited.


def test_a_chat_m1_passes_the_leak_checks(small_ward, tmp_path):
    def counting(message):
        had = int(message.partition("past cases, ")[2].split()[0])
        return completion({"reasons": [], "reasoning": "As the others.", "probability": had / 50})

    with serving(counting) as endpoint:
        view = View.of(chatting(small_ward, tmp_path, endpoint))
        task = load_tasks(view)[TASK]
        checks = leak_trial(view, Site.of(view), task, cohort(view, task)).run()
    assert [check.holds for check in checks] == [True] * 4, checks


def test_a_case_fails_alone_when_the_chat_model_cites_what_is_not_there(small_ward, tmp_path):
    def inventing(message):
        if "lactate 2.13 " not in message.partition("most similar")[0]:
            return clinician(message)
        reasons = [{"line": 99, "effect": "raises"}]
        return completion({"reasons": reasons, "reasoning": "So.", "probability": 0.5})

    with serving(inventing) as endpoint:
        rows = published_rows(chatting(small_ward, tmp_path, endpoint))
    assert (rows["p0"]["status"], rows["p0"]["probability"]) == ("failed", None)
    assert "cited a line" in rows["p0"]["reason"]
    assert sum(row["status"] == "answered" for row in rows.values()) > 85


def test_with_another_chat_model_it_abstains_and_the_run_goes_on(small_ward, tmp_path, monkeypatch):
    with serving(clinician) as endpoint:
        workspace = chatting(small_ward, tmp_path, endpoint)
        before = published_rows(workspace)["p1"]["probability"]
        endpoint.requests.clear()
        monkeypatch.setenv("CHARTPROOF_CHAT_MODEL", "another")
        row = published_rows(workspace)["p1"]
        assert (row["status"], endpoint.requests) == ("abstained", [])
        assert "chat_model has changed" in row["reason"]
        monkeypatch.delenv("CHARTPROOF_CHAT_MODEL")
        assert published_rows(workspace)["p1"]["probability"] == before is not None


@pytest.mark.parametrize(
    ("options", "used"),
    [
        ({"embedding": "words"}, []),
        ({"embedding": "encoder"}, [Settings.model_fields["encoder"].default]),
        ({"embedding": "words", "summariser": "chat"}, ["m", load_prompt("note_summary")]),
        ({"embedding": "words", "m1": "chat"}, ["m", load_prompt("outcome")]),
    ],
)
def test_results_rest_on_only_what_the_options_use(small_ward, tmp_path, options, used):
    workspace = copy_of(small_ward, tmp_path, **options)
    settings = 'chat_url = "http://127.0.0.1:1/v1"\nchat_model = "m"'
    (workspace.folder / "settings.toml").write_text(settings)
    view = View.of(workspace)
    assert list(ingredients(load_tasks(view)[TASK], Site.of(view))) == used


def test_training_stops_with_the_cause_when_the_endpoint_is_broken(small_ward, tmp_path):
    with serving(lambda _: Response(status=500)) as endpoint:
        workspace = chatting(small_ward, tmp_path, endpoint)
        with pytest.raises(BadInput, match="status 500"):
            published_rows(workspace)


def test_reasoning_that_repeats_another_patients_note_is_withheld():
    told = Briefing("", "high Lactate 4.2", "Her son Quentin runs the village bakery.")
    reasoning = "Lactate is 4.2. Lactate is 9. Ask Quentin. Another runs the village shop. Unwell."
    assert told.showable(reasoning) == ("Lactate is 4.2. Unwell.", 3)


def lessons():
    cue = "\n\n### Response:\nPrediction:"
    return [
        Example(Prompt("", f"{level} {level} Lactate{cue}"), level == "high", "raised")
        for level in ("high", "normal", "normal")
    ]


def test_fine_tuning_learns_and_its_probability_is_the_tokens_likelihood(tiny, tmp_path):
    options = Lora(base=tiny, steps=40, cases_per_step=2, learning_rate=0.02, reasoning_tokens=4)
    model = language_model(options, Settings())
    fine_tune(model, lessons(), tmp_path)
    (ill, reasoning), (well, _) = (model.answer(each.prompt) for each in lessons()[:2])
    assert ill > 1 > -1 > well
    assert reasoning == "raised"
    logits = model.network(
        input_ids=torch.tensor([model.prompt_tokens(lessons()[0].prompt)])
    ).logits
    chances = logits[0, -1].float().softmax(0).detach()
    assert ill == pytest.approx(float(torch.log(chances[2] / chances[3])), abs=0.05)


def test_interrupted_fine_tuning_resumes_to_the_same_weights(tiny, tmp_path, monkeypatch):
    model = language_model(Lora(base=tiny, steps=8, cases_per_step=1), Settings())
    whole = fine_tune(model, lessons(), tmp_path / "whole")
    loss, calls = fine_tuning.loss, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 7:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(fine_tuning, "loss", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fine_tune(model, lessons(), tmp_path / "broken")
    resumed = fine_tune(model, lessons(), tmp_path / "broken")
    assert len(calls) == 7 + 3
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)
    assert not all(np.array_equal(whole[name], model.untrained[name]) for name in whole)


def test_a_fine_tuned_m1_goes_from_training_to_the_page(small_ward, tiny, tmp_path, open_page):
    lora = {"lora__base": tiny, "lora__steps": 2, "lora__reasoning_tokens": 2}
    options = {"m2": "logistic", "joined": "reasoning", "embedding": "words"}
    workspace = copy_of(small_ward, tmp_path, m1="lora", **lora, **options)
    rows = published_rows(workspace)
    assert {row["status"] for row in rows.values()} == {"answered"}
    assert not any("The risk is" in row["detail"] for row in rows.values())  # A target only.
    assert not (workspace.folder / "fine-tuning").exists()
    assert "fine-tuned here" in open_page(workspace, "risk", patient="p1", task=TASK).text
