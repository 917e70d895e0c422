"""Sizes past which input is refused before any work is spent on it."""

MAX_IMAGE_PIXELS = 8192 * 8192
MAX_JOINTS = 512
MAX_SIGNALS = 64
MAX_STAGES = 256
MAX_STAGE_DEPTH = 8
MAX_TEXT_CHARACTERS = 10_000  # Of one name or instruction, or an episode's id.
MAX_YAML_BYTES = 1024 * 1024
MAX_YAML_VALUES = 20_000
MAX_WORDING_CHARACTERS = 400  # A longer instruction is not parsed, so it must match exactly.
