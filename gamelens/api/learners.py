"""Users' own learners, as classes or FILE.py:NAME. A run records their names, and never loads one by itself."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gamelens.errors import InputError
from gamelens.runs.user_code import UserCode, name_in, split_reference

RECORDED_AS = "bidder"  # in a run's settings

Learners = Mapping[str, Callable[..., Any]]  # what makes each, by name
LearnerSource = str | Callable[..., Any]
LearnerSources = LearnerSource | Sequence[LearnerSource] | None


class GivenLearners:
    """What `bidder=` or --bidder names. One that is given twice enters twice."""

    def __init__(self, given: LearnerSources = None) -> None:
        several = _listed(given)
        self.labels = list(map(_label, several))  # as a run records them
        self._sources: dict[str, LearnerSource] = {}
        for label, source in zip(self.labels, several, strict=True):
            if self._sources.setdefault(name := name_in(label), source) != source:
                raise InputError(f"Two different learners are called {name}. Rename one of them.")

    @property
    def has_objects(self) -> bool:
        """Which, unlike files, leave no record of their source."""
        return not all(isinstance(source, str) for source in self._sources.values())

    def load(self, labels: Sequence[str], code: UserCode) -> Learners:
        """Those that a run needs, by name. Files load in the run's order, which is how their digests are listed."""
        loaded = {}
        for name in map(name_in, labels):
            if name not in self._sources:
                raise InputError(f"The run has the learners {', '.join(labels)}, but no --bidder is called {name}.")
            source = self._sources[name]
            loaded[name] = code.load(source) if isinstance(source, str) else source
            if not callable(loaded[name]):
                raise InputError(
                    f"{source} must be a learner's class, not an instance of {type(loaded[name]).__name__}."
                )
        return loaded


def _listed(given: LearnerSources) -> Sequence[Any]:
    if given is None:
        return []
    return given if isinstance(given, list | tuple) else [given]


def _label(source: LearnerSource) -> str:
    if isinstance(source, str):
        split_reference(source)
        return Path(source).name
    if not callable(source) or not getattr(source, "__name__", "").isidentifier():
        raise InputError(
            f"bidder takes a learner's class, a named function that makes one, or FILE.py:NAME, not {source!r}."
        )
    return source.__name__
