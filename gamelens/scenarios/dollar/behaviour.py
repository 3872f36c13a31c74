"""Greed, altruism and the response to shocks, as a part of a run's summary or a tournament's result."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle

import pandas as pd

from gamelens.analysis.wording import listing
from gamelens.games import Agent, DivideTheDollar
from gamelens.report.section import Drawings, Section
from gamelens.scenarios.judging import is_shared
from gamelens.scenarios.scenario import Entrant
from gamelens.tournament.divide_the_dollar import Conduct, conduct, shock_response

SHOCK = 0.45  # of the equal share
MOST_LINES = 8


def behaviour(game: DivideTheDollar, entrants: Mapping[str, Entrant], seed: int) -> Section:
    measures = {name: conduct(game, entrant.agent, seed) for name, entrant in entrants.items()}
    shocks = pd.concat(
        pd.DataFrame({"entrant": name, "shock": size} | shock_response(game, entrant.table, entrant.seat, size, seed))
        for name, entrant in entrants.items()
        for size in (-SHOCK / game.players, SHOCK / game.players)
    )

    def drawings() -> Drawings:
        from gamelens.scenarios.dollar.figures import shock_panels

        return {"shock_response": partial(shock_panels, shocks)}

    findings = _in_words({name: own for name, own in measures.items() if entrants[name].trained}, game.players)
    table = pd.DataFrame([{"entrant": name, **own._asdict()} for name, own in measures.items()])
    return Section(findings, {"behaviour": table, "shock_response": shocks}, drawings)


def conduct_of_seats(
    game: DivideTheDollar, agents: Sequence[Agent], names: Sequence[str], seed: int
) -> tuple[dict[str, list[float]], list[str]]:
    """For a run's summary: each measure with an entry for each seat, and the same in words."""
    seats = [conduct(game, agent, seed) for agent in (agents[:1] if is_shared(agents) else agents)]
    measures = dict(zip(names, cycle(seats)))
    columns = {measure: [getattr(own, measure) for own in measures.values()] for measure in Conduct._fields}
    return columns, _in_words(measures, game.players)


def _in_words(measures: Mapping[str, Conduct], players: int) -> list[str]:
    """Seats that share a network get one sentence."""
    alike: dict[str, list[str]] = {}
    for name, own in measures.items():
        alike.setdefault(_described(own, players), []).append(name)
    lines = [
        f"{names[0] if len(names) == 1 else 'Each of ' + listing(names)} {words}" for words, names in alike.items()
    ]
    return lines[:MOST_LINES]


def _described(own: Conduct, players: int) -> str:
    greed, together, first, second = (f"{share:z.0%}" for share in own)
    start = f"takes {greed} of the room that opponents leave, and yields {together} of their overreach"
    if players == 2:
        return f"{start}."
    everyone = "both" if players == 3 else "all"
    return f"{start} when {everyone} overreach, {first} when only the first does and {second} when only the second."
