"""Plans with groups in any order, repeats and optional parts: an example, and a generator."""

from itertools import count

from hypothesis import assume
from hypothesis import strategies as st

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.plan.task import Stage, Task
from stageguard_ros.files.yaml_files import parse_task

TWO_THINGS = parse_task("""
name: tidy
order: any
stages:
  - name: cup
    stages:
      - {name: pick_cup, instruction: pick up the cup}
      - {name: place_cup, instruction: put the cup in the box}
  - name: pen
    stages:
      - {name: pick_pen, instruction: pick up the pen}
      - {name: place_pen, instruction: put the pen in the box}
""")
TWICE = parse_task("""
name: twice
stages:
  - name: block
    repeat: 2
    stages:
      - {name: pick, instruction: pick up a block}
      - {name: place, instruction: put the block in the box}
""")
WITH_LID = parse_task("""
name: lid
stages:
  - {name: lid, instruction: open the lid, optional: true}
  - {name: press, instruction: press the button}
  - {name: wipe, instruction: wipe the table, optional: yes}
""")


@st.composite
def plans(draw, most_leaves=7):
    names = (f"s{number}" for number in count())
    orders = st.sampled_from(["", "any"])

    def members(depth):
        return tuple(stage(depth) for _ in range(draw(st.integers(1, 3))))

    def stage(depth):
        name, is_group = next(names), depth < 2 and draw(st.integers(0, 2)) == 0
        return Stage(
            name,
            name,
            holds_until=None if is_group else draw(st.sampled_from([None, None, "end", name])),
            stages=members(depth + 1) if is_group else (),
            order=draw(orders) if is_group else "",
            repeat=draw(st.sampled_from([1, 1, 1, 2])),
            optional=draw(st.integers(0, 3)) == 0,
        )

    try:
        task = Task("t", "t", members(0), draw(orders))
    except StageGuardError:  # All of it is optional.
        task = None
    assume(task and len(task.leaves) <= most_leaves)
    return task
