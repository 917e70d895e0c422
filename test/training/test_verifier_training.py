from types import SimpleNamespace

import numpy as np
import pytest
import torch

from stageguard_ros.training.hardware import Hardware
from stageguard_ros.training.model.pooler import FramePooler
from stageguard_ros.training.model.verifier import Verifier
from stageguard_ros.training.settings import TrainSettings
from stageguard_ros.training.verifier_training import fit_verifier

CAMERAS, PATCHES, COMPONENTS = 2, 4, 64


def batch_of_ones(size, rng):
    targets = [np.ones((size, 1), np.float32)] * 4
    return [np.ones((size, CAMERAS, PATCHES, COMPONENTS), np.float32), *targets]


@pytest.mark.parametrize("share", [0.0, 0.35])
def test_a_view_loses_the_same_components_in_all_of_its_patches(share):
    verifier, shown = Verifier(FramePooler(COMPONENTS, 8, 16), CAMERAS, 1), []
    verifier.register_forward_pre_hook(lambda _, inputs: shown.extend(inputs))
    frames, settings = SimpleNamespace(batch=batch_of_ones), TrainSettings(feature_dropout=share)
    fit_verifier(verifier, frames, 3, settings, Hardware.choose("cpu"))

    patches = torch.cat(shown).float()
    assert (patches == patches[:, :, :1]).all()
    assert (patches == 0).float().mean() == pytest.approx(share, abs=0.02)
    assert patches.mean() == pytest.approx(1, abs=0.03)
