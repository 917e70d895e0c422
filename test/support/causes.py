"""A scripted robot that drops its cup, and a bundle with frames of its stages done."""

import io
import shutil
from dataclasses import replace

from PIL import Image

from stageguard_ros.core.causes import Region
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.runtime.assembly import checksums
from stageguard_ros.runtime.done_frames import to_bytes
from stageguard_ros.runtime.manifest import DONE_FRAMES, amend_manifest
from support.scripted import ScriptedStudent, monitor_of, stream

CUP = Task(
    "move",
    "move the cup",
    (Stage("pick", "pick up the cup"), Stage("place", "put the cup in the bin")),
)
PICK, PLACE = (stage.instruction for stage in CUP.stages)
REGION = Region("top", 0.25, 0.5, 0.75, 1.0)


class PointingStudent(ScriptedStudent):
    def judge(self, view, instructions):
        return [replace(each, region=REGION) for each in super().judge(view, instructions)]


class Scene:
    """Plays a monitor one stretch at a time. The cup is dropped by `drop`, at 1.4 s."""

    def __init__(self, task=CUP, **settings):
        self.student, self.time_s = PointingStudent(), 0.0
        self.monitor = monitor_of(self.student, task, **settings)

    def play(self, duration_s, *done, **look):
        self.student.done = set(done)
        start_s, self.time_s = self.time_s, self.time_s + duration_s
        return list(self.monitor.run(stream(start_s, self.time_s, **look)))

    def drop(self):
        return self.play(1, PICK) + self.play(1)


def events_of(updates):
    return [event for update in updates for event in update.transitions]


def green_jpeg():
    Image.new("RGB", (96, 96), "lime").save(stream := io.BytesIO(), "JPEG")
    return stream.getvalue()


def with_done_frames(bundle, folder):
    """A copy of the bundle, in which every stage is plain green once it is done."""
    shutil.copytree(bundle.folder, folder)
    manifest = bundle.manifest
    frames = dict.fromkeys(manifest.inputs.cameras, green_jpeg())
    (folder / DONE_FRAMES).write_bytes(to_bytes(dict.fromkeys(manifest.instructions, frames)))
    amend_manifest(folder, checksums={**manifest.checksums, **checksums(folder, [DONE_FRAMES])})
    return folder
