"""Users' games and agents, from objects or from FILE.py:NAME, checked against the engine's contract."""

import inspect
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gamelens.errors import InputError
from gamelens.games import Agent, Game, check_agent, check_game
from gamelens.games.agent import Player
from gamelens.games.lineup import as_agent
from gamelens.runs.user_code import UserCode, is_reference
from gamelens.scenarios import BUILT_IN, DEFAULTS, scenario_named
from gamelens.scenarios.scenario import EVERYONE, NO_ONE, Scenario

Entry = Player | type[Agent] | str  # whatever can be made an agent; text names a scripted one
Entries = Mapping[str, Entry] | Sequence[Entry] | Entry
Against = Entries | None
GameSource = str | Game | type[Game] | None  # a built-in game's name, FILE.py:NAME, or the user's own


@dataclass(frozen=True)
class ChosenGame:
    """What `game=` or --game names. A built-in game has only a scenario, since settings give its rules."""

    scenario: Scenario | None = None
    own: Game | None = None
    name: str | None = None  # of a user's game, as a run records it
    code: UserCode | None = None  # if that came from a file

    @property
    def rules(self) -> dict[str, Any]:
        """What a run must record of a game that is an object. One from a file has its source recorded."""
        return self.scenario.rules(self.own) if self.scenario and self.own and not self.code else {}

    def other_rules(self, settings: Mapping[str, Any]) -> str:
        """How the game contradicts these settings, if it does."""
        rules = self.scenario.rules(self.own) if self.scenario and self.own else {}
        return ", ".join(
            f"{name} is {settings[name]}, but the given game has {value}"
            for name, value in rules.items()
            if settings.get(name) not in (None, value)
        )

    def as_built_in(self) -> "ChosenGame":
        """An object that is just a built-in game stands for that game, with `rules` as its settings."""
        is_built_in = self.scenario and self.own and not self.code and self.scenario.is_built_in(self.own)
        return ChosenGame(self.scenario) if is_built_in else self

    def scenario_for(self, command: str) -> Scenario:
        if self.scenario is None:
            return scenario_named(DEFAULTS[command])
        if self.scenario.command != command:
            raise InputError(f"That game is trained by `gamelens {self.scenario.command}`, not by `{command}`.")
        return self.scenario


def choose_game(game: GameSource, code: UserCode) -> ChosenGame:
    """A user's game may also be a class or function that makes one without arguments."""
    if game is None:
        return ChosenGame()
    if isinstance(game, str) and game in BUILT_IN:
        return ChosenGame(scenario_named(game))
    if isinstance(game, str) and ".py" not in game:
        raise InputError(f"There is no game {game!r}. Give {', '.join(BUILT_IN)}, or your own as FILE.py:NAME.")
    found = code.load(game) if isinstance(game, str) else game
    try:
        found = found() if callable(found) and not isinstance(found, Game) else found
    except TypeError as error:
        raise InputError(f"{game} cannot be made without arguments: {error}") from error
    if not isinstance(found, Game):
        raise InputError(f"{game} must be a gamelens.games.Game, not {type(found).__name__}.")
    check_game(found)
    if isinstance(game, str):
        return ChosenGame(scenario_named(found.scenario), found, Path(game).name, code)
    return ChosenGame(scenario_named(found.scenario), found, type(found).__name__)


def checked_agent(agent: Entry, game: Game, explainable: bool = False, seat: int = 0) -> Agent:
    """From an agent, a class that takes the game or nothing, a function of the visible features, or a name."""
    if isinstance(agent, str):
        return scenario_named(game.scenario).entrant(agent, game)
    agent = made_agent(agent, game)
    check_agent(agent, game, seat=seat, explainable=explainable)
    return agent


def made_agent(agent: Player | type[Agent], game: Game) -> Agent:
    if isinstance(agent, type):
        agent = agent(*([game] if inspect.signature(agent).parameters else []))
    return as_agent(game, agent)


def named_entries(
    given: Against, in_settings: Sequence[str] | None, scenario: Scenario, game: Game
) -> dict[str, Entry]:
    """The field that is `given`, or else that of the settings, or else the game's usual one."""
    if given is None and (own := list(filter(is_reference, in_settings or ()))):
        raise InputError(f"The settings name {own[0]}, but run no code. Pass it with --against.")
    given = (in_settings or scenario.usual_field(game)) if given is None else given
    entries = by_name(given, scenario, game)
    if NO_ONE in entries:
        raise InputError(f"The name {NO_ONE!r} stands for no field. Give that entrant another.")
    if entries and game.players == 1:
        raise InputError("This game has a single seat, so there is no one to play against.")
    return entries


def by_name(given: Entries, scenario: Scenario, game: Game) -> dict[str, Entry]:
    """Entries without names get those of their classes or functions, numbered where they repeat."""
    if isinstance(given, Mapping):
        if not all(isinstance(name, str) for name in given):
            raise InputError(f"The names of entrants must be text, not {list(given)}.")
        return dict(given)
    entries: dict[str, Entry] = {}
    for entry in given if isinstance(given, Sequence) and not isinstance(given, str) else [given]:
        if isinstance(entry, str):
            for own_name in scenario.entrants(game) if entry == EVERYONE else [entry]:
                if entries.setdefault(label := Path(own_name).name, own_name) != own_name:
                    raise InputError(f"Two entrants would be called {label}. Rename one of them, or its file.")
        else:
            names = (name_of(entry) if k == 1 else f"{name_of(entry)} {k}" for k in itertools.count(1))
            entries[next(name for name in names if name not in entries)] = entry
    entries.pop(NO_ONE, None)
    return entries


def field_of(entries: Mapping[str, Entry], game: Game, code: UserCode) -> dict[str, Agent]:
    return {
        name: checked_agent(code.load(str(entry)) if is_reference(entry) else entry, game)
        for name, entry in entries.items()
    }


def name_of(thing: object) -> str:
    """For sentences about a user's model or agent."""
    name = thing if isinstance(thing, str) else getattr(thing, "__name__", type(thing).__name__)
    return "The function" if name == "<lambda>" else name


def plain_name(thing: object) -> str:
    """For the middle of a sentence."""
    return name_of(thing).replace("The function", "the function")
