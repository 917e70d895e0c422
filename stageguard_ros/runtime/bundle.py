"""Finding, checking and copying bundles."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from filelock import FileLock
from safetensors.numpy import load

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.plan.task import Task
from stageguard_ros.core.robot import Robot
from stageguard_ros.files.atomic import WriteError, atomic_folder, writing
from stageguard_ros.files.cache import file_stamps
from stageguard_ros.files.folders import cache_folder, shipped
from stageguard_ros.files.text import legible
from stageguard_ros.files.yaml_files import load_task
from stageguard_ros.runtime.assembly import assemble, checksums
from stageguard_ros.runtime.manifest import (
    EMBEDDINGS,
    MANIFEST,
    MODEL_CARD,
    REFERENCE,
    TOKENIZER,
    Manifest,
    amend_manifest,
)
from stageguard_ros.runtime.manifest_checks import contradictions
from stageguard_ros.runtime.prompts import PromptWriter

DEFAULT_MODEL = "libero_10"

_ALIASES = {"libero_stove": DEFAULT_MODEL}  # Its default task, by which launch files may name it.


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def find(cls, model: str | Path = "") -> Bundle:
        """A folder, or a shipped student's name. It loads no graph, and fetches nothing."""
        folder = Path(model) if model else shipped("models") / DEFAULT_MODEL
        if folder.name == MANIFEST:
            folder = folder.parent
        if not (found := _existing(folder)) and str(model) == folder.name:
            found = _existing(shipped("models") / _ALIASES.get(folder.name, folder.name))
        if not (found and (found / MANIFEST).is_file()):
            raise StageGuardError(
                f"'{model}' is not a bundle, as it has no {MANIFEST}; give a folder written by "
                f"`stageguard train`, or '{DEFAULT_MODEL}' for the shipped student"
            )
        bundle = cls(found, Manifest.read(found))
        bundle._check_shapes()
        return bundle

    @classmethod
    def open(cls, model: str | Path = "") -> Bundle:
        """A whole, verified bundle. A slim one is assembled into the cache on first use."""
        bundle = cls.find(model)
        bundle.verify()
        whole = bundle._assembled() if bundle.manifest.is_slim else bundle
        if legible(str(whole.folder)) != str(whole.folder):
            raise StageGuardError(
                f"the back ends cannot open {legible(str(whole.folder))}, "
                "as that path is not UTF-8; rename it"
            )
        bundle._check_vocabulary(whole.folder / EMBEDDINGS)
        return whole

    def _check_shapes(self) -> None:
        """The reference has a row of every graph's inputs and outputs, so no graph is loaded."""
        self.verify([REFERENCE])
        stored = load((self.folder / REFERENCE).read_bytes())
        shapes = {name: rows.shape[1:] for name, rows in stored.items()}
        if problem := next(contradictions(self.manifest, shapes), ""):
            raise self._edited(problem)

    def _check_vocabulary(self, embeddings: Path) -> None:
        known = len(np.load(embeddings, "r", allow_pickle=False))
        if (its := self.manifest.wording) and not all(0 <= n < known for n in its.vocabulary):
            raise self._edited(f"has a 'vocabulary' outside the base model's {known} tokens")

    def _edited(self, problem: str) -> StageGuardError:
        path = self.folder / MANIFEST
        return StageGuardError(f"{path} {problem}; undo any edit, or copy the bundle again")

    def _assembled(self) -> Bundle:
        name = legible(self.folder.resolve().name)[:48]
        cached = cache_folder() / "bundles" / f"{name}-{self.digest[:16]}"
        if whole := self._whole_in(cached):  # With no lock, as the cache may be read-only.
            return whole
        try:
            with writing(cached.parent):
                cached.parent.mkdir(parents=True, exist_ok=True)
                with FileLock(f"{cached}.lock"):
                    if not self._whole_in(cached):
                        _remove(cached)
                        self.copy(cached, slim=False)
        except WriteError as error:
            raise StageGuardError(
                f"the cache has no whole copy of {self.folder}, and {error}. "
                "Or set STAGEGUARD_CACHE to another folder, or use a bundle from `stageguard pack`"
            ) from error
        return self.find(cached)

    def _whole_in(self, folder: Path) -> Bundle | None:
        """None unless `folder` holds this very student, intact."""
        with suppress(StageGuardError, OSError):
            whole = Bundle(folder, Manifest.read(folder))
            own = {name: whole.manifest.checksums.get(name, "") for name in self.manifest.checksums}
            if (
                not whole.manifest.is_slim
                and replace(whole.manifest, checksums=own) == self.manifest
            ):
                whole.verify()
                return whole
        return None

    @property
    def digest(self) -> str:
        """Identifies the student, since the manifest holds every file's checksum."""
        return hashlib.sha256((self.folder / MANIFEST).read_bytes()).hexdigest()

    def verify(self, only: Sequence[str] = ()) -> None:
        manifest = self.manifest
        base_files = () if manifest.is_slim else manifest.base_files
        for name in only or (*manifest.own_files, *base_files):
            path = self.folder / name
            if not path.is_file() or checksums(self.folder, [name])[name] != (
                manifest.checksums.get(name)
            ):
                state = (
                    "does not match its checksum in" if path.is_file() else "is missing, but is in"
                )
                raise StageGuardError(f"{path} {state} {MANIFEST}; copy the bundle again")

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
        """Those of them that it has."""
        graphs = {name: files for name, files in self.manifest.graphs.items() if name in names}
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
        if choice and (path := _existing(Path(choice))):
            return load_task(path)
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


def _existing(path: Path) -> Path | None:
    with suppress(OSError, RuntimeError, ValueError):  # Too long a name, or no such ~user.
        if (expanded := path.expanduser()).exists():
            return expanded
    return None


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
