"""What the student is timed against, in plain PyTorch. Each uses a GPU if there is one."""

import time
from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
import transformers
from PIL import Image
from safetensors.numpy import load_file
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.footage import Moment
from benchmarks.speed.paths import Decide
from stageguard_ros.runtime.backends.base import Backend, Inputs, Tensors
from stageguard_ros.runtime.backends.reference import reference_cases
from stageguard_ros.runtime.base_model import BaseModel
from stageguard_ros.runtime.bundle import Bundle
from stageguard_ros.runtime.manifest import ADAPTER, INSTRUCTIONS
from stageguard_ros.training.export.graphs import (
    DecisionGraph,
    Graph,
    InstructionsGraph,
    VisionGraph,
)
from stageguard_ros.training.model.backbone import load_backbone
from stageguard_ros.training.model.pooler import Projection
from stageguard_ros.training.model.pruning import prune, stored_pruning
from stageguard_ros.training.model.student import StudentModel, merge_adapter
from stageguard_ros.training.settings import TrainSettings
from stageguard_ros.vlm.local import ImagePrompter

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

_DTYPE = torch.float16 if DEVICE == "cuda" else torch.float32
_VLM_FRAMES, _VLM_SIDE, _VLM_TOKENS = 4, 512, 32
_SARM_FRAMES, _SARM_WIDTH, _SARM_LAYERS = 9, 768, 8
_MATRIX_SIDE = 2048


class EagerBackend(Backend):
    """The bundle's architecture. Its pooler, adapter and heads are untrained, and as costly."""

    description = "PyTorch"

    def __init__(self, bundle: Bundle) -> None:
        self.warnings: list[str] = []
        manifest = bundle.manifest
        settings = TrainSettings(**manifest.training["settings"])
        backbone = load_backbone(BaseModel(manifest.base_model), settings)
        prune(backbone, stored_pruning(backbone, load_file(bundle.folder / ADAPTER)))
        images = torch.tensor(reference_cases(bundle, "vision")[0]["images"])
        features = backbone.vision(images).shape[-1]
        projection = Projection(torch.zeros(features), torch.eye(features, settings.components))
        learned = sorted(manifest.instructions)
        model = StudentModel(backbone, projection, manifest.inputs, learned, settings)
        merge_adapter(model.decider, backbone.language_key)
        self._graphs: dict[str, Graph] = {
            "vision": VisionGraph(backbone.vision, model).to(DEVICE).eval(),
            INSTRUCTIONS: InstructionsGraph(model.decider).to(DEVICE).eval(),
            "decision": DecisionGraph(model.decider).to(DEVICE).eval(),
        }
        with FlopCounterMode(display=False) as counter:
            for graph in ("vision", "decision"):
                self.run(graph, reference_cases(bundle, graph)[0])
        self.operations = counter.get_total_flops()

    @torch.no_grad()
    def run(self, graph: str, inputs: Inputs) -> Tensors:
        module = self._graphs[graph]
        outputs = module(**{k: torch.tensor(np.asarray(v)).to(DEVICE) for k, v in inputs.items()})
        return {n: t.cpu().numpy() for n, t in zip(module.outputs, outputs, strict=True)}

    def close(self) -> None:
        self._graphs.clear()


def _first_camera(moment: Moment) -> Image.Image:
    return Image.fromarray(next(iter(moment.images.values())))


def generate(bundle: Bundle, footage: Sequence[Moment]) -> Decide:
    """Each frame is one tile, which is the least that the stock processor makes of it."""
    name = bundle.manifest.base_model
    model = transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=_DTYPE).to(DEVICE)
    prompter = ImagePrompter(name, model.config, _VLM_SIDE)
    question = f"The robot must {bundle.task().leaves[0].instruction}. Is that done? Say why."
    content = [*[{"type": "image"}] * _VLM_FRAMES, {"type": "text", "text": question}]

    def decide(number: int) -> object:
        prompt = prompter.tokenizer.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=False
        )
        frames = [_first_camera(footage[number - back]) for back in range(_VLM_FRAMES)]
        inputs = prompter(prompt, frames, "pt").to(DEVICE)
        tokens = model.generate(
            **inputs, do_sample=False, min_new_tokens=_VLM_TOKENS, max_new_tokens=_VLM_TOKENS
        )
        return prompter.tokenizer.decode(tokens[0, -_VLM_TOKENS:])

    return decide


def sarm_shaped(footage: Sequence[Moment]) -> Decide:
    """One camera, and random weights."""
    encoder = transformers.CLIPVisionModel(transformers.CLIPVisionConfig(patch_size=32))
    layer = nn.TransformerEncoderLayer(_SARM_WIDTH, 12, 4 * _SARM_WIDTH, batch_first=True)
    reader = nn.Sequential(nn.TransformerEncoder(layer, _SARM_LAYERS), nn.Linear(_SARM_WIDTH, 8))
    for module in (encoder, reader):
        module.to(DEVICE).eval()
    cached = deque([torch.zeros(1, _SARM_WIDTH, device=DEVICE)] * _SARM_FRAMES, _SARM_FRAMES)

    @torch.no_grad()
    def decide(number: int) -> object:
        small = _first_camera(footage[number]).resize((224, 224), Image.Resampling.BILINEAR)
        pixels = torch.tensor(np.asarray(small), device=DEVICE).permute(2, 0, 1)[None] / 127.5 - 1
        cached.append(encoder(pixel_values=pixels).pooler_output)
        return reader(torch.stack([*cached], dim=1))[0, -1].argmax().item()

    return decide


def matrix_rate() -> float:
    """Operations a second in a large product, at best: in fp32, or on a GPU in fp16."""
    matrix, times_s = torch.rand(_MATRIX_SIDE, _MATRIX_SIDE, device=DEVICE, dtype=_DTYPE), []
    for _ in range(6):
        started_s = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times_s.append(time.perf_counter() - started_s)
    return 2 * _MATRIX_SIDE**3 / min(times_s)
