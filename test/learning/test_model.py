import torch

from stageguard_ros.core.inputs import InputSpec
from stageguard_ros.learning.model import Change, FramePooler

SPEC = InputSpec(("front", "wrist"), ())


def test_in_training_rest_is_told_from_slight_motion_despite_dropout():
    torch.manual_seed(0)
    pooler, change = FramePooler(torch.zeros(8), torch.ones(8), 32).train(), Change(SPEC, 32)
    rest = torch.randn(2, 1, 2, 16, 8).repeat(1, SPEC.frame_slots, 1, 1, 1)
    motion = rest + 0.1 * torch.randn(rest.shape)
    (one, other), (moving, _) = (change(pooler(each, one_mask=True)) for each in (rest, motion))
    assert torch.equal(one, other)
    assert (one - moving).norm() > 0.1 * one.norm()
    assert not torch.allclose(change(pooler(rest))[0], one)
