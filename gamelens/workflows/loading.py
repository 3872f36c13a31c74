"""Games and trained agents, from a run folder."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np

from gamelens.agents import Agent, NeuralPlayer
from gamelens.agents.bidding import Bidder
from gamelens.errors import InputError
from gamelens.games import DivideTheDollar, Game, check_agent, check_game
from gamelens.games.conformance import fingerprint
from gamelens.games.lineup import as_agent, feature_columns
from gamelens.runs.auction_settings import TrainSettings
from gamelens.runs.files import digest
from gamelens.runs.folder import RunFolder
from gamelens.runs.settings import EvolveSettings
from gamelens.runs.user_code import load_reference, reference_digest, split_reference
from gamelens.workflows.auction_setup import auction_game

DOLLAR_SETTINGS = {"players", "memory", "subsidy", "noise", "rounds"}
TRAINED_FOR = {
    "field": "The `field` objective pays for fairness, and for grabbing and yielding among outsiders: "
    "such behaviour is trained for, and no evidence of emergence.",
    "team": "The `team` objective pays for fairness: fair play is trained for, and no evidence of emergence.",
    "selfish": "The `selfish` objective pays each player its own payoff and nothing else.",
}


def load_agent(folder: Path | str, agent: int = 0, *, run: int = 0, checkpoint: int | None = None) -> Any:
    """A trained agent: by default the final one of the first replicate."""
    return TrainedRun(folder).agent(agent, run, checkpoint)


def agent_file(agent: int, run: int = 0, checkpoint: int | None = None) -> str:
    parts = [f"run_{run}/" * (run > 0), f"checkpoint_{checkpoint}/" * (checkpoint is not None)]
    return f"agents/{''.join(parts)}agent_{agent}.npz"


def dollar_game(settings: EvolveSettings) -> DivideTheDollar:
    return DivideTheDollar(**settings.model_dump(include=DOLLAR_SETTINGS))


def user_game(game: str | Game) -> Game:
    """A game, or FILE.py:NAME of a game or of a class or function that makes one without arguments."""
    found = load_reference(game) if isinstance(game, str) else game
    try:
        found = found() if callable(found) and not isinstance(found, Game) else found
    except TypeError as error:
        raise InputError(f"{game} cannot be made without arguments: {error}") from error
    if not isinstance(found, Game):
        raise InputError(f"{game} must be a gamelens.games.Game, not {type(found).__name__}.")
    check_game(found)
    return found


def user_agent(reference: str, game: Game) -> Agent:
    """FILE.py:NAME of an agent, of a class that takes the game or nothing, or of a function of the visible features."""
    found = load_reference(reference)
    if isinstance(found, type):
        found = found(game) if inspect.signature(found).parameters else found()
    agent = as_agent(game, found)
    check_agent(agent, game)
    return agent


def trained_for(game: str, objective: str) -> list[str]:
    if objective == "selfish" or (game == "DivideTheDollar" and objective in TRAINED_FOR):
        return [TRAINED_FOR[objective]]
    return [f"What the `{objective}` objective pays for is trained for, and no evidence of emergence."]


class TrainedRun:
    """A finished run of `evolve` or `train`."""

    def __init__(self, path: Path | str) -> None:
        self.folder = RunFolder(path)
        if self.folder.kind not in ("evolve", "train"):
            raise InputError(f"{path} holds results of `gamelens {self.folder.kind}`, not trained agents.")
        self.folder.require_finished()
        self.path, self.summary = self.folder.path, self.folder.summary
        self.names: list[str] = self.summary["agents"]
        self.checkpoints: list[int] = self.summary["checkpoints"]
        self.notes = (
            trained_for(self.summary["game"], self.summary["objective"]) if self.folder.kind == "evolve" else []
        )
        self.runs: int = self.summary.get("runs", 1)
        self.settings = self.folder.settings

    def file(self, agent: int, run: int = 0, checkpoint: int | None = None) -> str:
        for what, wanted, offered in (
            ("agent", agent, range(len(self.names))),
            ("run", run, range(self.runs)),
            ("checkpoint", checkpoint, (None, *self.checkpoints)),
        ):
            if wanted not in offered:
                listed = ", ".join(str(one) for one in offered if one is not None) or "none"
                raise InputError(f"{self.path} has no {what} {wanted!r}. It has: {listed}.")
        return agent_file(agent, run, checkpoint)

    def agent(self, agent: int, run: int = 0, checkpoint: int | None = None) -> Any:
        kind = Bidder if self.folder.kind == "train" else NeuralPlayer
        return kind.from_arrays(self.folder.arrays(self.file(agent, run, checkpoint)))

    def agents(self, run: int = 0, checkpoint: int | None = None) -> list[Agent]:
        return [self.agent(agent, run, checkpoint) for agent in range(len(self.names))]

    def digest(self, run: int = 0, checkpoint: int | None = None) -> str:
        """Changes when the agents do."""
        return digest(b"".join(self.folder.read(self.file(k, run, checkpoint)) for k in range(len(self.names))))

    def game(self, given: str | Game | None = None) -> Game:
        """A user's game must be given again, because loading a run executes no code."""
        named = self.settings.get("game")
        if named is None:
            if given is not None:
                raise InputError(f"{self.path} was trained on a built-in game, so leave out --game.")
            if self.folder.kind == "train":
                return auction_game(TrainSettings.load(self.settings))
            return dollar_game(EvolveSettings.load(self.settings))
        if given is None:
            raise InputError(f"{self.path} was trained on the game {named}. Name it again with --game FILE.py:NAME.")
        game = user_game(given)
        if (type(game).__name__, game.players) != (self.summary["game"], len(self.names)):
            raise InputError(
                f"{self.path} was trained on {self.summary['game']} with {len(self.names)} players, "
                f"not on {type(game).__name__} with {game.players}."
            )
        feature_columns(game, self.agent(0).feature_names)
        manifest = self.folder.manifest
        # Another NumPy may draw other numbers, and so another fingerprint, from the same rules.
        if manifest["versions"]["numpy"] == np.__version__:
            then, now = manifest["settings"]["digests"]["the rules"], fingerprint(game)
            if len(then) != len(now) or not np.allclose(then, now, 1e-4, 1e-4):
                raise InputError(
                    f"The game plays differently than when {self.path} was trained. Restore it, or evolve anew."
                )
        return game


class OwnAgent(TrainedRun):
    """A user's agent in the place of a run: it fills every seat of the user's game, or of Divide the Dollar."""

    def __init__(self, reference: str, game: str | Game | None) -> None:
        if game is None:
            found = load_reference(reference)
            if not (isinstance(found, Agent) or (isinstance(found, type) and issubclass(found, Agent))):
                raise InputError(
                    "--model needs --rows, a CSV file of the rows to explain, or a --game to meet them in."
                )
        self._game = DivideTheDollar() if game is None else user_game(game)
        self._agent = user_agent(reference, self._game)
        files = [reference_digest(one) for one in (reference, game) if isinstance(one, str)]
        self.path, self.names = Path("runs"), [split_reference(reference)[1]]
        self.checkpoints, self.runs, self.notes = [], 1, []
        self._digest = digest(repr([self.names, fingerprint(self._game, self._agent), files]).encode())

    def agents(self, run: int = 0, checkpoint: int | None = None) -> list[Agent]:
        self.file(0, run, checkpoint)
        return [self._agent] * self._game.players

    def digest(self, run: int = 0, checkpoint: int | None = None) -> str:
        return self._digest

    def game(self, given: str | Game | None = None) -> Game:
        return self._game


def open_agents(source: Path | str, game: str | Game | None) -> TrainedRun:
    """A run folder, or a user's agent as FILE.py:NAME."""
    return OwnAgent(source, game) if isinstance(source, str) and ".py:" in source else TrainedRun(source)
