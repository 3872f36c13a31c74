"""An environment with a policy for each of its agents."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gymnasium.utils import EzPickle
from gymnasium.utils.env_checker import data_equivalence

from gamelens.environments.evidence import LONGEST_EPISODE, Evidence, evidence_of
from gamelens.environments.game import EnvironmentGame
from gamelens.environments.options import PolicyOptions, by_agent
from gamelens.environments.seat import Seat, seated, settings_of
from gamelens.environments.source import Source
from gamelens.errors import InputError
from gamelens.policies.policy import Policy
from gamelens.policies.reading import read_policy


class Cast:
    def __init__(self, options: PolicyOptions, name: str, seed: int, resolve: Callable[[Any], Any]) -> None:
        """`name` is the environment's. `resolve` turns FILE.py:NAME into its object, and leaves all else as it is."""
        env = resolve(options.env)
        self.options, self.seed, self.source = options, seed, Source(env, name)
        _require_true_copies(env, self.source)
        self.agents = self.source.agents
        self.given = by_agent(options.policy, self.agents, "--policy")
        normalisers = by_agent(options.normalise, self.agents, "--normalise")
        self._settings = [
            replace(setting, normalise=own, returns=options.returns, masks=options.masks)
            for setting, own in zip(settings_of(self.source, seed), normalisers, strict=True)
        ]
        read: dict[tuple[int, int, str], Policy] = {}
        self.policies = []
        for given, setting in zip(self.given, self._settings, strict=True):
            key = id(given), id(setting.normalise), f"{setting.observation_space} {setting.action_space}"
            read[key] = read.get(key) or read_policy(resolve(given), setting)
            self.policies.append(read[key])
        self._played: dict[int, tuple[EnvironmentGame, Evidence]] = {}

    def played(self, position: int) -> tuple[EnvironmentGame, Evidence]:
        """One agent's game, and how it fares there."""
        if position not in self._played:
            seats = [self._seat(k, is_named=k == position) for k in range(len(self.agents))]
            seat, max_steps = seats.pop(position), self.options.max_steps
            limit = max_steps or self.source.step_limit
            game = EnvironmentGame(self.source, seat, seats, limit or LONGEST_EPISODE, truncates=bool(max_steps))
            evidence = evidence_of(game, self.seed)
            game.rounds = limit or evidence.ample_rounds
            self._played[position] = game, evidence
        return self._played[position]

    def _seat(self, position: int, is_named: bool) -> Seat:
        """The user's names for features and actions are for the agent that is explained."""
        features, actions = (self.options.features, self.options.actions) if is_named else (None, None)
        try:
            return seated(self.agents[position], self.policies[position], self._settings[position], features, actions)
        except InputError as error:
            if len(self.agents) == 1:
                raise
            raise InputError(f"For {self.agents[position]}: {error} Name one --agent at a time.") from None


def _require_true_copies(env: Any, copies: Source) -> None:
    """A copy of an EzPickle, as MuJoCo's, Box2D's and PettingZoo's are, is made anew from its first arguments."""
    if not isinstance(getattr(env, "unwrapped", None), EzPickle):
        return
    original = Source(lambda: env, copies.name)
    first, again, copied = ([own.samples for own in settings_of(each, 0)] for each in (original, original, copies))
    if data_equivalence(first, again) and not data_equivalence(first, copied):
        raise InputError(
            f"A copy of {copies.name} loses what was changed after it was made. Give a function that makes it."
        )
