"""Writes the ResNet-18 success classifier for ONNX Runtime, in fp32 and in 8 bits."""

import logging
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from benchmarks.footage import Moment
from benchmarks.speed.resnet import SIDE
from stageguard_ros.evaluation.baselines.encoder import load_pretrained, normalised
from stageguard_ros.evaluation.baselines.settings import BaselineSettings
from stageguard_ros.evaluation.baselines.success_classifier import classifier_head
from stageguard_ros.sensors.preprocess import shrink
from stageguard_ros.vlm.pretrained import best_device


class _Classifier(nn.Module):
    """The pretrained weights, with a head that is untrained and as costly."""

    def __init__(self, cameras: int, stages: int) -> None:
        super().__init__()
        self.encoder = load_pretrained(BaselineSettings.resnet_model, "the ResNet")
        self.head = classifier_head(self.encoder, cameras, stages)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(normalised(images)).pooler_output.reshape(1, -1))
        return logits


def export(whole: Path, quantised: Path, footage: Sequence[Moment], stages: int) -> None:
    """8 bits are static and by channel, which is ONNX Runtime's quickest for convolutions."""
    images = [np.stack([shrink(image, SIDE) for image in its.images.values()]) for its in footage]
    model = _Classifier(len(images[0]), stages).to(best_device()).eval()
    logging.disable(logging.WARNING)
    example = (torch.tensor(images[0]),)
    torch.onnx.export(
        model, example, whole, input_names=["images"], external_data=False, verbose=False
    )
    cases = iter([*({"images": each} for each in images), None])
    quantization.quantize_static(
        whole,
        quantised,
        SimpleNamespace(get_next=cases.__next__),
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )
