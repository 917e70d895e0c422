"""What an instruction asks for."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from stageguard_ros.core.wording.noun import Noun


class Action(str, Enum):
    """Verbs of one action bring about the same end state."""

    PICK = "pick"
    PLACE = "place"
    MOVE = "move"
    RELEASE = "release"
    REMOVE = "remove"
    REACH = "reach"
    TURN_ON = "turn_on"
    TURN_OFF = "turn_off"
    OPEN = "open"
    CLOSE = "close"
    PUSH = "push"
    PULL = "pull"
    PRESS = "press"
    TOUCH = "touch"
    TURN = "turn"
    FLIP = "flip"
    POUR = "pour"
    FILL = "fill"
    WIPE = "wipe"
    WASH = "wash"
    SWEEP = "sweep"
    STIR = "stir"
    SHAKE = "shake"
    CUT = "cut"
    FOLD = "fold"
    UNFOLD = "unfold"
    HANG = "hang"
    COVER = "cover"
    UNCOVER = "uncover"
    PLUG = "plug"
    UNPLUG = "unplug"
    ATTACH = "attach"
    DETACH = "detach"
    TIGHTEN = "tighten"
    LOOSEN = "loosen"
    UNSCREW = "unscrew"
    LOCK = "lock"
    UNLOCK = "unlock"
    GIVE = "give"


@dataclass(frozen=True)
class Goal:
    """An action on an object, which ends up in a `relation` to a destination if there is one.

    `manners` are pairs such as ("grip", "handle"). `leftovers` are words that no rule accounts
    for, so a goal that has any may mean something else altogether.
    """

    action: Action
    object: Noun | None
    relation: str = ""
    destination: Noun | None = None
    source: Noun | None = None
    tool: Noun | None = None
    manners: frozenset[tuple[str, str]] = frozenset()
    negated: bool = False
    leftovers: tuple[str, ...] = ()

    @property
    def thing(self) -> str:
        """In the writer's own words, without the article."""
        return self.object.text if self.object else ""

    @property
    def place(self) -> str:
        return self.destination.text if self.destination else ""

    @property
    def is_plain(self) -> bool:
        """Whether the fields say all that the instruction does."""
        return not self.negated and not self.leftovers

    def same_thing(self, other: Goal) -> bool:
        """Whether both can be about one thing, as "the pot", "the moka pot" and "it" can."""
        ours, theirs = self.object, other.object
        if not ours or not theirs:
            return False
        return ours.is_pronoun or theirs.is_pronoun or ours.fits(theirs) or theirs.fits(ours)
