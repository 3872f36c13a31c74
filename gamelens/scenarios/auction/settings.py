"""The settings of `gamelens train`: AuctionGym's file format, with our additions."""

from collections import Counter
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from gamelens.errors import RESERVED_NAMES, InputError
from gamelens.runs.user_code import name_in
from gamelens.settings.base import Config, Settings
from gamelens.settings.commands import SeedNumber

THESIS_WEIGHTS = (-4, -2, -1, 0, 1, 2, 4, 8)
HIDDEN_FEATURES = 2
MAX_AGENTS = 1000
MAX_CELLS = 100_000_000  # of one iteration's arrays, and of the catalogues
MAX_ROUNDS = 10**10  # of a whole run
MAX_SAVED_BIDDERS, MAX_SAVED_WEIGHTS, MAX_METRIC_ROWS = 500_000, 100_000_000, 5_000_000  # which a run holds in memory
CELLS_OF_A_TURN = 20  # its outputs and feedback, beside its context and its items
USUAL_SIGMA = 0.045
LEAST_SIGMA = 1e-4  # any less counts as none: single precision could not tell the draws from their mean
EXPLORING = {"gamma_sigma": USUAL_SIGMA, "init_gamma": 1.0}
AUCTIONS = {"first": "FirstPrice", "second": "SecondPrice"}
ESTIMATORS = {
    "dm": ("ValueLearningBidder", {"inference": "policy"}),
    "ips": ("PolicyLearningBidder", {"loss": "PPO"}),
    "dr": ("DoublyRobustBidder", {}),
}


class _Typed(Settings):
    """A `type` and its `kwargs`. The arguments that the type takes get their defaults, and others are refused."""

    TAKES: ClassVar[dict[str, dict[str, Any]]]
    type: str

    @model_validator(mode="before")
    @classmethod
    def _fill_arguments(cls, values: Any) -> Any:
        if (
            not isinstance(values, dict)
            or "type" not in values
            or not isinstance(given := values.get("kwargs", {}), dict)
        ):
            return values
        if (defaults := cls.TAKES.get(str(values["type"]))) is None:
            raise ValueError(f"unknown type {values['type']!r}. Choose from: {', '.join(cls.TAKES)}")
        given = {name: value for name, value in given.items() if value is not None}
        if unknown := [name for name in given if name not in defaults]:
            takes = ", ".join(defaults) or "no arguments"
            raise ValueError(f"kwargs has {unknown[0]!r}, but {values['type']} takes {takes}")
        # AuctionGym evaluates its arguments, so its files put quotes inside strings.
        given = {name: value.strip("\"'") if isinstance(value, str) else value for name, value in given.items()}
        return values | {"kwargs": defaults | given}


class AllocatorArguments(Settings):
    embedding_size: int | None = None
    num_items: int | None = None
    thompson_sampling: bool | None = None


class AllocatorSettings(_Typed):
    TAKES: ClassVar = {
        "OracleAllocator": {},
        "PyTorchLogisticRegressionAllocator": {"embedding_size": None, "num_items": None, "thompson_sampling": True},
    }
    kwargs: AllocatorArguments


class BidderArguments(Settings):
    gamma_sigma: float | None = Field(None, ge=0, le=1)
    init_gamma: float | None = Field(None, ge=0, le=2)
    inference: Literal["search", "policy"] | None = None
    loss: Literal["REINFORCE", "REINFORCE_offpolicy", "PPO", "TRPO"] | None = None

    @property
    def explores_late(self) -> bool:
        """In AuctionGym `gamma_sigma` is a learner's noise before its first update. None teaches nothing."""
        return self.gamma_sigma is not None and self.gamma_sigma < LEAST_SIGMA


class BidderSettings(_Typed):
    TAKES: ClassVar = {
        "TruthfulBidder": {},
        "EmpiricalShadedBidder": EXPLORING,
        "ValueLearningBidder": EXPLORING | {"inference": "search"},
        "PolicyLearningBidder": EXPLORING | {"loss": "PPO"},
        "DoublyRobustBidder": EXPLORING,
    }
    kwargs: BidderArguments


class AgentSettings(Settings):
    name: str = Field("Bidder", min_length=1)
    num_copies: int | None = Field(None, ge=1, le=MAX_AGENTS)
    num_items: int = Field(12, ge=1, le=1000)
    memory: int = Field(0, ge=0, le=1_000_000)
    allocator: AllocatorSettings = AllocatorSettings.model_validate({"type": "PyTorchLogisticRegressionAllocator"})
    bidder: BidderSettings = BidderSettings.model_validate({"type": "DoublyRobustBidder"})


class FeatureSettings(Settings):
    TAKES: ClassVar = {
        "normal": {"mean", "variance"},
        "uniform": {"low", "high"},
        "binary": set(),
        "categorical": {"classes"},
    }
    name: str | None = Field(None, min_length=1)
    distribution: Literal["normal", "uniform", "binary", "categorical"] = "normal"
    weight: float = Field(1.0, ge=-1e6, le=1e6)
    mean: float | None = Field(None, ge=-1e6, le=1e6)
    variance: float | None = Field(None, ge=0, le=1e12)
    low: float | None = Field(None, ge=-1e6, le=1e6)
    high: float | None = Field(None, ge=-1e6, le=1e6)
    classes: int | None = Field(None, ge=1, le=1_000_000)

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = self.model_dump(exclude={"name", "distribution", "weight"}, exclude_none=True)
        if misplaced := sorted(given.keys() - self.TAKES[self.distribution]):
            raise ValueError(f"a {self.distribution} feature takes no {misplaced[0]!r}")
        if given.get("low", 0) > given.get("high", 1):
            raise ValueError("low is above high")
        return self


class TrainSettings(Settings):
    random_seed: SeedNumber = 0
    world_seed: SeedNumber | None = None  # by default the random seed
    num_runs: int = Field(1, ge=1, le=1000)
    num_iter: int = Field(50, ge=1, le=10_000)
    rounds_per_iter: int = Field(5000, ge=1, le=2_000_000)
    num_participants_per_round: int = Field(2, ge=1)
    embedding_size: int = Field(ge=1, le=1000)
    obs_embedding_size: int = Field(ge=1, le=1000)
    embedding_var: float = Field(1.0, ge=0, le=1e6)  # a standard deviation, as in AuctionGym
    features: tuple[FeatureSettings, ...] | None = None
    allocation: Literal["FirstPrice", "SecondPrice"] = "FirstPrice"
    reserve_price: float = Field(0.0, ge=0)
    agents: tuple[AgentSettings, ...] = (AgentSettings.model_validate({"num_copies": 3}),)
    bidder: tuple[str, ...] | None = None  # only records the user's own learners
    checkpoint_every: int = Field(5, ge=1)
    output_dir: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_sizes(cls, values: Any) -> Any:
        """With neither features nor their number, the thesis's. A size that is left out follows from the others."""
        if "features" not in values and "obs_embedding_size" not in values:
            values = values | {"features": [{"weight": weight, "variance": 1} for weight in THESIS_WEIGHTS]}
        features = values.get("features")
        observed = values.get("obs_embedding_size", len(features) if isinstance(features, list | tuple) else 1)
        whole = observed + HIDDEN_FEATURES if isinstance(observed, int) else observed
        return {"obs_embedding_size": observed, "embedding_size": whole} | values

    @field_validator("output_dir")
    @classmethod
    def _not_blank(cls, folder: str | None) -> str | None:
        return folder or None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.agents:
            raise ValueError("agents must list at least one")
        if sum(agent.num_copies or 1 for agent in self.agents) + len(self.bidder or ()) > MAX_AGENTS:
            raise ValueError(f"agents and their num_copies come to more than {MAX_AGENTS}")
        self._require_sizes_that_agree()
        self._require_distinct_names()
        self._require_affordable()
        return self

    def _require_sizes_that_agree(self) -> None:
        observed, roster = self.obs_embedding_size, self.roster()
        if observed > self.embedding_size:
            raise ValueError(f"obs_embedding_size ({observed}) exceeds embedding_size ({self.embedding_size})")
        if self.features is not None and len(self.features) != observed:
            raise ValueError(f"features has {len(self.features)} entries, but obs_embedding_size is {observed}")
        if self.num_participants_per_round > len(roster):
            raise ValueError(
                f"num_participants_per_round ({self.num_participants_per_round}) exceeds the {len(roster)} agents"
            )
        for k, agent in enumerate(self.agents):
            for key, wanted, source in (
                ("embedding_size", observed, "obs_embedding_size"),
                ("num_items", agent.num_items, "the agent's num_items"),
            ):
                if (given := getattr(agent.allocator.kwargs, key)) not in (None, wanted):
                    raise ValueError(f"agents.{k}.allocator.kwargs.{key} is {given}, but {source} is {wanted}")

    def _require_distinct_names(self) -> None:
        for key, names in (("agents", self.agent_names()), ("features", self.feature_names())):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"{key}: two have the name {repeated[0]!r}")
        if reserved := set(RESERVED_NAMES) & set(self.feature_names()):
            raise ValueError(f"features: explanations need the name {reserved.pop()!r} for themselves")

    def _require_affordable(self) -> None:
        if self._weights() > MAX_CELLS:
            raise ValueError(f"agents x num_items x embedding_size is above the limit of {MAX_CELLS:.0e}")
        width = self.embedding_size + max(agent.num_items for agent in self.agents) + CELLS_OF_A_TURN
        if self.rounds_per_iter * (self.num_participants_per_round * width + len(self.roster())) > MAX_CELLS:
            raise ValueError(
                "rounds_per_iter is too large for these participants, items and features. Use shorter iterations"
            )
        if self.rounds_per_iter * self.num_iter * self.num_runs > MAX_ROUNDS:
            raise ValueError(f"rounds_per_iter x num_iter x num_runs is above the limit of {MAX_ROUNDS:.0e}")

    def require_room_for(self, checkpoints: int) -> None:
        """Only for new training, since a saved run of any size must open."""
        bidders, tables = len(self.roster()), self.num_runs * checkpoints
        for what, count, limit in (
            ("agents x num_runs x num_iter", bidders * self.num_runs * self.num_iter, MAX_METRIC_ROWS),
            ("agents x num_runs x checkpoints", bidders * tables, MAX_SAVED_BIDDERS),
            ("all items x embedding_size x num_runs x checkpoints", self._weights() * tables, MAX_SAVED_WEIGHTS),
        ):
            if count > limit:
                raise InputError(
                    f"This run is too large to keep: {what} comes to {count:,}, and the limit is {limit:,}. "
                    "Shrink one of them. A larger checkpoint_every gives fewer checkpoints."
                )

    def _weights(self) -> int:
        """Of all the click models, at most."""
        return sum(agent.num_items for _, agent in self.roster()) * self.embedding_size

    def roster(self) -> list[tuple[str, AgentSettings]]:
        """Every agent with its name. A copy's name ends in its place among all agents."""
        everyone = [agent for agent in self.agents for _ in range(agent.num_copies or 1)]
        names = self.learner_names()
        for name in names:  # with as many items as the first agent, so that they compete on equal terms
            copies = 1 if names.count(name) > 1 else None
            everyone.append(AgentSettings.load(name=name, num_copies=copies, num_items=self.agents[0].num_items))
        return [(f"{a.name} {place}" if a.num_copies else a.name, a) for place, a in enumerate(everyone, 1)]

    def agent_names(self) -> list[str]:
        return [name for name, _ in self.roster()]

    def learner_names(self) -> list[str]:
        """Of the user's own, which come last in the roster."""
        return [name_in(label) for label in self.bidder or ()]

    def feature_names(self) -> list[str]:
        """The observable ones, then the hidden."""
        given = [feature.name for feature in self.features or ()] or [None] * self.obs_embedding_size
        hidden = [f"hidden {k + 1}" for k in range(self.embedding_size - self.obs_embedding_size)]
        return [name or f"feature {k + 1}" for k, name in enumerate(given)] + hidden

    def with_estimator(self, estimator: str) -> Self:
        """Every agent's bidder replaced by one of this kind, which explores as the old one did."""
        kind, arguments = ESTIMATORS[estimator]
        values = self.model_dump()
        for agent in values["agents"]:
            exploring = {name: agent["bidder"]["kwargs"][name] for name in EXPLORING}
            agent["bidder"] = {"type": kind, "kwargs": exploring | arguments}
        return self.load(values)


def train_settings(
    config: Config = None,
    *,
    seed: int | None = None,
    estimator: str | None = None,
    auction: str | None = None,
    iterations: int | None = None,
    rounds: int | None = None,
    **keys: Any,
) -> TrainSettings:
    """The settings in `config`, overridden by the command's flags and by `keys` of the file format."""
    for name, value, allowed in (("estimator", estimator, ESTIMATORS), ("auction", auction, AUCTIONS)):
        if value is not None and value not in allowed:
            raise InputError(f"Unknown {name} {value!r}. Choose from: {', '.join(allowed)}.")
    flags = {
        "random_seed": seed,
        "allocation": auction and AUCTIONS[auction],
        "num_iter": iterations,
        "rounds_per_iter": rounds,
    }
    given = {key: flag for key, flag in flags.items() if flag is not None}
    if twice := [key for key in given if keys.get(key) is not None]:
        raise InputError(f"{twice[0]} is given under two names, which are one setting.")
    settings = TrainSettings.load(config, **keys | given)
    return settings.with_estimator(estimator) if estimator else settings
