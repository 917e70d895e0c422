import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from stageguard_ros.training.distillation import distill as distillation
from stageguard_ros.training.distillation.rationales import read_rationales
from stageguard_ros.vlm import batch_requests
from support import sliding
from support.endpoint import Endpoint, case_of, right_answer

COUNT = 14
MODEL = "big-vlm-2026-01-01"
EXPORT = ("--teacher-model", "big-vlm", "--export-requests", "requests.jsonl")
AT_REST = {"evidence": "The arm is at rest."}


@pytest.fixture
def distill(cli, tmp_path):
    sliding.write(tmp_path)
    return lambda *more: cli("distill", *sliding.FILES, "--episodes", 1, "--out", "out", *more)


@pytest.fixture
def requests(distill):
    assert distill(*EXPORT).status == 0
    return exported()


def exported(name="requests.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def output(request, answer=(), finish_reason="stop", model=MODEL, **message):
    message = {"content": json.dumps(right_answer(request["body"]) | dict(answer))} | message
    body = {"model": model, "choices": [{"message": message, "finish_reason": finish_reason}]}
    response = {"status_code": 200, "body": body}
    return {"custom_id": request["custom_id"], "response": response, "error": None}


def replies(rows, name="replies.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "--import-replies", name


def kept():
    return read_rationales(Path("out"))


def test_an_export_holds_what_an_endpoint_is_sent_less_what_reasoning_models_refuse(
    distill, requests
):
    assert not Path("out/explanations.jsonl").exists()
    with closing(Endpoint()) as server:
        distill("--teacher", server.url)
    for request, sent in zip(requests, server.requests, strict=True):
        del sent["temperature"]
        sent["max_completion_tokens"] = sent.pop("max_tokens")
        assert request["body"] == sent
        assert (request["method"], request["url"]) == ("POST", "/v1/chat/completions")
    assert len({each["custom_id"] for each in requests if len(each["custom_id"]) <= 64}) == COUNT


def test_extra_fields_are_exported_and_their_replies_kept_apart(distill, requests):
    extras = "--extra-body", '{"max_tokens": 99, "response_format": null, "kwargs": {"a": false}}'
    distill(*replies(map(output, requests)), *EXPORT)
    distill(*EXPORT, *extras)
    body = {"model": "big-vlm", "max_tokens": 99, "kwargs": {"a": False}}
    assert [each["body"] for each in exported()] == [
        body | {"messages": each["body"]["messages"]} for each in requests
    ]
    flags = replies(output(each, {"evidence": "Quick."}) for each in exported())
    assert "with its --extra-body" in distill(*flags).err
    distill(*extras, *flags)
    assert [each.answer.evidence for each in kept()] == ["Quick."] * COUNT


def test_a_prompt_that_a_filter_rejects_is_not_exported_for_ever(distill, requests):
    response = {"status_code": 400, "body": {"error": {"code": "content_filter"}}}
    rows = [output(each) | {"response": response} for each in requests]
    result = distill(*replies(rows), *EXPORT, "--tries", 1)
    assert (f"{COUNT} dropped: Withheld by a content" in result.out, exported()) == (True, [])


def test_replies_become_model_labelled_explanations_by_the_model_that_replied(distill, requests):
    assert distill(*replies(map(output, requests))).status == 0
    assert [(each.teacher, each.source) for each in kept()] == [(MODEL, "model-labelled")] * COUNT
    assert "No question is left" in distill(*EXPORT).out
    assert (exported(), len(kept())) == ([], COUNT)


def test_shuffled_repeated_and_resaved_files_give_what_a_clean_one_does(distill, requests):
    rows = [output(each, {"evidence": f"Frame {n}."}) for n, each in enumerate(requests)]
    distill(*replies(rows))
    clean = kept()
    shutil.rmtree("out")
    text = "\r\n\r\n".join(map(json.dumps, rows[:4:-1])).replace(": 200,", ': "200",')
    Path("windows.jsonl").write_bytes(text.encode("utf-8-sig"))
    Path("errors.jsonl").touch()
    result = distill(*replies(rows[:7] * 2), "windows.jsonl", "errors.jsonl")
    assert (f"Imported {COUNT} replies" in result.out, kept()) == (True, clean)


def test_the_next_export_holds_only_the_unanswered_and_the_turned_down(distill, requests):
    rows = [*map(output, requests[2:]), output(requests[1], AT_REST)]
    assert "Still to ask: 2 requests, 1 with an objection" in distill(*replies(rows)).out
    distill(*EXPORT)
    unanswered, retry = exported()
    assert unanswered == requests[0]
    assert "contradict 'arm is at rest'" in retry["body"]["messages"][-1]["content"]
    result = distill(*replies(map(output, exported())), *EXPORT)
    assert f"Kept {COUNT} explanations from {MODEL}, 1 of them after an objection" in result.out


@pytest.mark.parametrize(
    "stubborn",
    [
        {"answer": AT_REST},
        {"content": None, "refusal": "I cannot help with that."},
        {"content": None, "finish_reason": "content_filter"},
    ],
    ids=["wrong", "refusal", "filtered"],
)
def test_a_question_is_dropped_after_its_tries(distill, requests, stubborn):
    rows = [output(requests[0], **stubborn), *map(output, requests[1:])]
    distill(*replies(rows), *EXPORT, "--tries", 2)
    (retry,) = exported()
    result = distill(*replies([output(retry, **stubborn)]), *EXPORT, "--tries", 2)
    assert ("and dropped 1." in result.out, exported()) == (True, [])


def test_a_later_round_that_is_imported_first_is_not_lost(distill, requests):
    first = replies([output(each, AT_REST) for each in requests], "first.jsonl")
    distill(*first, *EXPORT)
    shutil.rmtree("out")
    assert "earlier rounds too" in distill(*replies(map(output, exported()))).err
    assert (distill(*first).status, len(kept())) == (0, COUNT)


def test_of_two_replies_the_one_that_passes_counts_and_then_the_latest(distill, requests):
    distill(*replies([output(requests[0], {"evidence": "Early."}), output(requests[0], AT_REST)]))
    distill(*replies([output(requests[0], {"decision": "wait"})]))
    assert [each.answer.evidence for each in kept()] == ["Early."]
    distill(*replies([output(requests[0], {"evidence": "Late."}, model="larger")]))
    assert [(each.answer.evidence, each.teacher) for each in kept()] == [("Late.", "larger")]


def test_a_second_wrong_reply_does_not_orphan_the_answered_retry(distill, requests):
    distill(*replies([output(requests[0], AT_REST)]), *EXPORT)
    distill(*replies([output(exported()[0])]))
    assert "Kept 1 " in distill(*replies([output(requests[0], {"decision": "wait"})])).out


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ({"response": None, "error": {"code": "batch_expired", "message": "Late."}}, "Late."),
        ({"response": {"status_code": 400, "body": {"error": {"message": "No."}}}}, "said: No."),
        ({"response": {"status_code": 400, "body": None}, "error": "No URL."}, "said: No URL."),
        ({"error": {"error": {"message": "Too long.", "code": 400}}}, "said: Too long."),
        ({"response": {"status_code": 503}}, "status 503"),
        ({"finish_reason": "length"}, "larger --max-tokens"),
        ({"content": "<think>Hmm"}, "thinking down with --extra-body"),
        ({"finish_reason": "abort"}, "broken off by the server"),
        ({"content": ""}, "is empty"),
    ],
)
def test_a_failed_request_is_explained_and_costs_no_try(distill, requests, failure, message):
    is_error = failure.keys() & {"response", "error"}
    row = output(requests[0]) | failure if is_error else output(requests[0], **failure)
    result = distill(*replies([row, *map(output, requests[1:])]), *EXPORT, "--tries", 1)
    assert (message in result.out, exported()) == (True, requests[:1])
    assert "failed" not in distill(*replies([row, output(requests[0])])).out


def test_content_in_parts_is_read_without_the_thinking(distill, requests):
    text = json.dumps(right_answer(requests[0]["body"]))
    parts = [{"type": "text", "text": half} for half in (text[:20], text[20:])]
    row = output(requests[0], content=[{"type": "thinking", "thinking": "{hmm}"}, *parts])
    assert (distill(*replies([row])).status, len(kept())) == (0, 1)


def test_a_download_that_broke_off_gives_its_whole_lines(distill, requests):
    flags = replies(map(output, requests))
    Path(flags[1]).write_text(Path(flags[1]).read_text()[:-50])
    assert f"line {COUNT} of replies.jsonl is damaged" in distill(*flags).out
    assert len(kept()) == COUNT - 1


def test_replies_still_import_where_frames_decode_to_other_bytes(distill, requests, monkeypatch):
    monkeypatch.setattr(distillation, "_SHOT_SIDE", 16)
    distill(*EXPORT)
    assert exported() != requests
    distill(*replies(map(output, requests)), *EXPORT)
    assert (exported(), len(kept())) == ([], COUNT)


def test_the_ids_in_users_files_of_replies_never_change(requests):
    assert requests[0]["custom_id"] == "stageguard-bfc5a3e89c4891f33e06d82b20808eea"


def test_after_a_label_changes_only_its_questions_are_asked_again(distill, requests):
    Path("labels.csv").write_text(sliding.LABELS.replace("3.2", "2.7"))
    result = distill(*replies(map(output, requests)), *EXPORT)
    assert "5 more are to questions that are not asked now" in result.out
    assert [case_of(each["body"])["current_stage"] for each in exported()] == ["across"] * 4
    assert sum(each.stage == "halfway" for each in kept()) == 7


def test_attempts_that_share_a_moment_share_a_request(distill):
    rows = "1,halfway,0,0.5,failed\n1,halfway,0.5,1.3,done\n1,across,1.3,3.2,done\n"
    Path("labels.csv").write_text("episode,stage,start,end,outcome\n" + rows)
    distill(*EXPORT)
    distill(*replies(map(output, exported())))
    assert len({each["custom_id"] for each in exported()}) == len(exported()) < len(kept())


def test_replies_for_other_data_change_neither_explanations_nor_requests(distill, requests):
    distill()
    before = kept()
    foreign = output(requests[0]) | {"custom_id": "../request-1"}
    result = distill(*replies([*map(output, requests), foreign]), *EXPORT, "--episodes", 0)
    assert (result.status, "none of the 15 replies" in result.err) == (2, True)
    assert (kept(), exported(), Path("out/request-1.json").exists()) == (before, requests, False)


def test_an_endpoint_and_a_batch_take_over_from_each_other(distill):
    with closing(Endpoint()) as server:
        server.behave = lambda body: right_answer(body) if len(server.requests) <= 5 else 500
        distill("--teacher", server.url, "--retries", 0)
        distill(*EXPORT)
        assert len(exported()) == COUNT - 5
        distill(*replies(output(each, model="big-vlm") for each in exported()[:4]))
        assert len(kept()) == 9
        server.behave, server.requests = right_answer, []
        distill("--teacher", server.url)
        assert (len(server.requests), len(kept())) == (COUNT - 9, COUNT)


@pytest.mark.parametrize("limit", ["MAX_REQUESTS", "MAX_BYTES"])
def test_a_long_export_is_split_and_a_shorter_one_leaves_no_stale_part(
    distill, requests, monkeypatch, limit
):
    size = Path("requests.jsonl").stat().st_size
    monkeypatch.setattr(batch_requests, limit, 5 if limit == "MAX_REQUESTS" else size * 0.4)
    names = ["requests.jsonl", "requests.part2.jsonl", "requests.part3.jsonl"]
    assert ", ".join(names) in distill(*EXPORT).out
    assert [exported(name) for name in names] == [requests[:5], requests[5:10], requests[10:]]
    distill(*replies(map(output, requests[2:])), *EXPORT)
    assert [path.name for path in Path().glob("*requests*")] == names[:1]


def test_slips_on_the_command_line_are_explained_and_overwrite_nothing(distill, requests):
    assert "holds requests, not replies" in distill("--import-replies", "requests.jsonl").err
    assert "is not a batch's output" in distill("--import-replies", "labels.csv").err
    assert "check the path" in distill("--import-replies", "missing.jsonl").err
    assert "give --teacher-model" in distill(*EXPORT[2:]).err
    assert "place of --teacher" in distill(*EXPORT, "--teacher", "local").err
    flags = replies(output(each, model=None) for each in requests)
    assert "name it with --teacher-model" in distill(*flags).err
    assert "export to another name" in distill(*EXPORT[:3], flags[1]).err
    assert f"Kept {COUNT} explanations from big-vlm," in distill(*flags, *EXPORT[:2]).out
