"""Have a teacher explain the decisions in labelled demonstrations, for `train` to learn from."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from stageguard_ros.cli import options
from stageguard_ros.cli.demonstrations import add_demonstrations, demonstrations_from
from stageguard_ros.cli.status import CHECK_FAILED
from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.training.distillation.settings import TeacherSettings

if TYPE_CHECKING:
    from stageguard_ros.training.distillation.batch import Imported
    from stageguard_ros.training.distillation.distill import Distilled

_CAUSES_LISTED = 3
_CACHE = "replies"


def configure(parser: ArgumentParser) -> None:
    add_demonstrations(parser)
    options.add_gripper(parser)
    parser.add_argument(
        "--out", type=Path, required=True, help="The folder to write. A rerun resumes from it."
    )
    options.add_settings(parser, TeacherSettings, "teacher")
    batch = parser.add_argument_group("batch files, in place of --teacher")
    batch.add_argument(
        "--export-requests",
        type=Path,
        metavar="FILE",
        help="Write the unanswered questions for --teacher-model, in OpenAI's batch format.",
    )
    batch.add_argument(
        "--import-replies",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="Read a batch's output and error files.",
    )


def run(args: Namespace) -> int:
    settings = options.settings_from(args, TeacherSettings)
    is_batch = args.export_requests or args.import_replies
    return _run_batch(args, settings) if is_batch else _run_live(args, settings)


def _run_live(args: Namespace, settings: TeacherSettings) -> int:
    from stageguard_ros.training.distillation.distill import distill, open_teacher
    from stageguard_ros.training.distillation.live import LiveReplies
    from stageguard_ros.training.distillation.reply_cache import ReplyCache

    data = demonstrations_from(args)
    cache = ReplyCache(args.out / _CACHE, settings.extra_fields)
    replies = LiveReplies(open_teacher(settings), cache)
    args.out.mkdir(parents=True, exist_ok=True)  # An unwritable place fails before any request.
    return _conclude(distill(data, args.gripper, replies, settings.tries), args.out)


def _run_batch(args: Namespace, settings: TeacherSettings) -> int:
    from stageguard_ros.training.distillation.batch import BatchReplies, import_replies
    from stageguard_ros.training.distillation.distill import distill
    from stageguard_ros.training.distillation.reply_cache import ReplyCache
    from stageguard_ros.vlm.batch_requests import request_files

    model, export = settings.teacher_model, args.export_requests
    if settings.teacher != TeacherSettings.teacher:
        raise StageGuardError("batch files take the place of --teacher; leave it out")
    if export and not model:
        raise StageGuardError("each request names the model to ask; give --teacher-model")
    data, cache = demonstrations_from(args), ReplyCache(args.out / _CACHE, settings.extra_fields)
    imported = import_replies(args.import_replies, cache, model)
    with request_files(export, model, settings) if export else nullcontext() as requests:
        replies = BatchReplies(cache, model, requests)
        result = distill(data, args.gripper, replies, settings.tries)
        if args.import_replies:
            _report_import(imported, replies.asked)
    status = _conclude(result, args.out) if result.rationales or result.dropped else CHECK_FAILED
    if not replies.waiting:
        print("No question is left to ask.")
        return status
    waiting = f"{len(replies.waiting)} requests, {sum(replies.waiting.values())} with an objection"
    if requests is None:
        print(f"Still to ask: {waiting}. Write them with --export-requests.")
        return status
    print(f"Exported {waiting}, to {listing(requests.paths)}")
    print("Run each file as a batch, and give its output to this command with --import-replies.")
    return 0


def _report_import(imported: Imported, asked: set[str]) -> None:
    ids = imported.answered | imported.failed
    fix = (
        "give the recordings, task, labels and options of the export, with its --extra-body, and "
        "the replies of earlier rounds too"
    )
    if ids and not ids & asked:
        raise StageGuardError(f"none of the {len(ids)} replies is to one of these questions; {fix}")
    print(f"Imported {len(imported.answered & asked)} replies.")
    _list_causes(imported.failures, "failed")
    if unused := imported.answered - asked:
        print(f"  {len(unused)} more are to questions that are not asked now. To use them, {fix}.")


def _conclude(result: Distilled, out: Path) -> int:
    from stageguard_ros.training.distillation.rationales import RATIONALES, write_rationales

    teachers = sorted({rationale.teacher for rationale in result.rationales})
    print(
        f"Kept {len(result.rationales)} explanations from {listing(teachers or ['the teacher'])}, "
        f"{result.corrected} of them after an objection, and dropped {result.dropped.total()}."
    )
    _list_causes(result.dropped, "dropped")
    _list_causes(result.cut, "left for a rerun")
    if result.unasked:
        print(f"  {result.unasked} not asked, since every reply so far was cut")
    if not result.rationales:
        print("Nothing was written." + (" Try a larger teacher." if result.dropped else ""))
        return CHECK_FAILED
    write_rationales(out / RATIONALES, result.rationales)
    print(f"Wrote {out / RATIONALES}, whose explanations are {result.rationales[0].source}")
    return 0


def _list_causes(causes: Counter[str], fate: str) -> None:
    listed = dict(causes.most_common(_CAUSES_LISTED))
    for cause, count in listed.items():
        print(f"  {count} {fate}: {cause}")
    if others := causes.total() - sum(listed.values()):
        print(f"  {others} {fate} for other reasons")
