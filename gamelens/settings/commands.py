"""The settings of each command, with their defaults and limits."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from gamelens import search_defaults
from gamelens.settings.base import Settings

SeedNumber = Annotated[int, Field(ge=0, lt=2**32)]
Share = Annotated[float, Field(ge=0, le=1)]


class EvolveSettings(Settings):
    seed: SeedNumber = 0
    game: str | None = None  # the name of a user's game, which is never imported from here
    objective: str | None = Field(None, min_length=1)
    against: tuple[str, ...] | None = None  # entrants by name; a user's agents come only from the command
    hidden: tuple[Annotated[int, Field(ge=1, le=1024)], ...] = search_defaults.HIDDEN
    generations: int = Field(search_defaults.GENERATIONS, ge=1, le=100_000)
    population: int = Field(search_defaults.POPULATION, ge=4, le=4096)
    matches: int = Field(search_defaults.MATCHES, ge=1, le=4096)
    step_size: float = Field(search_defaults.STEP_SIZE, gt=0, le=100)
    checkpoint_every: int = Field(50, ge=1)


class ExplanationSettings(Settings):
    """What surrogate and direct explanations share."""

    CHOICES: ClassVar[tuple[str, ...]] = ()  # those that get a folder of their own
    seed: SeedNumber = 0
    run: int = Field(0, ge=0)
    checkpoint: int | None = Field(None, ge=0)
    output: str | None = None
    background: str | None = None  # "self-play", "outsiders" or a file
    explained_rows: int | None = Field(None, ge=1, le=100_000)
    background_rows: int | None = Field(None, ge=1, le=100_000)
    features: tuple[str, ...] | None = None
    encoding: str | None = None  # of the user's text files; UTF-8 by default
    verbatim: bool | None = None  # NA among text, and 01234, stay as typed
    takes: Literal["arrays", "tensors", "frames"] | None = None  # the form of the rows that a user's function needs
    whole_numbers: Literal["choices", "amounts"] | None = None


class SurrogateSettings(ExplanationSettings):
    CHOICES: ClassVar = ("trees", "plain", "path_dependent")
    trees: Literal["xgboost", "random-forest"] = "xgboost"
    plain: bool = False
    path_dependent: bool = False
    max_error: float = Field(0.05, gt=0, le=100)
    noise: Share = 0.03
    dataset_rows: int = Field(2000, ge=100, le=1_000_000)
    target: str | None = None
    group: str | None = None
    time: str | None = None


class ExplainSettings(ExplanationSettings):
    CHOICES: ClassVar = ("method", "summarise", "instance")
    method: Literal["auto", "exact", "interpolation", "permutation", "kernel", "sampling", "partition"] = "auto"
    budget: int | None = Field(None, ge=1)
    tolerance: float | None = Field(None, gt=0)
    stochastic: bool = False
    instance: str | None = None
    summarise: Literal["kmeans", "sample"] | None = None
    weights: str | None = None  # a column of the background
    groups: dict[str, tuple[str | int, ...]] | None = None


class CompareSettings(ExplanationSettings):
    of: Literal["actions", "gap"] | None = None  # by default the actions
    every_replicate: bool | None = None  # by default true, unless `run` picks one


class PayoffSettings(Settings):
    CHOICES: ClassVar = ("of", "among", "stand_in", "removal", "per")  # those that get a folder of their own
    seed: SeedNumber = 0
    run: int = Field(0, ge=0)
    checkpoint: int | None = Field(None, ge=0)
    of: Literal["inputs", "agents", "gap"] = "inputs"
    among: tuple[str, ...] | None = None  # "self-play", "outsiders" or entrants; a user's come only from the command
    stand_in: str | None = None
    background: str | None = None  # "self-play", "outsiders" or a file
    encoding: str | None = None
    removal: Literal["interventional", "conditional"] = "interventional"
    per: Literal["round", "match"] | None = None
    groups: dict[str, tuple[str | int, ...]] | None = None
    matches: int | None = Field(None, ge=64)
    tolerance: float | None = Field(None, gt=0)

    @property
    def place(self) -> ExplanationSettings:
        """Which replicate and checkpoint of a run's agents are meant."""
        return ExplanationSettings.load(run=self.run, checkpoint=self.checkpoint)


class TournamentSettings(Settings):
    seed: SeedNumber = 0
    entrants: tuple[str, ...] | None = None  # scripted players; a user's agents come only from the command
    players: int | None = Field(None, ge=2, le=100)  # these three default to what the runs were trained on
    subsidy: Share | None = None
    rounds: int | None = Field(None, ge=1, le=10_000)
    noise: Share = 0.0
    matches: int | None = Field(None, ge=2, le=1_000_000)  # of each line-up
    max_lineups: int = Field(20_000, ge=100, le=1_000_000)
    population: int = Field(50, ge=2, le=10_000)  # of the Moran process
    selection: float | None = Field(None, ge=0, le=1e30)  # by default the scenario's
    simplex: tuple[str, str, str] | None = None
    exploit: bool = False
