import json
from contextlib import closing

import numpy as np
import pytest

from stageguard_ros.qa.balancing import Candidate, pose, usable_answers
from stageguard_ros.qa.families import FAMILIES
from stageguard_ros.qa.records import parse_answer, read_records
from stageguard_ros.qa.rules import Case
from support import sliding
from support.endpoint import Endpoint, completion


@pytest.fixture
def ask(cli, tmp_path):
    sliding.write(tmp_path)
    cli("qa", "build", *sliding.FILES, "--out", "qa.jsonl")
    return lambda *options: cli("qa", "eval", "qa.jsonl", *options)


def says(text):
    return lambda _: json.dumps({"choices": [{"message": {"content": text}}]}).encode()


@pytest.mark.parametrize(
    ("reply", "letter"),
    [("<ANSWER>A</ANSWER> no, <ANSWER> C </ANSWER>", "C"), ("B", ""), ("<ANSWER>AB</ANSWER>", "")],
)
def test_only_the_last_answer_tag_counts(reply, letter):
    assert parse_answer(reply) == letter


def test_an_instruction_that_mostly_fails_does_not_give_the_outcome_away():
    counts = {("hard", "it fails"): 30, ("hard", "it succeeds"): 6, ("easy", "it succeeds"): 40}
    candidates = [
        Candidate(0, "train", Case([0], a, about))
        for (about, a), n in counts.items()
        for _ in range(n)
    ]
    posed = list(
        pose(FAMILIES["T7"], candidates, usable_answers(candidates), 99, np.random.default_rng(0))
    )
    seen = [(p.candidate.case.about, p.candidate.case.answer, p.choices[0]) for p in posed]
    assert [seen.count(each) for each in set(seen)] == [3, 3, 3, 3]


def test_an_endpoint_is_asked_once_and_marked_by_family(ask, tmp_path):
    with closing(Endpoint()) as server:
        server.behave = says("It looks like <ANSWER>F</ANSWER>")
        marks = ask("--endpoint", server.url, "--json", "--out", "replies.jsonl").json
        count = len(server.requests)
        assert "| T9 | 0.0% |" in ask("--endpoint", server.url).out
        assert len(server.requests) == count
    asked = [r for r in read_records(tmp_path / "qa.jsonl") if r.split == "test"]
    assert marks["invalid"] == sum(len(r.choices) < 6 for r in asked)
    assert marks["micro"] == sum(r.answer == "F" for r in asked) / len(asked)
    assert marks["families"]["T9"]["random"] == 0.5
    assert all(each["text_only"] <= each["majority"] for each in marks["families"].values())
    assert server.requests[-1]["messages"][0]["content"][-1]["text"].endswith("<ANSWER>X</ANSWER>.")
    assert len((tmp_path / "replies.jsonl").read_text().splitlines()) == len(asked)


def test_a_cut_answer_is_not_marked_or_kept_and_extra_fields_ask_anew(ask):
    with closing(Endpoint()) as server:
        options = "--endpoint", server.url, "--per-family", 1, "--json"
        server.behave = lambda _: completion("<ANSWER>A</ANSWER>, or", "length")
        assert "the first 5 replies were cut short" in ask(*options[:2]).err
        result = ask(*options)
        assert (result.json["cut_short"], result.json["invalid"]) == (3, 3)
        assert "larger --max-tokens" in result.err
        server.behave, server.requests = says("<ANSWER>A</ANSWER>"), []
        assert ask(*options).json["invalid"] == 0
        for _ in range(2):
            ask(*options, "--extra-body", '{"reasoning_effort": "low"}')
        assert [body.get("reasoning_effort") for body in server.requests] == [None] * 3 + [
            "low"
        ] * 3
    assert "is for --endpoint" in ask("--extra-body", '{"seed": 1}').err


def test_a_local_vlm_keeps_to_the_protocol(ask, bundle):
    marks = ask(
        "--vlm", bundle.manifest.base_model, "--vlm-side", 64, "--per-family", 1, "--json"
    ).json
    assert marks["invalid"] == 0
    assert [each["count"] for each in marks["families"].values()] == [1, 1, 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("", "", "the student needs the camera front"),
        ('"version": 1', '"version": 2', "upgrade StageGuard"),
        ("qa_frames/", "../", "outside the folder"),
        ("qa_frames/", "gone/", "keep the folder of frames"),
        ('"test"', '"train"', "no test questions"),
    ],
    ids=range(5),
)
def test_bad_questions_are_explained(ask, tmp_path, old, new, message):
    (tmp_path / "qa.jsonl").write_text((tmp_path / "qa.jsonl").read_text().replace(old, new))
    result = ask()
    assert result.status == 2
    assert message in result.err
