"""Finding, checking and copying bundles."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.files.atomic import atomic_folder
from stageguard_ros.files.cache import file_stamps
from stageguard_ros.files.folders import cache_folder, shipped
from stageguard_ros.files.yaml_files import load_task
from stageguard_ros.runtime.assembly import assemble, checksums
from stageguard_ros.runtime.manifest import (
    EMBEDDINGS,
    MANIFEST,
    MODEL_CARD,
    TOKENIZER,
    Manifest,
    amend_manifest,
)
from stageguard_ros.runtime.prompts import PromptWriter

DEFAULT_MODEL = "libero_10"

_ALIASES = {"libero_stove": DEFAULT_MODEL}  # Its default task, by which launch files may name it.


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def find(cls, model: str | Path = "") -> Bundle:
        """A folder, or a shipped student's name. Reads the manifest and nothing more."""
        folder = Path(model).expanduser() if model else shipped("models") / DEFAULT_MODEL
        if folder.name == MANIFEST:
            folder = folder.parent
        if not folder.exists() and str(model) == folder.name:
            folder = shipped("models") / _ALIASES.get(folder.name, folder.name)
        if not (folder / MANIFEST).is_file():
            raise StageGuardError(
                f"'{model}' is not a bundle, as it has no {MANIFEST}; give a folder written by "
                f"`stageguard train`, or '{DEFAULT_MODEL}' for the shipped student"
            )
        return cls(folder, Manifest.read(folder))

    @classmethod
    def open(cls, model: str | Path = "") -> Bundle:
        """A whole, verified bundle. A slim one is assembled into the cache on first use."""
        bundle = cls.find(model)
        bundle.verify()
        if not bundle.manifest.is_slim:
            return bundle
        cached = cache_folder() / "bundles" / f"{bundle.folder.resolve().name}-{bundle.digest[:16]}"
        cached.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{cached}.lock"):
            try:
                return cls.open(cached)
            except StageGuardError:
                bundle.copy(cached, slim=False)
                return cls.find(cached)

    @property
    def digest(self) -> str:
        """Identifies the student, since the manifest holds every file's checksum."""
        return hashlib.sha256((self.folder / MANIFEST).read_bytes()).hexdigest()

    def verify(self) -> None:
        manifest = self.manifest
        for name in (*manifest.own_files, *(() if manifest.is_slim else manifest.base_files)):
            path = self.folder / name
            if not path.is_file() or checksums(self.folder, [name])[name] != (
                manifest.checksums.get(name)
            ):
                state = "does not match its checksum" if path.is_file() else "is missing"
                raise StageGuardError(f"{path} {state}; copy the bundle again")

    def stamps(self) -> list[object]:
        return file_stamps(self.folder / name for name in (MANIFEST, *self.manifest.checksums))

    def copy(self, target: Path, slim: bool) -> None:
        """Write a whole copy, which needs no network, or a slim one, which is small."""
        check_replaceable(target)
        manifest = self.manifest
        kept = manifest.own_files if slim else tuple(manifest.checksums)
        with atomic_folder(target) as folder:
            for name in (*kept, MODEL_CARD, MANIFEST):
                if (self.folder / name).exists():
                    shutil.copyfile(self.folder / name, folder / name)
            sums = {name: manifest.checksums[name] for name in kept}
            amend_manifest(folder, checksums=sums, default_task=manifest.default_task)
            if manifest.is_slim and not slim:
                assemble(folder)

    def with_default_task(self, name: str) -> Bundle:
        known = [task.name for task in self.manifest.tasks]
        if name not in known:
            raise StageGuardError(f"the bundle has no task '{name}'; it knows {listing(known)}")
        return replace(self, manifest=replace(self.manifest, default_task=name))

    def with_graphs(self, names: Sequence[str]) -> Bundle:
        graphs = {name: self.manifest.graphs[name] for name in names}
        return replace(self, manifest=replace(self.manifest, graphs=graphs))

    def prompt_writer(self, mapped: bool = False) -> PromptWriter:
        """`mapped` saves memory, but a copy over the bundle would then kill the process."""
        embeddings = np.load(self.folder / EMBEDDINGS, "r" if mapped else None, allow_pickle=False)
        return PromptWriter(self.folder / TOKENIZER, embeddings, self.manifest.text_tokens)

    def robot(self, own: Robot) -> Robot:
        """The user's robot file, completed from the one that the student was trained with."""
        inputs = self.manifest.inputs
        for kind, named, known in (
            ("camera", own.cameras, inputs.cameras),
            ("joint", own.joints, inputs.joint_names),
            ("gripper", own.grippers, [inputs.joint_names[i] for i in inputs.grippers]),
        ):
            # A robot file may serve several bundles, but one that misses every name is a mistake.
            if named and known and not named.keys() & set(known):
                raise StageGuardError(
                    f"the robot file's {kind}s ({listing(named)}) are none of the bundle's "
                    f"({listing(known)}); key its entries by the bundle's names"
                )
        grippers = {n: g for n, g in own.grippers.items() if n in self.manifest.robot.grippers}
        return replace(own, grippers=grippers).over(self.manifest.robot)

    def task(self, choice: str | Path = "") -> Task:
        """A task that the student was trained on, by name, or the plan in a task file."""
        known = {task.name: task for task in self.manifest.tasks}
        choice = choice or self.manifest.default_task
        if not choice and len(known) == 1:
            return self.manifest.tasks[0]
        if str(choice) in known:
            return known[str(choice)]
        if choice and Path(choice).expanduser().exists():
            return load_task(Path(choice).expanduser())
        problem = f"'{choice}' is neither a file nor a known task" if choice else "name a task"
        raise StageGuardError(f"{problem}; the bundle knows {listing(known)}")


def check_replaceable(target: Path) -> None:
    """A bundle is written over nothing but an empty folder or a bundle with no other files."""
    if not target.exists():
        return
    if not target.is_dir():
        raise StageGuardError(f"{target} is a file; choose a new folder for the bundle")
    names = {child.name for child in target.iterdir()}
    if MANIFEST in names:
        names -= {MANIFEST, MODEL_CARD, *Manifest.read(target).checksums}
    if names:
        raise StageGuardError(
            f"{target} holds files that are no part of a bundle ({listing(sorted(names), 3)}); "
            "move them or choose a new folder"
        )
