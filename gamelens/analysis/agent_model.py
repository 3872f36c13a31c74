"""Some of an agent's outputs as a model, with each choice as the chances of its alternatives."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from threadpoolctl import threadpool_limits

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.explain.affine import has_fast_path
from gamelens.explain.threads import blas_cores
from gamelens.games import Action, Agent

MASKS_IN_A_THREAD = 8


class Outputs:
    """It offers the agent's fast path, if that has one."""

    _threads: ThreadPoolExecutor | None = None

    def __init__(self, agent: Agent, names: Sequence[str], actions: Sequence[Action] = ()) -> None:
        """The name of an alternative, such as "move = hold", stands for its whole choice."""
        choice_of = {f"{action.name} = {choice}": action.name for action in actions for choice in action.choices or ()}
        names = tuple(choice_of.get(name, name) for name in names)
        self.agent, self.names, self.feature_names = agent, names, agent.policy_columns
        self.thread_safe = agent.thread_safe
        self._fast_path: Callable[..., Array] = getattr(agent, "coalition_means", agent)
        self._choices = {action.name: action for action in actions if action.choices and action.name in names}
        # Each choice's alternatives, by the names of their outputs.
        self.declared_choices = {
            name: tuple(f"{name} = {choice}" for choice in action.choices or ())
            for name, action in self._choices.items()
        }

    @property
    def fast_path_holds(self) -> bool:
        """A user's own fast path need not offer a choice of outputs."""
        offers = has_fast_path(self.agent) and "outputs" in inspect.signature(self._fast_path).parameters
        return offers and not self._choices

    def coalition_means(self, rows: Array, background: Array, masks: Array, weights: Array) -> Array:
        def of(some: Array) -> Array:
            return self._fast_path(rows, background, some, weights, outputs=self.names)

        if self._threads is None:
            return of(masks)
        first = of(masks[:1])  # alone, as an agent may prepare tables in its first call
        rest = self._threads.map(
            of, (masks[m : m + MASKS_IN_A_THREAD] for m in range(1, len(masks), MASKS_IN_A_THREAD))
        )
        return np.concatenate([first, *rest], axis=1)

    @contextmanager
    def in_threads(self) -> Iterator[None]:
        """Meanwhile the fast path takes the cores that BLAS is allowed, if the agent can bear that."""
        cores = blas_cores()
        if cores == 1 or not (self.thread_safe and self.fast_path_holds):
            yield
            return
        try:
            with threadpool_limits(1, "blas"), ThreadPoolExecutor(cores) as self._threads:
                yield
        finally:
            self._threads = None

    def __call__(self, rows: Array) -> Array | Arrays:
        outputs = self.agent.outputs(rows)
        chosen: Arrays = {}
        for name in self.names:
            if name not in outputs:
                raise InputError(f"The agent has no output {name!r}. It has: {', '.join(outputs)}.")
            if name in self._choices:
                chosen |= zip(self.declared_choices[name], self._choices[name].chances(outputs[name]).T, strict=True)
            else:
                chosen[name] = outputs[name]
        return chosen if len(chosen) > 1 else chosen[self.names[0]]
