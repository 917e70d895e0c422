import json
import shutil
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from stageguard_ros.qa import runner
from stageguard_ros.qa.records import read_records
from stageguard_ros.qa.whole_replies import ask_for_whole_replies
from stageguard_ros.training.distillation.cut_replies import looks_cut
from stageguard_ros.training.distillation.rationales import read_rationales
from support import example, sliding
from support.endpoint import Endpoint, case_of, completion, right_answer

RELEASED = example.ROOT / "test" / "released"
CUT_BY_RELEASE = Path(__file__).with_name("cut_by_release")


@pytest.fixture
def server():
    with closing(Endpoint()) as server:
        yield server


@pytest.fixture
def distill(cli, server, tmp_path):
    shutil.copytree(
        RELEASED, tmp_path, dirs_exist_ok=True, ignore=lambda *_: {"bundle_v1", "bundle_v2"}
    )
    command = "distill", *sliding.FILES, "--episodes", 1, "--teacher", server.url
    return lambda out, *more: cli(*command, "--out", out, *more)


def cut_though_it_would_pass(body):
    return completion(json.dumps(right_answer(body)), "length")


def test_a_cut_reply_is_neither_used_nor_kept_and_a_rerun_asks_only_for_it(distill, server):
    def behave(body):
        is_cut = case_of(body)["current_stage"] == "across" and body["max_tokens"] < 200
        return (cut_though_it_would_pass if is_cut else right_answer)(body)

    server.behave = behave
    result = distill("out", "--max-tokens", 100)
    assert "7 left for a rerun: cut short at the token limit; give a larger --max" in result.out
    assert (len(read_rationales(Path("out"))), len([*Path("out/replies").iterdir()])) == (7, 7)
    assert "Kept 14 " in distill("out", "--max-tokens", 200).out
    assert len(server.requests) == 14 + 7


def test_a_run_whose_first_replies_are_all_cut_stops_paying(distill, server):
    server.behave = cut_though_it_would_pass
    result = distill("out")
    assert (result.status, "9 not asked" in result.out, len(server.requests)) == (1, True, 5)
    assert [*Path("out").iterdir()] == []


def test_of_the_releases_replies_only_the_cut_that_led_nowhere_are_asked_again(distill, server):
    shutil.copytree(CUT_BY_RELEASE / "replies", "distilled/replies", dirs_exist_ok=True)
    result = distill("distilled", "--tries", 2)
    assert "Kept 13 explanations from big-vlm, 1 of them after an objection" in result.out
    assert {each.answer.evidence for each in read_rationales(Path("distilled"))} == {
        "The block is in view."
    }
    assert [len(body["messages"]) for body in server.requests] == [1, 1]
    assert (distill("distilled", "--tries", 2).out, len(server.requests)) == (result.out, 2)


def test_a_whole_reply_that_only_looks_cut_is_not_paid_for_twice(distill, server):
    server.behave = lambda _: completion("no idea")
    assert distill("out", "--tries", 1).out == distill("out", "--tries", 1).out
    assert len(server.requests) == 14


@pytest.mark.parametrize(("ending", "is_cut"), [("and the", True), ("and it is full.", False)])
def test_a_sentence_that_the_releases_local_teacher_cut_is_noticed(ending, is_cut):
    evidence = f"In the last frame,{' the arm is over the pot,' * 6} {ending}"
    assert looks_cut(json.dumps({"evidence": evidence})) is is_cut


def test_of_the_releases_answers_to_questions_only_the_cut_are_asked_again(tmp_path):
    shutil.copytree(CUT_BY_RELEASE / "qa_replies", tmp_path, dirs_exist_ok=True)
    records = runner.sample(
        [r for r in read_records(RELEASED / "qa.jsonl") if r.split == "test"], 1
    )
    name, left = "http://127.0.0.1:35971/v1 big-vlm 2048", ["Anew.", "Anew."]
    respondent = SimpleNamespace(reply=lambda _: left.pop())
    for _ in range(2):
        replies, _ = ask_for_whole_replies(respondent, name, records, RELEASED, tmp_path)
        assert replies == ["<ANSWER>B</ANSWER>", "Anew.", "Anew."]
