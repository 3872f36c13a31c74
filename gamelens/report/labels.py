"""What a figure of an explanation says about itself."""

from dataclasses import dataclass

from gamelens.aliases import Array


@dataclass(frozen=True)
class Labels:
    subject: str  # such as "Player 0"
    output: str
    caption: str  # method, background and error
    importance: Array  # (features,), which orders them
    weights: Array | None = None  # (rows,), where some stand for more than others
