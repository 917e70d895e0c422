"""The pretrained model's files, from a folder or the Hugging Face hub."""

import os
from dataclasses import dataclass
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError

FOLDER_VARIABLE = "STAGEGUARD_BASE_MODEL"


@dataclass(frozen=True)
class BaseModel:
    name: str

    def fetch(self, filename: str) -> Path:
        folder = os.environ.get(FOLDER_VARIABLE) or (self.name if Path(self.name).is_dir() else "")
        if not folder:
            return self._download(filename)
        if not (path := Path(folder) / filename).is_file():
            raise StageGuardError(f"{path} is missing; copy it from the base model {self.name}")
        return path

    def _download(self, filename: str) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.name, filename))
        except Exception as error:  # The hub client's errors differ from one release to the next.
            raise StageGuardError(
                f"cannot download {filename} of {self.name} ({str(error).splitlines()[0]}). "
                f"Connect to huggingface.co once, set {FOLDER_VARIABLE} to a folder with the "
                "model's files, or copy over a bundle made by `stageguard pack`"
            ) from error
