"""A saved policy in its environment."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from gamelens.aliases import Progress, no_progress
from gamelens.analysis.payoff.company import company_of
from gamelens.analysis.policy_subject import PolicySubject
from gamelens.analysis.wording import listing
from gamelens.api import of_agents, payoffs
from gamelens.api.credited import InputValues
from gamelens.api.explained import Explained, Origin
from gamelens.api.of_agents import Rows
from gamelens.api.own import plain_name
from gamelens.environments.options import PolicyOptions
from gamelens.errors import InputError, require_count, require_packages
from gamelens.explain.inputs import read_groups
from gamelens.policies.policy import Returns
from gamelens.runs.files import digest, file_digest, file_name
from gamelens.runs.user_code import UserCode, is_reference, name_in
from gamelens.settings.base import Config
from gamelens.settings.commands import ExplainSettings, ExplanationSettings, PayoffSettings, SurrogateSettings

if TYPE_CHECKING:
    from gamelens.environments.evidence import Evidence
    from gamelens.environments.game import EnvironmentGame
    from gamelens.environments.seat import Seat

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
        env: a Gymnasium or PettingZoo id, a PettingZoo module's name, FILE.py:NAME, an environment, or a function
            that makes one.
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


class LoadedPolicy:
    """Where the environment has several agents, `agent` is one's name or position."""

    def __init__(self, options: PolicyOptions, seed: int, code: UserCode) -> None:
        require_packages("Playing an environment", "gymnasium")
        from gamelens.environments.cast import Cast

        require_count("seed", seed, least=0)
        self._cast = Cast(options, _label(options.env), seed, lambda own: code.load(own) if is_reference(own) else own)
        self._code, self._env, self.agents = code, self._cast.source.name, self._cast.agents
        self._files = sorted({file_digest(file) for policy in self._cast.policies for file in policy.files})

    def __repr__(self) -> str:
        return f"LoadedPolicy({listing(list(dict.fromkeys(map(_label, self._cast.given))))} in {self._env})"

    @property
    def folder_name(self) -> str:
        return file_name(_label(self._cast.given[0]))

    def game(self, agent: int | str = 0) -> "EnvironmentGame":
        """The environment as a game with one seat, in which any other agents play their policies."""
        return self._played(agent)[0]

    def agent(self, agent: int | str = 0) -> "Seat":
        """The policy as an `Agent` of that game."""
        return self.game(agent).seat

    def evidence(self, agent: int | str = 0) -> "Evidence":
        """Its `mean_return`, `return_stderr` and `episode_length`, and each episode's `returns` and `lengths`."""
        return self._played(agent)[1]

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
            company = company_of(subject, "self-play")
            credit = payoffs.of_inputs(subject, self.origin(agent), company, background, chosen, progress)
        return credit.saved_to(out, overwrite)

    def position(self, agent: int | str) -> int:
        if agent not in (*self.agents, *range(len(self.agents))):
            each = listing([f"{k} ({name})" for k, name in enumerate(self.agents)])
            raise InputError(f"{self._env} has no agent {agent}. It has {each}.")
        return self.agents.index(agent) if isinstance(agent, str) else agent

    def settled(self, settings: S, agent: int | str) -> S:
        """With the mask and the keys of a Dict as groups, as far as the user's own groups leave them whole.

        Empty `groups` ask for each number by itself, apart from the mask.
        """
        _require_applicable(settings)
        if not isinstance(settings, ExplainSettings | PayoffSettings):
            return settings
        seat, own = self.agent(agent), settings.groups or {}
        usual = {} if settings.groups == {} else seat.inputs.keyed_names
        usual |= seat.inputs.mask_group
        _, owners = read_groups(own, list(seat.feature_names))
        taken = {name for name, owner in zip(seat.feature_names, owners, strict=True) if owner < len(own)}
        whole = {name: tuple(members) for name, members in usual.items() if taken.isdisjoint(members)}
        return cast(S, settings.model_copy(update={"groups": whole | own or settings.groups}))

    def subject(self, agent: int | str) -> PolicySubject:
        return PolicySubject.of(self._name(self.position(agent)), *self._played(agent))

    def origin(self, agent: int | str) -> Origin:
        options, position = self._cast.options, self.position(agent)
        named = [*self._cast.given, options.env]
        places = [str(Path(own).resolve()) if isinstance(own, str | Path) else None for own in named]
        place = digest(repr(places).encode()) if all(places) else None
        digests = {"the policy's name": self._name(position), "the environment's name": self._env}
        digests |= {"where the policy and its environment lie": place} if place else {}
        how = repr((self._files, options.returns, options.masks, options.max_steps))
        version = digest(how.encode()) if place else None
        return Origin(self._name(position), place, version, digests, True, self._code.listed)

    def _name(self, position: int) -> str:
        label = _label(self._cast.given[position])
        return label if self._cast.source.is_single else f"{label} as {self.agents[position]}"

    def _played(self, agent: int | str) -> "tuple[EnvironmentGame, Evidence]":
        with self._code:
            return self._cast.played(self.position(agent))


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


def _label(given: object) -> str:
    """Of a policy or an environment, for sentences."""
    if is_reference(given):
        return name_in(str(given))
    if isinstance(given, str | Path) and Path(given).is_file():
        return Path(given).stem
    if isinstance(given, type):  # its `spec` and `unwrapped` are bare properties
        return given.__name__
    spec = getattr(given, "spec", None)
    return spec.id if spec else plain_name(getattr(given, "unwrapped", given))
