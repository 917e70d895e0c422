"""The client against the answers that OpenAI, Azure, Gemini, vLLM and their like are known for."""

import time
from contextlib import closing
from email.utils import formatdate

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.vlm import endpoint
from stageguard_ros.vlm.completions import WITHHELD, CutReplyError
from stageguard_ros.vlm.settings import EndpointSettings
from support.endpoint import Endpoint, completion, failure

SCHEMA = {"type": "json_schema"}
FINE = completion("Fine.")
NOW_S = 1_800_000_000


@pytest.fixture(scope="module")
def shared_server():
    with closing(Endpoint()) as server:
        yield server


@pytest.fixture
def server(shared_server):
    shared_server.behave, shared_server.requests = lambda _: FINE, []
    return shared_server


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", lambda seconds: seconds and waits.append(seconds))
    return waits


def asker(server, **settings):
    client = endpoint.Endpoint(server.url, "m", "--model", EndpointSettings(**settings))
    return lambda: client.complete([{"role": "user", "content": "Well?"}], SCHEMA)


def in_turn(*outcomes):
    left = iter(outcomes)
    return lambda _: next(left, FINE)


def fields_of(body):
    return {name: body[name] for name in body.keys() - {"model", "messages"}}


def limits(server):
    return [body["max_tokens"] for body in server.requests]


def google(*details, message="You exceeded your current quota."):
    return 429, [{"error": {"code": 429, "message": message, "details": details}}], {}


def retry_info(delay):
    return {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}


def quota(name):
    return {"violations": [{"quotaId": f"GenerateRequests{name}PerProjectPerModel-FreeTier"}]}


def test_a_reasoning_model_is_sent_what_it_takes_and_keeps_its_schema(server):
    def behave(body):
        if "max_tokens" in body:
            return failure(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        return failure(400, "'temperature' does not support 0.") if "temperature" in body else FINE

    server.behave, ask = behave, asker(server)
    assert (ask(), ask(), len(server.requests)) == ("Fine.", "Fine.", 4)
    taken = {"max_completion_tokens": 2048, "response_format": SCHEMA}
    assert fields_of(server.requests[-1]) == taken


def test_a_server_that_knows_only_max_tokens_gets_its_limit_at_once(server):
    asker(server, max_tokens=99)()
    (body,) = server.requests
    assert fields_of(body) == {"max_tokens": 99, "temperature": 0, "response_format": SCHEMA}


def test_a_limit_that_is_too_large_is_not_sent_under_a_name_that_may_be_ignored(server):
    server.behave = lambda body: failure(400, "max_tokens is too large: 9000.")
    with pytest.raises(StageGuardError, match=r"too large: 9000.*lower --max-tokens"):
        asker(server, max_tokens=9000)()
    assert set(limits(server)) == {9000}


def test_extra_fields_are_added_replace_ours_and_are_removed_by_a_null(server):
    extras = '{"max_completion_tokens": 50, "temperature": null, "kwargs": {"think": false}}'
    asker(server, extra_body=extras)()
    sent = {"max_completion_tokens": 50, "kwargs": {"think": False}, "response_format": SCHEMA}
    assert fields_of(server.requests[0]) == sent


def test_a_field_that_the_user_chose_is_never_dropped(server):
    server.behave = lambda body: failure(400, "No temperature.") if "temperature" in body else FINE
    with pytest.raises(StageGuardError, match=r"No temperature.*check --extra-body"):
        asker(server, extra_body='{"temperature": 0.6}')()


@pytest.mark.parametrize("text", ["{effort: low}", "[]", "3", '{"a": NaN}', '{"stream": true}'])
def test_bad_extra_fields_are_refused(text):
    with pytest.raises(StageGuardError, match="--extra-body"):
        EndpointSettings(extra_body=text)


@pytest.mark.parametrize(
    ("outcome", "text"),
    [
        (completion("Yes.", reasoning_content="No?"), "Yes."),
        (completion("<think>No?</think>Yes."), "Yes."),
        (completion("No?</think>Yes."), "Yes."),
        (completion("<thought>No?</thought>Yes."), "Yes."),
        (completion([{"type": "thinking"}, {"type": "text", "text": "Yes."}]), "Yes."),
        (completion(None, reasoning_content="No?"), ""),
        (completion(None, refusal="Sorry."), "Refused: Sorry."),
        (completion("Half of", "content_filter"), WITHHELD),
        ((200, {"choices": [{"finish_reason": "content_filter: OTHER"}]}, {}), WITHHELD),
        (failure(400, "The prompt was filtered.", code="content_filter"), WITHHELD),
    ],
)
def test_a_reply_is_what_the_model_said_after_thinking(server, outcome, text):
    server.behave = lambda _: outcome
    assert (asker(server)(), len(server.requests)) == (text, 1)


@pytest.mark.parametrize(
    "cut",
    [
        completion(
            "The", "length", {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 2057}
        ),
        completion("The", "length", {"completion_tokens_details": {"reasoning_tokens": 2048}}),
        completion("The", "length", reasoning_content="Hmm"),
        completion(None, "length"),
        completion("<think>Hmm", "stop"),
        failure(400, "Could not finish, because max_tokens or model output limit was reached."),
    ],
)
def test_the_default_limit_grows_to_fit_thinking_and_stays_there(server, cut):
    server.behave = lambda body: cut if body["max_tokens"] < 5000 else FINE
    ask = asker(server)
    assert (ask(), ask(), limits(server)) == ("Fine.", "Fine.", [2048, 8192, 8192])


@pytest.mark.parametrize(
    ("content", "settings", "asked"),
    [
        ("<think>Hmm", {}, [2048, 8192, 32768]),
        ("<think>Hmm", {"max_tokens": 500}, [500]),
        ("and on and on", {}, [2048]),
    ],
    ids=["endless thinking", "a chosen limit", "rambling"],
)
def test_a_reply_that_stays_cut_is_an_error_with_the_fix(server, content, settings, asked):
    server.behave = lambda _: completion(content, "length")
    with pytest.raises(CutReplyError, match="larger --max-tokens"):
        asker(server, **settings)()
    assert limits(server) == asked


def test_the_limit_grows_no_further_than_the_server_allows(server):
    cut, too_many = completion("", "length"), failure(400, "'max_tokens' is too large.")
    server.behave = lambda body: too_many if body["max_tokens"] > 9000 else cut
    with pytest.raises(CutReplyError, match="--extra-body"):
        asker(server)()
    assert limits(server) == [2048, 8192, 32768, 8192]


@pytest.mark.parametrize(
    ("outcome", "wait_s"),
    [
        (failure(429, "Slow.", {"Retry-After": "300"}), 300),
        (failure(429, "Slow.", {"Retry-After": formatdate(NOW_S + 90, usegmt=True)}), 90),
        (failure(429, "Slow.", {"Retry-After": "2", "retry-after-ms": "1500"}), 1.5),
        (failure(429, "Slow.", {"Retry-After": "soon"}), 5),
        (google(quota("PerMinute"), retry_info("37s")), 37),
        ((429, google(retry_info("2.5s"))[1][0], {}), 2.5),
        (google(retry_info("37s"), message="Please retry in 37.8s."), 37.8),
        (google(retry_info("0s")), 1),
        (failure(429, "Please try again in 1.2s. Visit our site."), 1.2),
        (failure(429, "Please try again in 820ms."), 0.82),
        (failure(429, "Limit on requests per day. Please try again in 7m12.5s."), 432.5),
        (failure(429, "Please retry after 20 seconds."), 20),
        (failure(200, "Try again in 2 minutes.", code=429), 120),
        (failure(503, "Loading.", {"Retry-After": "9"}), 9),
        (failure(500, "Oops."), 0.5),
    ],
)
def test_the_delay_that_a_server_names_is_waited_out(
    server, waits, caplog, monkeypatch, outcome, wait_s
):
    monkeypatch.setattr(time, "time", lambda: NOW_S)
    server.behave = in_turn(outcome)
    assert (asker(server)(), waits) == ("Fine.", [pytest.approx(wait_s)])
    assert f"Waiting {wait_s:g} s" in caplog.text


def test_a_rate_limit_that_names_no_delay_gets_more_than_a_minute(server, waits):
    server.behave = lambda _: google()
    with pytest.raises(StageGuardError, match=r"lower --requests-per-minute.*are kept"):
        asker(server)()
    assert waits == [5, 10, 20, 40]


def test_a_key_that_others_share_is_waited_for_many_times_but_not_for_ever(server, waits):
    server.behave = lambda _: failure(429, "Try again in 2s.")
    with pytest.raises(StageGuardError, match="answered 429"):
        asker(server)()
    assert waits == [2] * 20


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (failure(429, "Check your plan.", code="insufficient_quota"), "quota is used up.*are kept"),
        (google(quota("PerDay"), retry_info("12s")), "quota is used up"),
        (failure(402, "Insufficient balance."), "quota is used up"),
        (failure(429, "Please retry after 86400 seconds."), "wait of 24.0 hours.*are kept"),
        (failure(429, "Slow.", {"Retry-After": "7200"}), "wait of 2.0 hours"),
        (failure(429, "Request too large on tokens per min."), "lower --max-tokens"),
    ],
)
def test_a_limit_that_no_wait_would_lift_stops_at_once(server, waits, outcome, message):
    server.behave = lambda _: outcome
    with pytest.raises(StageGuardError, match=message):
        asker(server)()
    assert (waits, len(server.requests)) == ([], 1)
