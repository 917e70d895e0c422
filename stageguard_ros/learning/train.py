"""From labelled demonstrations to a runnable bundle."""

from __future__ import annotations

import tempfile
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from stageguard_ros.core.errors import located
from stageguard_ros.core.inputs import InputSpec
from stageguard_ros.files.atomic import atomic_folder
from stageguard_ros.learning.backbone import load_backbone
from stageguard_ros.learning.demonstrations import measure_inputs
from stageguard_ros.learning.encoding import Encoder
from stageguard_ros.learning.export import write_bundle
from stageguard_ros.learning.fit import fit
from stageguard_ros.learning.hardware import Hardware
from stageguard_ros.learning.model import MAX_TEXT_TOKENS, QUESTIONS
from stageguard_ros.learning.model_card import model_card
from stageguard_ros.learning.settings import TrainSettings
from stageguard_ros.learning.sources import TrainingData
from stageguard_ros.runtime import preprocess
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.backends.choice import open_backend
from stageguard_ros.runtime.base_model import BaseModel
from stageguard_ros.runtime.bundle import Bundle, check_replaceable
from stageguard_ros.runtime.manifest import MODEL_CARD, TOKENIZER, GraphFiles, Manifest
from stageguard_ros.runtime.prompts import PromptWriter


def train(data: TrainingData, out: Path, settings: TrainSettings) -> None:
    check_replaceable(out)
    hardware, base = Hardware.choose(settings.device), BaseModel(settings.base_model)
    # Entered first, so that an unwritable place fails now and not after the training.
    with atomic_folder(out) as folder, tempfile.TemporaryDirectory(dir=folder) as features:
        backbone = load_backbone(base, settings)
        embeddings = backbone.language.embed_tokens.weight.half().numpy()
        writer = PromptWriter(base.fetch(TOKENIZER), embeddings, MAX_TEXT_TOKENS)
        instructions = [stage.instruction for stage in data.task.leaves]
        prompt = writer.write(instructions)

        encoder = Encoder(backbone.vision, settings, hardware, Path(features))
        demonstrations = []
        for source in tqdm(data.sources, desc="Encoding", unit="episode"):
            with located(f"episode {source.entry.id}"):
                demonstrations.append(encoder.encode(data, source))
        spec = measure_inputs(demonstrations, data.cameras, data.joints, data.robot)
        model = fit(backbone, demonstrations, spec, prompt, settings, hardware)

        manifest = _manifest(data, spec, settings)
        example = writer.pack(instructions, QUESTIONS)[0]
        write_bundle(folder, manifest, backbone.vision, model, demonstrations, example)
        (folder / MODEL_CARD).write_text(model_card(manifest), encoding="utf-8")
        open_backend(Bundle.open(folder), BackendSettings(backend="cpu")).close()


def _manifest(data: TrainingData, spec: InputSpec, settings: TrainSettings) -> Manifest:
    return Manifest(
        base_model=settings.base_model,
        inputs=spec,
        resize=preprocess.METHOD,
        image_size=settings.image_size,
        text_tokens=MAX_TEXT_TOKENS,
        questions=QUESTIONS,
        graphs={n: GraphFiles(f"{n}.onnx", f"{n}.weights") for n in ("vision", "decision")},
        tasks=(data.task,),
        robot=data.robot,
        checksums={},
        training={"episodes": [s.entry.id for s in data.sources], "settings": asdict(settings)},
    )
