"""YAML that users type, as mappings, lists and text, within limits on what it expands to."""

import re
from collections.abc import Hashable
from typing import Any

import yaml

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.core.limits import MAX_TEXT_CHARACTERS, MAX_YAML_BYTES, MAX_YAML_VALUES

_MAX_DEPTH = 64
_TAG = "tag:yaml.org,2002:"
# A ROS string can carry neither half a character nor a NUL, and terminals obey other controls.
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as typed, so that a stage named `on` or `010` keeps its name.

    An alias counts as all that it stands for, since a few of them can stand for gigabytes.
    """

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._values = self._characters = self._depth = 0
        self._sizes: dict[yaml.Node, tuple[int, int]] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, values, characters = self.peek_event(), self._values, self._characters
        line = f"line {event.start_mark.line + 1}"
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise StageGuardError(f"{line} nests too deeply; flatten it")
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            if isinstance(node, yaml.ScalarNode):
                node.value = _checked_text(node.value, line)
                self._characters += len(node.value)
            elif isinstance(node, yaml.MappingNode):
                _check_keys(node)
            self._sizes[node] = self._values + 1 - values, self._characters - characters
        elif node not in self._sizes:
            raise StageGuardError(f"{line} has an alias of what it is part of; write it out")
        self._values = values + self._sizes[node][0]
        self._characters = characters + self._sizes[node][1]
        if self._values > MAX_YAML_VALUES or self._characters > MAX_YAML_BYTES:
            raise StageGuardError(
                f"by {line}, with any aliases written out, it is over the limit of "
                f"{MAX_YAML_VALUES} values or {MAX_YAML_BYTES >> 20} MiB; shorten it"
            )
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        return {"null" if key is None else key: value for key, value in mapping.items()}


def _as_typed(loader: _TextLoader, node: Any) -> object:
    return loader.construct_scalar(node)


for _name in ("bool", "int", "float", "timestamp", "value"):
    _TextLoader.add_constructor(_TAG + _name, _as_typed)
for _name in ("binary", "omap", "pairs", "set"):
    del _TextLoader.yaml_constructors[_TAG + _name]


def _checked_text(text: str, line: str) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise StageGuardError(
            f"{line} has a text of over {MAX_TEXT_CHARACTERS} characters; shorten it"
        )
    # JSON writes an emoji as two escapes, which PyYAML leaves apart.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    if found := _NOT_TEXT.search(text):
        raise StageGuardError(
            f"{line} has the escape {found[0]!a}, which is no printable character; remove "
            "it, or use single quotes if the backslash is meant"
        )
    return text


def _check_keys(node: yaml.MappingNode) -> None:
    seen = set()
    for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
        if key.value in seen:
            raise StageGuardError(
                f"line {key.start_mark.line + 1} repeats the key '{key.value}'; "
                "remove one, or add the '-' that starts a new entry"
            )
        seen.add(key.value)


def parse_yaml(text: str) -> object:
    if len(text) > MAX_YAML_BYTES:
        raise StageGuardError(f"is over the limit of {MAX_YAML_BYTES >> 20} MiB; shorten it")
    try:
        return yaml.load(text, _TextLoader)
    except (ValueError, OverflowError) as error:  # PyYAML leaves its numbers to `chr` and `int`.
        raise StageGuardError(
            "has a \\U escape that is no character, or a directive that is no version; correct it"
        ) from error
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1} " if mark else ""
        raise StageGuardError(
            f"{where}is not valid YAML ({getattr(error, 'problem', None) or error}); "
            "indent with spaces, and quote text that contains ': ' or '['"
        ) from error
