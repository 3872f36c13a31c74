"""How the prisoner's dilemma is set up, and whom its players meet."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

from pydantic import Field

from gamelens.agents import Agent
from gamelens.agents.dilemma import SCRIPTED
from gamelens.errors import InputError
from gamelens.games.dilemma import MAX_MEMORY, PrisonersDilemma
from gamelens.scenarios.scenario import LEAST_MEMORY, Scenario, is_as_made
from gamelens.settings.base import Config
from gamelens.settings.commands import EvolveSettings, Share, TournamentSettings

PAYOFFS = ("reward", "punishment", "temptation", "sucker")
RULES = ("memory", "noise", "rounds", *PAYOFFS)


class DilemmaSettings(EvolveSettings):
    memory: int = Field(2, ge=1, le=MAX_MEMORY)
    noise: Share = 0.0
    rounds: int = Field(200, ge=1, le=10_000)
    reward: float = 3.0
    punishment: float = 1.0
    temptation: float = 5.0
    sucker: float = 0.0
    # Choices make fitness a staircase, which wants longer steps, and a fixed field needs fewer generations.
    generations: int = Field(60, ge=1, le=100_000)
    step_size: float = Field(0.5, gt=0, le=100)
    checkpoint_every: int = Field(20, ge=1)


class DilemmaScenario(Scenario[PrisonersDilemma]):
    name = "dilemma"

    def settings(self, config: Config, flags: Mapping[str, Any]) -> DilemmaSettings:
        return DilemmaSettings.load(config, **flags)

    def game(self, settings: DilemmaSettings) -> PrisonersDilemma:
        return PrisonersDilemma(**settings.model_dump(include={*RULES}))

    def rules(self, game: PrisonersDilemma) -> dict[str, Any]:
        return {name: getattr(game, name) for name in RULES}

    def is_built_in(self, game: PrisonersDilemma) -> bool:
        return is_as_made(game, PrisonersDilemma(**self.rules(game)))

    def entrants(self, game: PrisonersDilemma) -> dict[str, Callable[[], Agent]]:
        return {name: partial(make, game) for name, make in SCRIPTED.items()}

    def usual_field(self, game: PrisonersDilemma) -> Sequence[str]:
        return list(SCRIPTED)

    def situation(self, game: PrisonersDilemma, seat: int) -> Hashable:
        return None  # both seats are alike

    def facts(self, game: PrisonersDilemma) -> dict[str, object]:
        return {name: getattr(game, name) for name in PAYOFFS}

    def tournament_game(self, games: Sequence[PrisonersDilemma], settings: TournamentSettings) -> PrisonersDilemma:
        """With the longest memory and matches of any run."""
        if settings.subsidy is not None:
            raise InputError("--subsidy does not apply to this game.")
        games = games or [PrisonersDilemma()]
        memory, rounds = max(LEAST_MEMORY, *(game.memory for game in games)), max(game.rounds for game in games)
        payoffs = [getattr(games[0], name) for name in PAYOFFS]
        return PrisonersDilemma(memory, settings.noise, settings.rounds or rounds, *payoffs)
