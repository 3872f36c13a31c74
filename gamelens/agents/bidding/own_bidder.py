"""A user's learner as an agent of the auction, with everything that it returns checked."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Self

import numpy as np

from gamelens.agents.bidding.learner import Learner, MakeLearner, storable
from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.games import Agent, Experience

LEARNER = "learner"  # among a bidder's arrays, the name of the user's class
STATE = "state."
CHECKED = ("bid", "estimated_value")  # on the contexts; the other explained outputs follow from these
ROUNDING = 1e-5  # of an output's highest value, as single precision may round it


class OwnBidder(Agent):
    """`contexts` are a few rows on which its bids are saved with it, so that other code cannot pass for it."""

    action = "bid"
    explores_widely = True

    def __init__(
        self,
        name: str,
        make: MakeLearner,
        feature_names: Sequence[str],
        advertiser: int,
        values: Array,
        contexts: Array,
        seed: int,
    ) -> None:
        self.name, self.make, self.feature_names = name, make, tuple(feature_names)
        self.advertiser, self.values, self.contexts, self.seed = advertiser, values, contexts, seed
        self._rng = np.random.default_rng(seed)
        with self._blamed(f"{name}(features, values, rng)"):
            self.learner = make(self.feature_names, values.copy(), self._rng)
        if not isinstance(self.learner, Learner):
            raise InputError(f"{name} must be a gamelens.agents.bidding.Learner, with `policy` and `update`.")

    def policy(self, rows: Array) -> Arrays:
        shown = rows.view()
        shown.setflags(write=False)  # explainers use them again
        with self._blamed(f"{self.name}.policy"):
            return self._completed(self.learner.policy(shown), len(rows))

    def act(self, rows: Array, memory: object, rng: np.random.Generator) -> Arrays:
        explores = type(self.learner).act is not Learner.act
        with self._blamed(f"{self.name}.{'act' if explores else 'policy'}"):
            return self._completed(self.learner.act(rows, rng), len(rows))

    def update(self, experience: Experience) -> None:
        with self._blamed(f"{self.name}.update(experience, rng)"):
            self.learner.update(experience, self._rng)

    def to_arrays(self) -> Arrays:
        """Refuses a learner that would not be itself when it is loaded and explained."""
        offers = self._offers(self.contexts)
        half = len(offers) // 2
        if not _same(self._offers(self.contexts[half:]), offers[half:]):
            raise InputError(
                f"{self.name}.policy must be deterministic, and treat each row on its own. Explore in `act`."
            )
        with self._blamed(f"{self.name}.state"):
            state = {STATE + name: storable(name, np.asarray(value)) for name, value in self.learner.state().items()}
        own = ("feature_names", "advertiser", "values", "contexts", "seed")
        arrays = state | {name: np.array(getattr(self, name)) for name in own}
        arrays |= {LEARNER: np.array(self.name), "offers": offers}
        if not self._restored(arrays, self.make)._bids_as_saved(arrays):
            raise InputError(
                f"A new {self.name} that is given its `state` bids differently, or expects other clicks. The state "
                "must hold all that `policy` depends on: by default the attributes whose names do not start with _."
            )
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, learners: Mapping[str, MakeLearner]) -> Self:
        if (name := arrays[LEARNER].item()) not in learners:
            raise InputError(
                f"{name} is a learner of your own, and loading a run executes no code. Name it again with "
                f"--bidder FILE.py:{name}, or in Python with bidder=."
            )
        bidder = cls._restored(arrays, learners[name])
        if not bidder._bids_as_saved(arrays):
            raise InputError(f"This {name} does not bid as the one that was trained. Restore its code, or train anew.")
        return bidder

    @classmethod
    def _restored(cls, arrays: Arrays, make: MakeLearner) -> Self:
        name, features, advertiser, seed = (
            arrays[key].tolist() for key in (LEARNER, "feature_names", "advertiser", "seed")
        )
        bidder = cls(name, make, features, advertiser, arrays["values"], arrays["contexts"], seed)
        state = {key.removeprefix(STATE): array.copy() for key, array in arrays.items() if key.startswith(STATE)}
        with bidder._blamed(f"{name}.restore"):
            bidder.learner.restore(state)
        return bidder

    def _bids_as_saved(self, arrays: Arrays) -> bool:
        return _same(self._offers(self.contexts), arrays["offers"])

    def _offers(self, rows: Array) -> Array:
        outputs = self.policy(rows)
        return np.column_stack([outputs[name] for name in CHECKED])

    def _completed(self, returned: object, count: int) -> Arrays:
        """With the outputs that our own bidders have, for the same metrics and explanations."""
        if not isinstance(returned, Mapping):
            raise InputError(f"it must return a dict with item, ctr and bid, not {type(returned).__name__}")
        outputs = {name: _column(name, values, count) for name, values in returned.items()}
        for name, highest in (("item", len(self.values) - 1), ("ctr", 1), ("bid", np.inf)):
            if name not in outputs:
                raise InputError(f"it must return item, ctr and bid, but there is no {name} among {list(outputs)}")
            _require_between(name, outputs[name], highest)
        item = outputs["item"].astype(np.intp, copy=False)
        if (item != outputs["item"]).any():
            raise InputError("each item must be a whole number: a position in `values`")
        bid, ctr = (outputs[name].astype(float, copy=False) for name in ("bid", "ctr"))
        value = self.values[item]
        estimate = ctr * value
        shading = np.divide(bid, estimate, out=np.zeros(count), where=estimate > 0)
        outputs |= {"bid": bid, "item": item, "ctr": ctr, "value": value}
        return outputs | {
            "estimated_value": estimate,
            "shading": shading,
            "advertiser": np.full(count, self.advertiser),
        }

    @contextmanager
    def _blamed(self, call: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{call}: {str(error).rstrip('.')}.") from error
        except Exception as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
            where = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
            raise InputError(f"{call} failed{where}: {type(error).__name__}: {error}") from error


def _column(name: str, values: object, count: int) -> Array:
    """One number stands for the same in every row."""
    column = np.asarray(values)
    if column.dtype.kind not in "fiub":
        raise InputError(f"its {name} must be numbers, not {column.dtype}")
    if column.shape not in ((count,), ()):
        raise InputError(f"its {name} has the shape {column.shape}, but {count} rows need {(count,)}")
    return np.broadcast_to(column, count).copy()


def _require_between(name: str, column: Array, highest: float) -> None:
    if (odd := ~(np.isfinite(column) & (column >= 0) & (column <= highest))).any():
        allowed = f"lie in [0, {highest}]" if np.isfinite(highest) else "be finite and not negative"
        raise InputError(f"one {name} is {column[odd][0]:g}, but each must {allowed}")


def _same(offers: Array, others: Array) -> bool:
    return bool((np.abs(offers - others) <= ROUNDING * others.max(axis=0)).all())
