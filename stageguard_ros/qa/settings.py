"""How many questions are built, and how they are split."""

from dataclasses import dataclass

from stageguard_ros.core.settings import Schema, setting


@dataclass(frozen=True)
class BuildSettings(Schema):
    per_family: int = setting(1000, "Most questions in one family.", (2, 10**7))
    test_share: float = setting(0.15, "Share of each task's recordings held out.", (0.0, 1.0))
    seed: int = setting(0, "Seed of the split and of all sampling.", (0, 2**31))
