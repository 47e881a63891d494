import threading
import time
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum

import pytest
from pydantic import Field

from engine.llm.client import ChatClient, NoReply, ReplySchema
from engine.llm.exchange import Prompt, PromptFile
from store.cache import Cache
from tests.llm.scripted_server import Response, completion, error, serving


class Echo(ReplySchema):
    word: str


class Leaning(StrEnum):
    UP = "up"


def echo(message):
    return completion({"word": message})


def ask(endpoint, *messages, cache=None, **settings):
    client = ChatClient(endpoint.settings(**settings), cache)
    return client.ask([Prompt("system", message) for message in messages], Echo)


def test_replies_keep_their_order_and_a_repeated_prompt_is_sent_once():
    with serving(lambda text: completion({"word": text}, 0.1 if text == "a" else 0)) as endpoint:
        replies = ask(endpoint, "a", "b", "a")
    assert [reply.content.word for reply in replies] == ["a", "b", "a"]
    assert len(endpoint.requests) == 2


def test_the_request_asks_for_the_schema_and_the_exchange_is_on_record():
    with serving(echo) as endpoint:
        (reply,) = ask(endpoint, "a")
    (request,) = endpoint.requests
    assert request["temperature"] == 0
    assert request["response_format"]["json_schema"]["schema"]["required"] == ["word"]
    assert (reply.exchange.prompt.user, reply.exchange.reply) == ("a", '{"word": "a"}')


def test_prompts_are_sent_concurrently():
    all_arrived = threading.Barrier(3, timeout=20)

    def wait_for_the_others(message):
        all_arrived.wait()
        return echo(message)

    with serving(wait_for_the_others) as endpoint:
        replies = ask(endpoint, "a", "b", "c", chat_concurrency=3)
    assert [reply.content.word for reply in replies] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (completion("Mrs Secret has sepsis"), "did not fit"),
        (completion('{"word": "Secr'), "did not fit"),
        (completion({"word": 3}), "did not fit"),
        (completion({"word": "a", "Secret": 1}), "did not fit"),
        (Response("<html>Secret</html>"), "not a chat completion"),
        (Response('{"choices": []}'), "not a chat completion"),
        (Response('{"choices": [{"message": {"content": null}}]}'), "did not fit"),
        (Response('{"error": "Secret is too long"}', 400), "status 400"),
        (completion({"word": "Secret"}, ending="length"), "chat_reply_tokens"),
        (completion({"word": "Secret"}, ending="content_filter"), "content filter"),
        (Response('{"choices": [{"message": {"refusal": "Secret"}}]}'), "refused"),
        (error(400, code="content_filter"), "content filter"),
        (error(400, code="context_length_exceeded"), "longer than"),
        (error(400, type="exceed_context_size_error"), "longer than"),
        (error(400, param="response_format"), "does not accept our response_format"),
        (error(429, code="insufficient_quota"), "quota is spent"),
        (error(429, {"Retry-After": "86400"}), "rate limit"),
        (error(401), "check chat_api_key"),
        (Response("Secret", 500), "status 500"),
        (Response(hang_up=True), "could not be reached"),
    ],
)
def test_misbehaviour_has_a_named_cause_that_repeats_nothing(response, cause):
    with serving(lambda _: response) as endpoint:
        (result,) = ask(endpoint, "Secret")
    assert cause in result.cause
    assert "Secr" not in result.cause


def test_a_slow_endpoint_times_out():
    with serving(lambda _: completion({"word": "a"}, delay=0.5)) as endpoint:
        (result,) = ask(endpoint, "a", chat_timeout_seconds=0.1)
    assert "in time" in result.cause


@pytest.mark.parametrize("first", [error(500, {"retry-after-ms": "1"}), completion("not JSON")])
def test_a_passing_fault_is_retried(first):
    responses = iter([first, echo("a")])
    with serving(lambda _: next(responses)) as endpoint:
        (reply,) = ask(endpoint, "a", chat_retries=1)
    assert reply.content.word == "a"


@pytest.mark.parametrize(
    ("response", "tries"),
    [
        (Response(hang_up=True), 5),
        (error(502), 5),
        (completion("?"), 20),
        (error(400), 20),
        (error(422), 20),
    ],
)
def test_a_broken_endpoint_is_given_up_for_the_whole_run(response, tries):
    with serving(lambda _: response) as endpoint:
        client = ChatClient(endpoint.settings(chat_concurrency=1))
        results = [client.ask([Prompt("", str(n))], Echo)[0] for n in range(40)]
    assert len({result.cause for result in results}) == 1
    assert len(endpoint.requests) == tries


@pytest.mark.parametrize(
    "refusal", [error(400, message="This model's maximum context length is 8 tokens."), error(413)]
)
def test_prompts_that_are_too_long_do_not_stop_the_others(refusal):
    with serving(lambda text: echo(text) if text == "short" else refusal) as endpoint:
        *_, last = ask(endpoint, *map(str, range(25)), "short", chat_concurrency=1)
    assert last.content.word == "short"


@pytest.mark.parametrize(("read", "is_whole"), [(400, True), (0, True), (128, False)])
def test_a_reply_to_a_prompt_that_the_server_cut_is_not_used(read, is_whole):
    with serving(lambda _: completion({"word": "a"}, usage={"prompt_tokens": read})) as endpoint:
        (result,) = ask(endpoint, "word " * 400)
    assert isinstance(result, NoReply) is not is_whole


def test_what_a_server_refuses_by_name_is_given_up_once():
    class Item(ReplySchema):
        title: Leaning = Field(description="Azure allows nothing beside a reference.")

    class Bounded(ReplySchema):
        items: list[Item] = Field(max_length=1)

    def reasoning_model_on_azure(text):
        request = endpoint.requests[-1]
        refused = [name for name in ("max_tokens", "temperature") if name in request]
        refused += ["response_format"] * ("maxItems" in str(request["response_format"]))
        reply = completion({"items": [{"title": "up"}] * int(text)})
        return error(400, param=refused[0]) if refused else reply

    with serving(reasoning_model_on_azure) as endpoint:
        client = ChatClient(endpoint.settings(chat_concurrency=1))
        one, two = client.ask([Prompt("", "1"), Prompt("", "2")], Bounded)
    assert one.content.items[0].title is Leaning.UP
    assert "did not fit" in two.cause  # The bound still holds, and the model was told of it.
    last = endpoint.requests[-1]
    assert '"maxItems":1' in last["messages"][0]["content"]
    assert (len(endpoint.requests), last["max_completion_tokens"], last["store"]) == (
        5,
        2048,
        False,
    )
    shape = last["response_format"]["json_schema"]["schema"]["properties"]["items"]["items"]
    assert shape["properties"] == {"title": {"enum": ["up"], "type": "string"}}


@pytest.mark.parametrize("header", [{"Retry-After": "0.4"}, {"retry-after-ms": "400"}])
def test_being_told_to_wait_pauses_every_caller_and_uses_no_retry(header):
    responses = {"0": iter([error(429, header)])}

    def script(text):
        return next(responses.get(text, iter(())), None) or completion({"word": text}, 0.1)

    with serving(script) as endpoint:
        replies = ask(endpoint, *"012345", chat_concurrency=2)
    assert [reply.content.word for reply in replies] == list("012345")
    told = endpoint.times[[r["messages"][1]["content"] for r in endpoint.requests].index("0")]
    assert sum(time < told + 0.4 for time in endpoint.times) < 5


@pytest.mark.parametrize(
    "limit", [{"chat_requests_per_minute": 600}, {"chat_tokens_per_minute": 600 * 2048}]
)
def test_a_limit_a_minute_spreads_the_requests(limit):
    with serving(echo) as endpoint:
        began = time.monotonic()
        ask(endpoint, *"abcd", **limit)
    assert all(at - began >= 0.1 * n for n, at in enumerate(sorted(endpoint.times)))


def test_callers_on_many_threads_share_one_bound_and_one_request_for_a_prompt(tmp_path):
    with serving(lambda text: completion({"word": text}, 0.05)) as endpoint:
        client = ChatClient(endpoint.settings(chat_concurrency=3), Cache(tmp_path / "cache.db"))
        with ThreadPoolExecutor(12) as callers:
            asked = [[Prompt("", "same"), Prompt("", str(n))] for n in range(12)]
            replies = list(callers.map(lambda prompts: client.ask(prompts, Echo), asked))
    assert [own.content.word for _, own in replies] == list(map(str, range(12)))
    assert (len(endpoint.requests), max(endpoint.at_once) <= 3) == (13, True)


def test_an_interrupted_run_keeps_every_reply_that_came(tmp_path):
    class Killed(Cache):
        def write(self, entries):
            super().write(entries)
            if len(endpoint.requests) == 3:
                raise KeyboardInterrupt

    with serving(echo) as endpoint:
        with pytest.raises(KeyboardInterrupt):
            ask(endpoint, *"abc", cache=Killed(tmp_path / "cache.db"), chat_concurrency=1)
        ask(endpoint, *"abcde", cache=Cache(tmp_path / "cache.db"))
    assert sorted(request["messages"][1]["content"] for request in endpoint.requests) == [*"abcde"]


def test_no_prompt_is_sent_twice_even_after_a_rejected_reply(tmp_path):
    cache, texts = Cache(tmp_path / "cache.db"), ("good", "bad", "long")
    replies = {"bad": completion("?"), "long": completion("{", ending="length")}

    def sent(**settings):
        endpoint.requests.clear()
        ask(endpoint, *texts, cache=cache, **settings)
        assert len({str(request) for request in endpoint.requests}) == len(endpoint.requests)
        return sorted(request["messages"][-1]["content"] for request in endpoint.requests)

    with serving(lambda text: replies.get(text) or echo(text)) as endpoint:
        assert sent(chat_retries=1) == ["bad", "bad", "good", "long"]
        assert sent(chat_retries=1) == []
        assert sent(chat_retries=2, chat_reply_tokens=4096) == ["bad", "long"]
        assert sent(chat_model="another") == ["bad", "good", "long"]


def test_neither_a_redirect_nor_a_proxy_carries_text_elsewhere(monkeypatch):
    with serving(echo) as elsewhere:
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, elsewhere.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        redirect = Response("", 307, {"Location": f"{elsewhere.url}/chat/completions"})
        with serving(lambda _: redirect) as endpoint:
            (result,) = ask(endpoint, "a")
    assert "status 307" in result.cause
    assert elsewhere.requests == []


def test_only_the_configured_key_is_sent(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-service")
    with serving(echo) as endpoint:
        ask(endpoint, "a")
        ask(endpoint, "a", chat_api_key="ours")
    assert endpoint.keys == ["Bearer none", "Bearer ours"]


def test_a_note_cannot_fill_a_slot_or_reach_the_instructions():
    (prompt,) = PromptFile("rules $note", ("read $note",)).fill(note="costs $5 or $note")
    assert prompt == Prompt("rules $note", "read costs $5 or $note")
