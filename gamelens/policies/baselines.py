"""Policies of Stable-Baselines3 and sb3-contrib."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy, BaseModel
from stable_baselines3.common.torch_layers import NatureCNN
from stable_baselines3.dqn.policies import DQNPolicy

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.policies.baselines_file import is_from_library, load_baselines
from gamelens.policies.baselines_training import Training
from gamelens.policies.deciding import SCORES, Decider
from gamelens.policies.evaluating import Evaluator
from gamelens.policies.extras import is_instance
from gamelens.policies.failures import failing_as
from gamelens.policies.normalisation import Normalised
from gamelens.policies.policy import Decision, Observations, Policy, Returns, Setting
from gamelens.policies.spaces import (
    choices,
    count_rows,
    each,
    fitting_view,
    parts,
    refuse_images,
    require_same_actions,
    view,
)

ACTING_METHODS = ("predict", "_predict", "get_distribution", "_get_action_dist_from_latent", "obs_to_tensor")


def read_baselines(source: Any, setting: Setting) -> Policy:
    """`source` is a file, a model or a model's policy."""
    file = source if isinstance(source, Path) else None
    name = str(file) if file else f"The {type(source).__name__}"
    if file:
        network, records = load_baselines(file)
    elif isinstance(source, BaseAlgorithm):
        if not is_from_library(type(source).predict):
            raise InputError(f"{name} has a `predict` of its own. Give a function that calls it on a batch.")
        network, records = source.policy, vars(source) | {"off_policy": isinstance(source, OffPolicyAlgorithm)}
    else:
        network, records = source, {}
    policy = BaselinesPolicy(name, network, setting)
    training = Training(name, file, records, policy.key, setting)
    statistics = training.statistics()
    policy.files = [file] if file else []
    policy.trained_return, policy.may_lack_statistics = training.mean_return(), training.is_in_doubt
    policy.notes = [*policy.notes, *training.notes]
    return Normalised(policy, statistics) if statistics else policy


class BaselinesPolicy(Policy):
    """Acts as `predict(deterministic=True)` does, without making distributions or running the value network."""

    def __init__(self, name: str, network: Any, setting: Setting) -> None:
        self.name, self.network = name, network
        self.evaluator = Evaluator(name, network)
        self._refuse_unsupported()
        self.key = fitting_view(name, network.observation_space, setting)
        require_same_actions(name, network.action_space, setting)
        self.is_maskable = is_instance(network, "sb3_contrib", "MaskableActorCriticPolicy")
        self.is_actor_critic = self.is_maskable or isinstance(network, ActorCriticPolicy)
        self.is_custom = not all(
            is_from_library(getattr(network, method)) for method in ACTING_METHODS if hasattr(network, method)
        )
        returns = self._returns()
        if setting.returns not in (None, returns):
            raise InputError(f"--returns is for bare networks and functions. {name} says itself how it acts.")
        self.decider = Decider(name, setting.action_space, returns)
        self._settle_masks(setting)
        if returns == "q-values":
            self.notes = [*self.notes, "It acts on Q-values, so the chosen action counts as 1 and the others as 0."]
        if self.is_custom and len(self.decider.sizes):
            self.notes = [*self.notes, "Its class acts in its own way, so the choice counts as 1 and the others as 0."]

    def _refuse_unsupported(self) -> None:
        network = self.network
        refuse_images(self.name, network.observation_space)
        if any(isinstance(layer, NatureCNN) for layer in network.modules()):
            raise InputError(f"{self.name} is a CnnPolicy. Image policies are not supported.")
        for space in (network.action_space, *parts(network.observation_space)):
            if choices(space)[0].any():
                raise InputError(
                    f"{self.name} was made for {space}, but Stable-Baselines3 ignores `start` and counts from 0. "
                    "Train and explain it in an environment that is wrapped to count from 0."
                )

    def _returns(self) -> Returns:
        if self.is_custom:
            return "actions"
        if isinstance(self.network.action_space, spaces.Box):
            return "squashed" if self.network.squash_output else "actions"
        if self.is_actor_critic:
            return "logits"
        has_values = isinstance(self.network, DQNPolicy) or is_instance(self.network, "sb3_contrib", "QRDQNPolicy")
        return "q-values" if has_values else "actions"

    def _settle_masks(self, setting: Setting) -> None:
        self.uses_masks = self.is_maskable if setting.masks is None else setting.masks
        if self.uses_masks and setting.sample_masks is None:
            raise InputError(
                f"{self.name} acts under action masks, but {setting.environment} offers none. "
                "Give the environment with its masks, or say --no-masks."
            )
        if self.uses_masks and not self.is_maskable and self.decider.returns not in SCORES:
            raise InputError(f"{self.name} gives no scores for its actions, so it cannot obey --masks.")
        if not self.uses_masks and setting.sample_masks is not None:
            self.notes = ["It acts without the environment's action masks. Say --masks to impose them."]

    def decide(self, observations: Observations, masks: Array | None) -> Decision:
        observations = view(observations, self.key)
        masks = masks if self.uses_masks else None
        with failing_as(f"{self.name} failed on an observation"), self.evaluator.evaluating():
            if self.is_custom:
                options = {"action_masks": masks} if self.is_maskable else {}
                output = np.asarray(self.network.predict(observations, deterministic=True, **options)[0])
            else:
                output = self._output(each(self.evaluator.tensor, observations)).cpu().numpy()
        return self.decider(output.reshape(count_rows(observations), -1), masks)

    def _output(self, observations: Any) -> Any:
        network = self.network
        if self.is_actor_critic:
            features = BaseModel.extract_features(network, observations, network.pi_features_extractor)
            output = network.action_net(network.mlp_extractor.forward_actor(features))
            return torch.tanh(output) if self.decider.returns == "squashed" else output
        if isinstance(network, DQNPolicy):
            return network.q_net(observations)
        if self.decider.returns == "q-values":
            return network.quantile_net(observations).mean(dim=1)
        actor = getattr(network, "actor", None)
        if hasattr(actor, "get_action_dist_params") and is_from_library(type(actor)):  # SAC, TQC and CrossQ
            return torch.tanh(network.actor.get_action_dist_params(observations)[0])
        return network._predict(observations, deterministic=True)
