"""The four kinds of model that a turn can ask for."""

from enum import StrEnum


class Tier(StrEnum):
    FAST = "fast"
    DEFAULT = "default"
    SMART = "smart"
    CODING = "coding"

    @classmethod
    def named(cls, name: object) -> "Tier | None":
        spelt = str(name).strip().lower()
        return cls.DEFAULT if spelt == "balanced" else next((tier for tier in cls if tier == spelt), None)
