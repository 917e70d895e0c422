import torch

from stageguard_ros.core.perception.inputs import InputSpec
from stageguard_ros.training.model.option_head import OptionHead
from stageguard_ros.training.model.pooler import FramePooler

SPEC = InputSpec(("front", "wrist"), ())


def test_it_learns_rest_from_slight_motion_in_new_scenes_despite_dropout():
    torch.manual_seed(0)
    pooler, head = FramePooler(8, 256, 32).train(), OptionHead(SPEC, 32)
    options, moves = torch.randn(2, 32).expand(32, -1, -1), torch.arange(32) % 2

    def logits():
        scenes = torch.randn(32, 1, 2, 16, 8).repeat(1, SPEC.frame_slots, 1, 1, 1)
        windows = scenes + 0.1 * moves.view(-1, 1, 1, 1, 1) * torch.randn(scenes.shape)
        return head(options, pooler(windows, one_mask=True))[..., 0]

    optimiser = torch.optim.Adam(head.parameters(), 0.01)
    for _ in range(100):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits(), moves).backward()
        optimiser.step()
    assert torch.equal(logits().argmax(dim=-1), moves)
