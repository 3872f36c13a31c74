"""A saved policy as something to explain. Every result opens with how it fares."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self, cast

from gamelens.analysis.subject import Subject
from gamelens.analysis.wording import number_format
from gamelens.errors import InputError

if TYPE_CHECKING:
    from gamelens.environments.evidence import Evidence
    from gamelens.environments.game import EnvironmentGame

FAR_BELOW, CLEARLY = 0.5, 3  # of the size of the return in training; and standard errors


class PolicySubject(Subject):
    @classmethod
    def of(cls, name: str, game: "EnvironmentGame", evidence: "Evidence") -> Self:
        seat, mean, error = game.seat, evidence.mean_return, evidence.return_stderr
        amount, trained = number_format([mean], 3, error / 3), seat.brain.trained_return
        opening = (
            f"{name} has a mean return of {amount(mean)} ± {amount(error)} in {game.source.name}, with episodes of "
            f"{evidence.episode_length:,.1f} steps ({len(evidence.returns)} episodes, acting deterministically)."
        )
        alarms = []
        is_shortened = game.truncates and evidence.lengths.max() == game.rounds  # so it cannot earn as in training
        if trained is not None and not is_shortened and mean + CLEARLY * error < trained - FAR_BELOW * abs(trained):
            if seat.brain.may_lack_statistics:
                raise InputError(
                    f"{name} earns {amount(mean)} here, far less than the {amount(trained)} of its training. If that "
                    "was under VecNormalize, give its statistics with --normalise FILE. If not, say --normalise none."
                )
            alarms.append(
                f"{name} earns far less here than the {amount(trained)} that its file records from training. "
                "Check that the environment has the same settings and wrappers."
            )
        facts = {"mean_return": mean, "return_stderr": error, "episode_length": evidence.episode_length}
        notes, masks = seat.brain.notes, seat.inputs.mask_names
        return cls(name, game, [seat], 0, notes, alarms=alarms, opening=[opening], facts=facts, always_seen=masks)

    def among(self, sources: Iterable[str] | None = None) -> str:
        return f"in {cast('EnvironmentGame', self.game).source.name}"
