"""Whatever stands in `bundle.json` is read or refused briefly, in bounded time and memory."""

import json
import random
import shutil
import tracemalloc

import pytest

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.runtime.bundle import Bundle
from support.caps import capped

SHIPPED = Bundle.find()
TEXT = (SHIPPED.folder / "bundle.json").read_text()
CAP_BYTES = 100e6  # Far above the real cost.

SCALARS = ["null", "true", "0", "-1", "0.5", "1e999", "-1e-999", "NaN", "-Infinity", "9" * 5000]
SCALARS += [str(2**31), str(10**39), "1e300", '""', '"128"', '"../x"', r'"\u0000"', r'"\ud83d"']
CONTAINERS = ["[]", "{}", "[[]]", '{"": {}}', "[null]", '["a", "a"]', '[{"name": 1}]']
LARGE = [json.dumps("x" * 50_000), json.dumps([1] * 5000), json.dumps(["a"] * 5000)]
DEEP = ["[" * depth + "]" * depth for depth in (30, 600, 50_000)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(SHIPPED.folder, tmp_path_factory.mktemp("fuzz") / "bundle")


def refusal(folder, content):
    """Empty if it is read."""
    (folder / "bundle.json").write_bytes(content)
    message = ""
    try:
        with capped():
            manifest = Bundle.find(folder).manifest
    except StageGuardError as error:
        message = str(error).replace(str(folder), "")
        assert "bundle.json" in message
        assert len(message) < 400
    else:
        sizes = manifest.image_size, manifest.text_tokens, manifest.inputs.joint_features
        assert sizes == (128, 48, 33)
        assert 0 <= manifest.calibration.apply(0.5) <= 1
    return message


def with_one_change(rng):
    """A key is left out, or a value at any depth is replaced."""
    data = parent = json.loads(TEXT)
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (parent[key] and isinstance(parent[key], dict | list)) or rng.random() < 0.25:
            break
        parent = parent[key]
    parent[key] = "HERE"
    if rng.random() < 0.15:
        del parent[key]
    return json.dumps(data).replace('"HERE"', rng.choice(SCALARS + CONTAINERS + LARGE + DEEP))


def test_any_value_in_any_field(folder):
    rng = random.Random(0)
    refused = [bool(refusal(folder, with_one_change(rng).encode())) for _ in range(400)]
    assert 200 < sum(refused) < 400


def test_any_damage_to_its_bytes(folder):
    rng = random.Random(0)
    for _ in range(100):
        content, at = bytearray(TEXT.encode()), rng.randrange(len(TEXT) - 2)
        assert refusal(folder, content[:at])
        content[at : at + rng.randrange(4)] = rng.randbytes(rng.randrange(4))
        refusal(folder, content)


def nested_repeats(levels):
    inner = {"stages": [nested_repeats(levels - 1)]} if levels else {"instruction": "go"}
    return {"name": f"level_{levels}", "repeat": 200, **inner}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"added": " " * (5 << 20)}, "over 4 MiB"),
        ({"added": json.loads(DEEP[1])}, "nested over"),
        ({"tasks": [{"name": "a"}] * 20_000}, "over 256 tasks"),
        ({"tasks": [{"name": "a", "stages": [nested_repeats(5)]}]}, "256"),
        ({"image_size": 2**40}, "'image_size'"),
        ({"verified": ["a"] * 20_000}, "'verified'"),
    ],
)
def test_absurd_sizes_are_refused_before_anything_is_made_of_them(folder, changes, message):
    content = json.dumps(json.loads(TEXT) | changes).encode()
    tracemalloc.start()
    try:
        assert message in refusal(folder, content)
        assert tracemalloc.get_traced_memory()[1] < CAP_BYTES
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_that_an_editor_saved_again_is_the_same(folder, encoding):
    (folder / "bundle.json").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert Bundle.find(folder).manifest == SHIPPED.manifest


@pytest.mark.parametrize("name", ["~no_such_user/m", "a" * 300, "\0", "\ud83d", ".."], ids=len)
def test_any_name_that_is_no_bundle_is_refused(name):
    with pytest.raises(StageGuardError, match="is not a bundle"):
        Bundle.find(name)
