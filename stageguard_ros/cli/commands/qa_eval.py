"""Score the student, a local VLM or an endpoint on questions, by family."""

from __future__ import annotations

import json
import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from stageguard_ros.cli import options
from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.json_lines import write_lines
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.student import BundleStudent
from stageguard_ros.vlm.completions import without_thinking
from stageguard_ros.vlm.settings import EndpointSettings

if TYPE_CHECKING:
    from stageguard_ros.qa.runner import Respondent


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("questions", type=Path, help="A file written by `qa build`.")
    who = parser.add_mutually_exclusive_group().add_argument
    who("--model", default="", help="A bundle. Default: the shipped student")
    who("--vlm", help="Or a model for transformers: a hub name or a folder.")
    who("--endpoint", metavar="URL", help="Or an OpenAI-compatible endpoint.")
    add("--endpoint-model", default="", help="Default: the only one that it serves")
    sides, what = range(64, 513, 64), "What SmolVLM sees. Default: 512"
    add("--vlm-side", type=int, choices=sides, default=512, metavar="PIXELS", help=what)
    add("--split", choices=("test", "train"), default="test", help="Default: test")
    add("--per-family", type=int, default=0, help="Ask at most this many. Default: all")
    add("--out", type=Path, help="A JSONL file for each question's reply.")
    options.add_json(parser)
    options.add_settings(parser, EndpointSettings, "endpoint")
    options.add_settings(parser, BackendSettings, "back end")


def run(args: Namespace) -> int:
    from stageguard_ros.qa import runner, scoring
    from stageguard_ros.qa.records import TRAIN, parse_answer, read_records
    from stageguard_ros.qa.whole_replies import ask_for_whole_replies

    if args.per_family < 0:
        raise StageGuardError("--per-family must be 0 or more")
    if args.out and args.out.resolve() == args.questions.resolve():
        raise StageGuardError("--out would overwrite the questions; choose another file")
    everything = read_records(args.questions)
    asked = runner.sample([r for r in everything if r.split == args.split], args.per_family)
    if not asked:
        raise StageGuardError(
            f"{args.questions} has no {args.split} questions; try another --split"
        )
    respondent, name = _respondent(args)
    cache = args.questions.with_name(f"{args.questions.stem}_replies") if name else None
    replies, cuts = ask_for_whole_replies(respondent, name, asked, args.questions.parent, cache)
    for cause, count in cuts.items():
        logging.getLogger(__name__).warning("%d replies count as wrong, being %s", count, cause)
    answers = [parse_answer(without_thinking(reply)) for reply in replies]
    scores = scoring.score(asked, answers, [r for r in everything if r.split == TRAIN])
    scores["cut_short"] = cuts.total()
    if args.out:
        rows = zip(asked, replies, answers, strict=True)
        write_lines(
            args.out, (r.to_dict() | {"reply": text, "prediction": a} for r, text, a in rows)
        )
    print(json.dumps(scores) if args.json else scoring.describe(scores))
    return 0


def _respondent(args: Namespace) -> tuple[Respondent, str]:
    """With the name under which its replies are kept. A student is too quick to need that."""
    from stageguard_ros.qa.respondents import EndpointRespondent, LocalRespondent, StudentRespondent

    folder, settings = args.questions.parent, options.settings_from(args, EndpointSettings)
    if args.endpoint:
        from stageguard_ros.vlm.endpoint import Endpoint

        endpoint = Endpoint(args.endpoint, args.endpoint_model, "--endpoint-model", settings)
        name = f"{args.endpoint} {endpoint.model} {settings.max_tokens}"
        extras = f" {json.dumps(settings.extra_fields)}" if settings.extra_fields else ""
        return EndpointRespondent(endpoint, folder), name + extras
    if settings.extra_fields:
        raise StageGuardError("--extra-body is for --endpoint; leave it out")
    if args.vlm:
        from stageguard_ros.vlm.local import LocalVlm

        vlm = LocalVlm(args.vlm, args.vlm_side)
        return LocalRespondent(vlm, folder), f"{args.vlm} {args.vlm_side}"
    student = BundleStudent(Bundle.open(args.model), options.settings_from(args, BackendSettings))
    return StudentRespondent(student, folder), ""
