"""A saved policy in its environment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_args

from gamelens.aliases import Progress, no_progress
from gamelens.analysis.subject import Subject
from gamelens.analysis.wording import listing, number_format
from gamelens.api import of_agents, payoffs
from gamelens.api.credited import InputValues
from gamelens.api.explained import Explained, Origin
from gamelens.api.of_agents import Rows
from gamelens.api.own import name_of
from gamelens.errors import InputError, require_count
from gamelens.policies.extras import imported
from gamelens.policies.policy import Returns
from gamelens.policies.reading import read_policy
from gamelens.runs.files import digest, file_digest, file_name
from gamelens.runs.user_code import UserCode, is_reference, name_in
from gamelens.settings.base import Config
from gamelens.settings.commands import ExplainSettings, ExplanationSettings, PayoffSettings, SurrogateSettings

if TYPE_CHECKING:
    from gamelens.environments.evidence import Evidence
    from gamelens.environments.game import EnvironmentGame
    from gamelens.environments.seat import Seat

MAX_STEPS = 100_000
FAR_BELOW = 0.5  # of the size of the return in training
S = TypeVar("S", bound=ExplanationSettings | PayoffSettings)


def load_policy(
    policy: object,
    env: object,
    *,
    features: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    normalise: object = None,
    returns: Returns | None = None,
    masks: bool | None = None,
    max_steps: int | None = None,
    seed: int = 0,
) -> "LoadedPolicy":
    """A policy in its environment, ready to explain. Loading a file may run code in it.

    Args:
        policy: a file of Stable-Baselines3, ONNX, TorchScript or torch.export, FILE.py:NAME, the loaded object, or a
            function of a batch of observations. For several agents: one for all, a list, or a dict by agent.
        env: a Gymnasium id, a PettingZoo module's name, FILE.py:NAME, an environment, or a function that makes one.
        features: a name for each number of an observation.
        actions: a name for each alternative of a Discrete action, or else for each number of an action.
        normalise: the saved `VecNormalize`, as a file or an object, or "none".
        returns: what a bare network or function gives: "actions", "squashed", "probabilities", "logits" or "q-values".
        masks: whether a bare network or function obeys the environment's action masks.
        max_steps: truncate an episode after this many steps.
        seed: of the episodes that measure the return.
    """
    options = PolicyOptions(policy, env, features, actions, normalise, returns, masks, max_steps)
    with UserCode() as code:
        return LoadedPolicy(options, seed, code)


@dataclass(frozen=True)
class PolicyOptions:
    """Only arguments and flags lead here, never a saved file."""

    policy: Any
    env: Any
    features: Sequence[str] | None = None
    actions: Sequence[str] | None = None
    normalise: Any = None
    returns: Returns | None = None
    masks: bool | None = None
    max_steps: int | None = None

    def __post_init__(self) -> None:
        if self.policy is None or self.env is None:
            raise InputError("--policy and --env go together: the policy, and the environment that it acts in.")
        if self.returns not in (None, *get_args(Returns)):
            raise InputError(f"--returns takes {', '.join(get_args(Returns))}, not {self.returns!r}.")
        if self.max_steps is not None:
            require_count("--max-steps", self.max_steps, most=MAX_STEPS)
        if isinstance(self.features, str) or isinstance(self.actions, str):
            raise InputError("features and actions must each be a list of names.")


class LoadedPolicy:
    """Where the environment has several agents, `agent` is one's name or position."""

    def __init__(self, options: PolicyOptions, seed: int, code: UserCode) -> None:
        imported("gymnasium", "gymnasium", "An environment")
        from gamelens.environments.seat import seated, settings_of
        from gamelens.environments.source import Source

        require_count("seed", seed, least=0)
        self._options, self._seed, self._code = options, seed, code
        self._source = Source(code.load(options.env) if is_reference(options.env) else options.env, _label(options.env))
        self.agents = self._source.agents
        self._given = _by_agent(options.policy, self.agents, self._source.name)
        said = {"returns": options.returns, "masks": options.masks}
        settings = settings_of(self._source, seed)
        normalisers = _by_agent(options.normalise, self.agents, self._source.name, "--normalise")
        self._seats: list[Seat] = []
        read: dict[tuple[int, int, str], Any] = {}
        for (agent, setting), given, normaliser in zip(settings.items(), self._given, normalisers, strict=True):
            key = id(given), id(normaliser), f"{setting.observation_space} {setting.action_space}"
            if key not in read:
                loaded = code.load(given) if is_reference(given) else given
                read[key] = read_policy(loaded, replace(setting, normalise=normaliser, **said))  # type: ignore[arg-type]
            self._seats.append(seated(agent, read[key], setting, None, None))
        self._settings = list(settings.values())
        self._files = {str(file): file_digest(file) for policy in read.values() for file in policy.files}
        self._played: dict[int, tuple[EnvironmentGame, Evidence]] = {}

    def __repr__(self) -> str:
        return f"LoadedPolicy({listing(list(dict.fromkeys(map(_label, self._given))))} in {self._source.name})"

    @property
    def folder_name(self) -> str:
        return file_name(_label(self._given[0]))

    def game(self, agent: int | str = 0) -> "EnvironmentGame":
        """The environment as a game with one seat, in which any other agents play their policies."""
        return self._play(self.position(agent))[0]

    def agent(self, agent: int | str = 0) -> "Seat":
        """The policy as an `Agent` of that game."""
        return self.game(agent).seat

    def evidence(self, agent: int | str = 0) -> "Evidence":
        """Its `mean_return`, `return_stderr` and `episode_length`, and each episode's `returns` and `lengths`."""
        return self._play(self.position(agent))[1]

    def explain(
        self,
        agent: int | str = 0,
        *,
        rows: Rows | None = None,
        background: Rows | None = None,
        config: Config = None,
        out: Path | str | None = None,
        overwrite: bool = False,
        progress: Progress = no_progress,
        **settings: Any,
    ) -> Explained:
        """What drives its actions, as `Run.explain` gives it."""
        chosen = self.settled(of_agents.load_settings(ExplainSettings, config, background, settings), agent)
        with self._code:
            found = of_agents.directly(self.subject(agent), self.origin(agent), rows, background, chosen, progress)
        return found.saved_to(out, overwrite)

    def surrogate(
        self,
        agent: int | str = 0,
        *,
        background: Rows | None = None,
        config: Config = None,
        out: Path | str | None = None,
        overwrite: bool = False,
        **settings: Any,
    ) -> Explained:
        """TreeSHAP of trees that are checked against it."""
        chosen = self.settled(of_agents.load_settings(SurrogateSettings, config, background, settings), agent)
        with self._code:
            found = of_agents.by_trees(self.subject(agent), self.origin(agent), background, chosen)
        return found.saved_to(out, overwrite)

    def payoff(
        self,
        agent: int | str = 0,
        *,
        background: Rows | None = None,
        config: Config = None,
        out: Path | str | None = None,
        overwrite: bool = False,
        progress: Progress = no_progress,
        **settings: Any,
    ) -> InputValues:
        """What each input earns of its return. `settings` are those of `gamelens payoff`."""
        chosen = self.settled(payoffs.load_settings(config, settings, background=background), agent)
        with self._code:
            subject = self.subject(agent)
            company = payoffs.chosen_company(subject, None, chosen, self._code)
            credit = payoffs.of_inputs(subject, self.origin(agent), company, background, chosen, progress)
        return credit.saved_to(out, overwrite)

    def position(self, agent: int | str) -> int:
        if agent not in (*self.agents, *range(len(self.agents))):
            each = listing([f"{k} ({name})" for k, name in enumerate(self.agents)])
            raise InputError(f"{self._source.name} has no agent {agent}. It has {each}.")
        return self.agents.index(agent) if isinstance(agent, str) else agent

    def settled(self, settings: S, agent: int | str) -> S:
        """With the keys of a Dict and the mask as groups, as far as the user's own groups leave them whole."""
        _require_applicable(settings)
        if not isinstance(settings, ExplainSettings | PayoffSettings):
            return settings
        seat, own = self.agent(agent), settings.groups or {}
        taken = {seat.feature_names[m] if isinstance(m, int) else m for members in own.values() for m in members}
        usual = {name: tuple(members) for name, members in seat.inputs.groups.items() if taken.isdisjoint(members)}
        return cast(S, settings.model_copy(update={"groups": {**usual, **own} or None}))

    def subject(self, agent: int | str) -> Subject:
        position = self.position(agent)
        (game, evidence), name = self._play(position), self._name(position)
        seat, amount = game.seat, number_format([evidence.mean_return], 3, evidence.return_stderr / 3)
        opening = (
            f"{name} has a mean return of {amount(evidence.mean_return)} ± {amount(evidence.return_stderr)} in "
            f"{self._source.name}, with episodes of {evidence.episode_length:,.1f} steps "
            f"({len(evidence.returns)} episodes, acting deterministically)."
        )
        alarms, trained = [], seat.brain.trained_return
        if trained is not None and evidence.mean_return + 3 * evidence.return_stderr < trained - FAR_BELOW * abs(
            trained
        ):
            alarms.append(
                f"That is far below the {amount(trained)} that its file records from training. "
                "Check that the environment has the same settings and wrappers."
            )
        facts = {part: getattr(evidence, part) for part in ("mean_return", "return_stderr", "episode_length")}
        return _PolicySubject(
            name,
            game,
            [seat],
            0,
            seat.brain.notes,
            alarms=alarms,
            opening=[opening],
            facts=facts,
            always_seen=seat.inputs.mask_names,
        )

    def origin(self, agent: int | str) -> Origin:
        options, position = self._options, self.position(agent)
        named = [*self._given, options.env]
        places = [str(Path(own).resolve()) if isinstance(own, str | Path) else None for own in named]
        place = digest(repr(places).encode()) if all(places) else None
        digests = {"the policy's name": self._name(position), "the environment's name": self._source.name}
        digests |= {"where the policy and its environment lie": place} if place else {}
        how = repr((sorted(self._files.values()), options.returns, options.masks, options.max_steps))
        version = digest(how.encode()) if place else None
        return Origin(self._name(position), place, version, digests, True, self._code.listed)

    def _name(self, position: int) -> str:
        label = _label(self._given[position])
        return label if self._source.is_single else f"{label} as {self.agents[position]}"

    def _play(self, position: int) -> "tuple[EnvironmentGame, Evidence]":
        from gamelens.environments.evidence import LONGEST_EPISODE, evidence_of
        from gamelens.environments.game import EnvironmentGame
        from gamelens.environments.seat import seated

        if position not in self._played:
            options, others = self._options, [*self._seats]
            plain = others.pop(position)
            seat = seated(plain.name, plain.brain, self._settings[position], options.features, options.actions)
            limit = options.max_steps or self._source.step_limit
            game = EnvironmentGame(self._source, seat, others, limit or LONGEST_EPISODE, bool(options.max_steps))
            with self._code:
                evidence = evidence_of(game, self._seed)
            game.rounds = limit or evidence.ample_rounds
            self._played[position] = game, evidence
        return self._played[position]


class _PolicySubject(Subject):
    def among(self, sources: Any = None) -> str:
        game: Any = self.game
        return f"in {game.source.name}"


def _require_applicable(settings: ExplanationSettings | PayoffSettings) -> None:
    unfit = {
        "--run": settings.run,
        "--checkpoint": settings.checkpoint is not None,
        "--background outsiders": settings.background == "outsiders",
        "--among": getattr(settings, "among", None),
        "--of": getattr(settings, "of", "inputs") != "inputs",
    }
    if given := [option for option, is_given in unfit.items() if is_given]:
        raise InputError(f"{given[0]} does not apply to --policy, which is explained in its environment as it is.")


def _by_agent(given: Any, agents: Sequence[str], env: str, option: str = "--policy") -> list[Any]:
    if isinstance(given, Mapping) and set(given) == set(agents):
        return [given[agent] for agent in agents]
    each = list(given) if isinstance(given, list | tuple) else [given]
    if len(each) not in (1, len(agents)):
        raise InputError(f"Give {option} once, or once for each agent of {env}: {listing(agents)}.")
    return each * (len(agents) // len(each))


def _label(given: object) -> str:
    """Of a policy or an environment, for sentences."""
    if is_reference(given):
        return name_in(str(given))
    if isinstance(given, str | Path) and Path(given).is_file():
        return Path(given).stem
    spec = getattr(given, "spec", None)
    name = spec.id if spec else name_of(given if isinstance(given, str) else getattr(given, "unwrapped", given))
    return name.replace("The function", "the function")
