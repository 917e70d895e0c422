"""Have a teacher explain the decisions in labelled demonstrations, for `train` to learn from."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from stageguard_ros.cli import options
from stageguard_ros.cli.demonstrations import add_demonstrations, demonstrations_from
from stageguard_ros.cli.status import CHECK_FAILED
from stageguard_ros.training.distillation.settings import TeacherSettings

_OBJECTIONS_LISTED = 3


def configure(parser: ArgumentParser) -> None:
    add_demonstrations(parser)
    options.add_gripper(parser)
    parser.add_argument(
        "--out", type=Path, required=True, help="The folder to write. A rerun resumes from it."
    )
    options.add_settings(parser, TeacherSettings, "teacher")


def run(args: Namespace) -> int:
    from stageguard_ros.training.distillation.distill import distill, open_teacher
    from stageguard_ros.training.distillation.rationales import RATIONALES, write_rationales

    settings, data = options.settings_from(args, TeacherSettings), demonstrations_from(args)
    teacher = open_teacher(settings)
    args.out.mkdir(parents=True, exist_ok=True)  # An unwritable place fails before any request.
    result = distill(data, args.gripper, teacher, settings.tries, args.out / "replies")
    print(
        f"Kept {len(result.rationales)} explanations from {teacher.name}, {result.corrected} of "
        f"them after an objection, and dropped {result.dropped.total()}."
    )
    for objection, count in result.dropped.most_common(_OBJECTIONS_LISTED):
        print(f"  {count} dropped: {objection}")
    if not result.rationales:
        print(
            "Nothing was written. Try a larger teacher, or for one that thinks, more --max-tokens."
        )
        return CHECK_FAILED
    write_rationales(args.out / RATIONALES, result.rationales)
    print(f"Wrote {args.out / RATIONALES}, whose explanations are {result.rationales[0].source}")
    return 0
