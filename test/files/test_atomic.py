import pytest

from stageguard_ros.files.atomic import atomic_file, atomic_folder


def fail_midway(context, name=""):
    with context as partial:
        (partial / name).write_text("half")
        raise KeyboardInterrupt


def test_an_interrupted_write_leaves_the_old_file_and_no_litter(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail_midway(atomic_file(tmp_path / "a"))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    with atomic_folder(tmp_path / "b") as folder:
        (folder / "old").touch()
    with pytest.raises(KeyboardInterrupt):
        fail_midway(atomic_folder(tmp_path / "b"), "new")
    assert [path.name for path in tmp_path.rglob("*")] == ["b", "old"]
    with atomic_folder(tmp_path / "b") as folder:
        (folder / "new").touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["b", "new"]
