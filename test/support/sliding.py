"""A tiny task: a block slides across the view."""

from support import datasets

TASK = """\
name: slide
stages:
  - {name: halfway, instruction: slide the block halfway}
  - {name: across, instruction: "slide the <b>block</b> | across"}
"""
HEADER = "episode,stage,start,end\n"
LABELS = HEADER + "".join(f"{n},halfway,0,1.5\n{n},across,1.5,3.2\n" for n in range(3))
FILES = ("data", "--task", "task.yaml", "--labels", "labels.csv")
SMALL = ("--image-size", 64, "--vision-layers", 1, "--language-layers", 1, "--views", 2)


def write(folder, waits=(0, 0, 0)):
    """`waits` delay each episode by some frames, so that the clock cannot tell the stage."""
    datasets.write_lerobot_2(folder / "data", [45 + wait for wait in waits], waits)
    (folder / "task.yaml").write_text(TASK)
    ends = [
        (n, 1.5 + wait / datasets.FPS, 3.2 + wait / datasets.FPS) for n, wait in enumerate(waits)
    ]
    rows = "".join(f"{n},halfway,0,{a:g}\n{n},across,{a:g},{b:g}\n" for n, a, b in ends)
    (folder / "labels.csv").write_text(HEADER + rows)
