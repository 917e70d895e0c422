"""The shipped recording as the rows of a LeRobot data set, and the subtasks that it should get."""

from functools import cache

from support import bags, example

FPS = 10
TURN_ON, PICK, PLACE = "turn on the stove", "pick up the moka pot", "put the moka pot on the stove"
COURSE = [TURN_ON, PICK, PLACE, PICK, PLACE]


@cache
def example_rows():
    """For each frame: the front and the wrist camera's JPEG, and the joints by name."""
    by_topic = {example.FRONT: [], example.WRIST: [], example.JOINTS: []}
    for topic, _, message in bags.example_messages():
        by_topic[topic].append(message)
    front, wrist, joints = by_topic.values()
    return [
        (bytes(a.data), bytes(b.data), dict(zip(c.name, c.position.tolist(), strict=True)))
        for a, b, c in zip(front, wrist, joints[::2], strict=True)
    ]


def assert_true_course(texts):
    """`texts` has one for each frame. They must change when the example's stages do."""
    changes = [n for n in range(1, len(texts)) if texts[n] != texts[n - 1]]
    assert [texts[n] for n in (0, *changes)] == [*COURSE, None]
    true = [(each.kind.value, each.stage) for each in example.TRUTH]
    example.assert_true_transitions([(n / FPS, *t) for n, t in zip(changes, true, strict=True)])
