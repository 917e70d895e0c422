"""The pretrained model's files, from a folder or the Hugging Face hub."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.atomic import WriteError, writing

FOLDER_VARIABLE = "STAGEGUARD_BASE_MODEL"

_log = logging.getLogger(__name__)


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
        from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

        try:
            if not try_to_load_from_cache(self.name, filename):  # The hub's bar needs a terminal.
                _log.info("Downloading %s of %s", filename, self.name)
            with writing(constants.HF_HUB_CACHE):
                return Path(hf_hub_download(self.name, filename))
        except WriteError as error:
            raise StageGuardError(f"{error}. Or set HF_HOME to another folder") from error
        except Exception as error:  # The hub client's errors differ from one release to the next.
            cause = str(error).partition("\n")[0][:300]
            raise StageGuardError(
                f"cannot download {filename} of {self.name} ({cause}). "
                f"Connect to huggingface.co once, set {FOLDER_VARIABLE} to a folder with the "
                "model's files, or copy over a bundle made by `stageguard pack`"
            ) from error
