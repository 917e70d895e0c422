"""Fills a bundle's weightless graphs from the base model and the adapter, without torch."""

import hashlib
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cattrs
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load
from tokenizers import Tokenizer

from stageguard_ros.core.errors import StageGuardError, listing
from stageguard_ros.core.samples import Floats
from stageguard_ros.files.progress import progress
from stageguard_ros.runtime.base_model import FOLDER_VARIABLE, BaseModel
from stageguard_ros.runtime.manifest import (
    ADAPTER,
    EMBEDDINGS,
    MANIFEST,
    RECIPE,
    TOKENIZER,
    Manifest,
    amend_manifest,
)

# In the adapter file, after the key of a matrix that is pruned.
KEPT_ROWS, KEPT_COLUMNS = "kept_rows", "kept_columns"


@dataclass(frozen=True)
class Ingredient:
    """One tensor of a graph's weights file, in the order in which they are written."""

    key: str
    transposed: bool


@dataclass(frozen=True)
class Recipe:
    """The checkpoint's key for the token embeddings, and what goes into each weights file."""

    embeddings: str
    files: dict[str, list[Ingredient]]


class Weights:
    """The base model's tensors as the adapter changes them, and a digest of the ones read."""

    def __init__(self, base: BaseModel, adapter: Path) -> None:
        self._path = base.fetch("model.safetensors")
        self._adapter = load(adapter.read_bytes())
        self._digest = hashlib.sha256()

    @property
    def digest(self) -> str:
        return self._digest.hexdigest()

    def __getitem__(self, key: str) -> Floats:
        if key in self._adapter:  # A head's, which the base model lacks.
            return self._adapter[key].astype(np.float32)
        try:
            # Opened anew each time, so that the pages of a 1 GB file do not pile up in memory.
            with safe_open(self._path, "np") as checkpoint:
                tensor: Floats = checkpoint.get_tensor(key).astype(np.float32, copy=False)
        except (SafetensorError, TypeError) as error:
            raise StageGuardError(
                f"cannot read {self._path} ({error}); delete it and try again"
            ) from error
        self._digest.update(tensor.data)
        if f"{key}.lora_A" in self._adapter:
            tensor = tensor + self._adapter[f"{key}.lora_B"] @ self._adapter[f"{key}.lora_A"]
        for axis, name in enumerate((f"{key}.{KEPT_ROWS}", f"{key}.{KEPT_COLUMNS}")):
            if name in self._adapter:
                tensor = tensor.take(self._adapter[name], axis)
        return tensor


def checksums(folder: Path, names: Iterable[str]) -> dict[str, str]:
    digests = {}
    for name in names:
        digest = hashlib.sha256()
        with (folder / name).open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
        digests[name] = digest.hexdigest()
    return digests


def write_base_files(folder: Path, manifest: Manifest, recipe: Recipe) -> str:
    """Write what comes from the base model. Returns the digest of the tensors that went in."""
    base = BaseModel(manifest.base_model)
    tokenizer = base.fetch(TOKENIZER)
    try:
        Tokenizer.from_buffer(content := tokenizer.read_bytes())
    except ValueError as error:  # Or the copy would get a checksum, and pass for intact.
        raise StageGuardError(f"{tokenizer} is damaged; delete it and try again") from error
    (folder / TOKENIZER).write_bytes(content)
    weights = Weights(base, folder / ADAPTER)
    # Given a file, NumPy reports a full disk without its error number.
    stored = io.BytesIO()
    np.save(stored, weights[recipe.embeddings].astype(np.float16), allow_pickle=False)
    (folder / EMBEDDINGS).write_bytes(stored.getbuffer())
    with progress(
        total=sum(map(len, recipe.files.values())), desc="Assembling", unit="tensor"
    ) as bar:
        for name in manifest.weights_files:
            with (folder / name).open("wb") as stream:
                for ingredient in recipe.files[name]:
                    tensor = weights[ingredient.key]
                    if ingredient.transposed:  # A convolution's filters become columns too.
                        tensor = np.moveaxis(tensor, 1, -1).reshape(len(tensor), -1).T
                    stream.write(tensor.tobytes())
                    bar.update()
    return weights.digest


def assemble(folder: Path) -> None:
    """Make the slim bundle in `folder` a whole one."""
    manifest = Manifest.read(folder)
    data = json.loads((folder / RECIPE).read_bytes())
    recipe = cattrs.structure(data, Recipe)
    if set(manifest.weights_files) != set(recipe.files):
        raise StageGuardError(
            f"{MANIFEST} names other weights than the graphs read ({listing(recipe.files)}); "
            "undo any edit, or copy the bundle again"
        )
    if write_base_files(folder, manifest, recipe) != data["base_digest"]:
        raise StageGuardError(
            f"the weights of {manifest.base_model} are not the ones this student was trained on; "
            f"set {FOLDER_VARIABLE} to a folder with the original files, or train again"
        )
    added = checksums(folder, manifest.base_files)
    amend_manifest(folder, checksums={**manifest.checksums, **added})
