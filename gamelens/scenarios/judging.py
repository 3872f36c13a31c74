"""What evolved players achieve, in numbers and in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gamelens.aliases import no_progress
from gamelens.analysis.findings import drivers
from gamelens.analysis.of_agent import explain_subject
from gamelens.analysis.subject import Subject
from gamelens.analysis.wording import counted, cut_off_in_words, listing, number_format
from gamelens.evolution.assessment import against, settled_from
from gamelens.games import Agent, Game
from gamelens.settings.commands import EvolveSettings, ExplainSettings

FIELD_TURNS = 300_000  # for one agent's payoff against the field
LEAST_MATCHES, MOST_MATCHES = 64, 4096
MOST_DESCRIBED = 3  # players
QUICK_LOOK = {"explained_rows": 100, "background_rows": 50, "tolerance": 0.1}
FEW_INPUTS, BUDGET_FOR_EACH_INPUT = 12, 500  # with more inputs, so many model rows for each explained row


def is_shared(players: Sequence[Agent]) -> bool:
    weights = [player.parameters for player in players]  # type: ignore[attr-defined]
    return len(weights) > 1 and all(np.array_equal(weights[0], own) for own in weights)


def networks_in_words(players: Sequence[Agent]) -> str:
    if is_shared(players):
        return f"one network, shared by the {len(players)} seats,"
    return counted(len(players), "player") + (", each with its own network," if len(players) > 1 else "")


def self_play_in_words(game: Game, summary: dict[str, Any], met_a_field: bool) -> str:
    rates = ", ".join(f"{rate:.1%} {outcome}" for outcome, rate in summary["settled_outcome_rates"].items())
    where = "Among themselves, on fresh openings" if met_a_field else "On fresh openings"
    if "mean_length" not in summary:
        return f"{where}, rounds {settled_from(game.rounds) + 1} to {game.rounds} are {rates}."
    words = f"{where}, the mean length of a match is {summary['mean_length']:.3g}, and its rounds are {rates}."
    return " ".join([words, *cut_off_in_words(summary["cut_off"], game.rounds)])


def field_matches(game: Game) -> int:
    return int(np.clip(FIELD_TURNS // (game.rounds * game.players), LEAST_MATCHES, MOST_MATCHES))


def against_the_field(subjects: Sequence[Subject], settings: EvolveSettings) -> tuple[dict[str, Any], list[str]]:
    """Each seat's payoff beside what the entrants earn in its place, and what its player reacts to."""
    game, field = subjects[0].game, subjects[0].entrants
    matches = field_matches(game)
    shared, who = is_shared(subjects[0].table), networks_in_words(subjects[0].table)
    lines = [f"Evolved {who} against {listing(list(field))}, under the `{settings.objective}` objective."]
    payoffs, entrants_payoffs = [], []
    for subject in subjects[:1] if shared else subjects:
        (payoff, error), *theirs = (
            against(game, agent, subject.index, list(field.values()), matches, settings.seed)
            for agent in (subject.agent, *field.values())
        )
        scores = dict(zip(field, theirs, strict=True))
        payoffs.append(payoff)
        entrants_payoffs.append({name: mean for name, (mean, _) in scores.items()})
        if subject.index < MOST_DESCRIBED:
            best = max(scores, key=lambda name: scores[name][0])
            shown = number_format([payoff, scores[best][0]])
            lines.append(
                f"Against that field {subject.name} earns {shown(payoff)} (standard error {error:.1g}). "
                f"The best of the field in its place, {best}, earns {shown(scores[best][0])} "
                f"(standard error {scores[best][1]:.1g})."
            )
            lines += _what_drives(subject, settings.seed)
    copies = game.players if shared else 1
    return {"field_payoffs": payoffs * copies, "entrants_payoffs": entrants_payoffs * copies}, lines


def _what_drives(subject: Subject, seed: int) -> list[str]:
    """Without a budget, a choice among many inputs would take longer to explain than to evolve."""
    inputs = len(subject.agent.policy_columns)
    effort = {"method": "permutation", "budget": BUDGET_FOR_EACH_INPUT * inputs} if inputs > FEW_INPUTS else {}
    settings = ExplainSettings.load(QUICK_LOOK | effort, seed=seed)
    return drivers(explain_subject(subject, None, None, settings, no_progress))
