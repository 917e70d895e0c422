import base64
import io
import itertools
import time

import numpy as np
import pytest
from PIL import Image

from stageguard_ros.training.distillation.rationales import read_rationales
from support import datasets, sliding
from support.endpoint import Endpoint, case_of, completion, failure, right_answer

KEY = "sk-not-a-real-key"
COUNT = 14


@pytest.fixture
def distill(cli, tmp_path):
    sliding.write(tmp_path)
    return lambda *more: cli(
        "-v", "distill", *sliding.FILES, "--episodes", 1, "--out", "out", *more
    )


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("STAGEGUARD_TEACHER_KEY", KEY)
    server = Endpoint()
    yield server
    server.close()


def test_the_builtin_teacher_needs_nothing_and_is_recorded_as_a_rule(distill, tmp_path):
    assert distill().status == 0
    rationales = read_rationales(tmp_path / "out")
    assert {(each.teacher, each.source) for each in rationales} == {("builtin", "rule-derived")}
    assert (len(rationales), rationales[0].answer.evidence) == (COUNT, "The arm is moving.")


def test_an_endpoint_sees_the_frames_around_each_decision(distill, server, tmp_path):
    assert distill("--teacher", server.url).status == 0
    rationales = read_rationales(tmp_path / "out")
    assert {(each.teacher, each.source) for each in rationales} == {("big-vlm", "model-labelled")}
    urls = [p["image_url"]["url"] for p in server.requests[-1]["messages"][0]["content"][1::2]]
    images = [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]
    shown = [datasets.read_numbers(np.asarray(image)) for image in images]
    assert (rationales[-1].time_s, shown) == (4.2, [(1, 27), (1, 42)])
    assert server.keys == {f"Bearer {KEY}"}


def test_it_asks_again_with_the_objection_and_drops_what_still_disagrees(distill, server, tmp_path):
    def behave(body):
        stubborn = case_of(body)["current_stage"] == "across"
        wrong = stubborn or len(body["messages"]) == 1
        return right_answer(body) | ({"evidence": "The arm is at rest."} if wrong else {})

    server.behave = behave
    result = distill("--teacher", server.url)
    assert (
        "Kept 7 explanations from big-vlm, 7 of them after an objection, and dropped 7"
        in result.out
    )
    assert {rationale.stage for rationale in read_rationales(tmp_path / "out")} == {"halfway"}
    assert "contradict 'arm is at rest'" in server.requests[1]["messages"][-1]["content"]
    assert len(server.requests) == 7 * 2 + 7 * 3


def test_a_server_that_refuses_a_schema_is_asked_without_one(distill, server):
    server.behave = lambda body: 422 if "response_format" in body else right_answer(body)
    assert f"Kept {COUNT} " in distill("--teacher", server.url).out
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["next_stage"]["enum"] == ["halfway", "across", "none"]
    assert len(server.requests) == COUNT + 1


def test_a_teacher_that_is_never_right_writes_nothing(distill, server, tmp_path):
    server.behave = lambda _: {}
    assert distill("--teacher", server.url, "--tries", 1).status == 1
    assert not (tmp_path / "out" / "explanations.jsonl").exists()


def test_a_broken_off_run_resumes_and_asks_nothing_twice(distill, server):
    server.behave = lambda body: right_answer(body) if len(server.requests) <= 5 else 500
    assert distill("--teacher", server.url, "--retries", 0).status == 2
    server.behave, server.requests = right_answer, []
    assert f"Kept {COUNT} " in distill("--teacher", server.url).out
    assert distill("--teacher", server.url).status == 0
    assert len(server.requests) == COUNT - 5
    assert distill("--teacher", server.url, "--teacher-model", "other").status == 0
    assert len(server.requests) == 2 * COUNT - 5


def test_ctrl_c_ends_the_wait_for_a_rate_limit_and_loses_no_reply(distill, server, monkeypatch):
    def sleep(seconds):
        if seconds:
            raise KeyboardInterrupt

    monkeypatch.setattr(time, "sleep", sleep)
    limited = failure(429, "Try again in 50s.")
    server.behave = lambda body: limited if len(server.requests) == 6 else right_answer(body)
    result = distill("--teacher", server.url)
    assert (result.status, "rate limit. Waiting 50 s" in result.err) == (130, True)
    assert f"Kept {COUNT} " in distill("--teacher", server.url).out
    assert len(server.requests) == COUNT + 1


def test_replies_are_kept_apart_by_their_extra_fields_in_whatever_order(distill, server):
    for extras in (
        "{}",
        '{"reasoning_effort": "low", "seed": 1}',
        '{"seed":1,"reasoning_effort":"low"}',
    ):
        assert distill("--teacher", server.url, "--extra-body", extras).status == 0
    efforts = [body.get("reasoning_effort") for body in server.requests]
    assert efforts == [None] * COUNT + ["low"] * COUNT


def test_refusals_and_empty_replies_are_named_as_the_cause(distill, server):
    outcomes = itertools.cycle([completion(None, refusal="Sorry."), completion(None)])
    server.behave = lambda _: next(outcomes)
    said = distill("--teacher", server.url, "--tries", 1).out
    assert "7 dropped: Refused: Sorry\n  7 dropped: The reply is empty" in said


def test_rate_limits_and_server_errors_are_retried_at_the_chosen_pace(distill, server, monkeypatch):
    waits, troubles = [], itertools.chain([429, 503], itertools.repeat(0))
    monkeypatch.setattr(time, "sleep", waits.append)
    server.behave = lambda body: next(troubles) or right_answer(body)
    assert f"Kept {COUNT} " in distill("--teacher", server.url, "--requests-per-minute", 0.01).out
    assert sum(wait > 5000 for wait in waits) == len(server.requests) == COUNT + 2


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (401, "set the key in $STAGEGUARD_TEACHER_KEY"),
        (404, "usually ends in /v1"),
        (429, "lower --requests-per-minute"),
        (400, "takes images"),
        (b"<html>", "does not answer as the OpenAI API does"),
        (None, "raise --timeout-s"),
    ],
)
def test_a_failing_endpoint_is_explained_without_the_key(distill, server, outcome, message):
    server.behave = lambda _: outcome
    limits = ("--retries", 0, "--timeout-s", 60 if outcome else 0.2, "--teacher-model", "m")
    result = distill("--teacher", server.url, *limits)
    assert (result.status, message in result.err) == (2, True)
    assert KEY not in result.err + result.out


def test_no_key_is_stored_and_no_other_key_is_sent(distill, server, tmp_path, monkeypatch):
    server.behave = lambda body: right_answer(body) | {"evidence": f"I saw {KEY}."}
    assert distill("--teacher", server.url).status == 0
    assert not any(KEY in file.read_text() for file in tmp_path.glob("out/**/*.json*"))
    monkeypatch.delenv("STAGEGUARD_TEACHER_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-service")
    assert distill("--teacher", server.url, "--teacher-model", "m").status == 0
    assert server.keys == {f"Bearer {KEY}", "Bearer none"}


def test_bad_choices_of_teacher_are_explained(distill, server):
    server.models = ["a", "b"]
    assert "serves a, b; choose with --teacher-model" in distill("--teacher", server.url).err
    refusal = distill("--teacher", server.url.replace("//", "//me:secret@")).err
    assert ("must hold no key" in refusal, "secret" in refusal) == (True, False)
    assert "builtin, local, or a URL" in distill("--teacher", "gpt").err
    assert "is for an endpoint" in distill("--extra-body", '{"seed": 1}').err
    assert "has no model" in distill("--teacher-model", "a").err
    server.close()
    assert "cannot be reached" in distill("--teacher", server.url, "--retries", 0).err
