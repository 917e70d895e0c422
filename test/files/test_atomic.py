import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.files.atomic import atomic_file, atomic_folder, write_json
from support.disks import files_up_to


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


@pytest.mark.parametrize("name", ["a.json", "folder"])
def test_a_write_that_does_not_fit_names_its_path_and_leaves_the_old_one(tmp_path, name):
    def write(size):
        if name == "a.json":
            return write_json(tmp_path / name, "x" * size)
        with atomic_folder(tmp_path / name) as folder:
            return write_json(folder / "a.json", "x" * size)

    write(1)
    before = sorted(tmp_path.rglob("*"))
    with files_up_to(1000), pytest.raises(StageGuardError) as caught:
        write(2000)
    assert str(caught.value).startswith(f"cannot write {tmp_path / name} (File too large); raise")
    assert sorted(tmp_path.rglob("*")) == before
    assert before[-1].read_text() == '"x"\n'


def test_a_place_that_is_taken_by_a_file_is_named(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(OSError, match=r"cannot write .*out/a\.json .*check that path"):
        write_json(tmp_path / "out" / "a.json", 1)


def test_a_failed_read_is_not_blamed_on_the_file_being_written(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"), atomic_file(tmp_path / "a"):
        (tmp_path / "absent").read_bytes()


def test_the_longest_name_can_be_written(tmp_path):
    write_json(path := tmp_path / ("a" * 255), 1)
    assert path.read_text() == "1\n"
