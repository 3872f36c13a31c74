"""The objectives that a game offers to evolution."""

from gamelens.errors import InputError
from gamelens.games import Game
from gamelens.games.objective import Objective, Score, Term

SELFISH = Objective((Term(lambda played, seat, elapsed: played.payoffs[:, seat]),))


def choose_objective(game: Game, name: str | None, against_a_field: bool = False) -> tuple[str, Objective]:
    """By default the game's first."""
    offered = {
        own: score if isinstance(score, Objective) else _as_objective(score) for own, score in game.objectives.items()
    }
    offered.setdefault("selfish", SELFISH)
    name = name or next(iter(offered))
    if name not in offered:
        raise InputError(f"Unknown objective {name!r}. This game offers: {', '.join(offered)}.")
    return name, offered[name].against_a_field() if against_a_field else offered[name]


def _as_objective(score: Score) -> Objective:
    return Objective((Term(lambda played, seat, elapsed: score(played, seat)),))
