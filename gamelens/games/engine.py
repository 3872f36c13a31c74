"""The one play loop. Each round calls the agents and then the game, on all matches at once."""

from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gamelens.aliases import Array, Seed
from gamelens.compiling import kernel
from gamelens.errors import InputError, require_count
from gamelens.games.agent import Player
from gamelens.games.game import Action, Game, State, Step
from gamelens.games.lineup import assign_posts
from gamelens.games.record import Played, Record
from gamelens.games.seating import Seating, TurnTaker, usual_turns

MAX_SEATS_IN_PLAY = 50_000_000  # matches x players
MAX_SHOWN = 100_000_000  # matches x features
MAX_RECORDED_TURNS = 100_000_000  # rounds x matches x players


def play(
    game: Game,
    agents: Sequence[Player],
    rounds: int | None = None,
    matches: int | None = None,
    seed: Seed = 0,
    *,
    lineup: Array | None = None,
    openings: int | None = None,
    opened: State = None,
    record: bool | Literal["results"] = False,
    turn_taker: TurnTaker = usual_turns,
    steady: Collection[int] = (),
) -> Played:
    """Play independent matches of a game.

    Args:
        agents: `Agent`s, or plain functions of the visible features.
        rounds: the length of a match, or the most if it can end sooner; by default the game's own.
        matches: how many; by default one for each row of `lineup`, or else one.
        lineup: (matches, players) places in `agents`. Without it agent k holds seat k.
        openings: draw only this many openings, and give match m opening `m % openings`.
        opened: begin from this state, which the game may change, and draw no openings.
        record: keep every round. "results" leaves out what each agent saw.
        turn_taker: takes each agent through its turns. Experiments use it to watch, blind or replace one.
        steady: seats that are asked only in the first round, and then repeat those actions.
    """
    rounds = game.rounds if rounds is None else rounds
    lineup = None if lineup is None else np.asarray(lineup)
    if matches is None:
        matches = 1 if lineup is None else len(lineup)
    require_count("rounds", rounds)
    require_count("matches", matches, most=MAX_SEATS_IN_PLAY // game.players)
    _require_showable(game, matches)
    if record and rounds * matches * game.players > MAX_RECORDED_TURNS:
        raise InputError(f"A record holds at most {MAX_RECORDED_TURNS:,} turns (rounds x matches x players).")

    posts = assign_posts(game, agents, lineup, matches)
    # Separate streams: what one seat draws never shifts the game's or another seat's.
    game_rng, *seat_rngs = np.random.default_rng(seed).spawn(1 + game.players)
    state = _open(game, matches, openings, game_rng) if opened is None else opened
    seating = Seating(game, posts, seat_rngs, turn_taker, steady)
    log = Record(rounds) if record else None
    payoff_totals = np.zeros((game.players, matches))
    outcome_counts = np.zeros((len(game.outcomes), matches), np.int32)
    going: Array | None = None  # which matches go on, once the game has shown that they can end
    followed = np.arange(matches)
    lengths: Array | int = 0

    for round_index in range(rounds):
        chosen = seating.choices(state, going, round_index, log if record is True else None)
        if going is not None:
            chosen = {name: table[:, followed] for name, table in chosen.items()}
        actions = {action.name: checked_action(action, chosen[action.name].T) for action in game.actions}
        if log:
            log.add_actions(round_index, actions)
        step = game.step(state, actions, game_rng)
        _require_shapes(step, matches, game.players)
        step = step if going is None else _only_where(going, step)
        _accumulate(step.payoffs.T, step.outcomes, payoff_totals, outcome_counts)
        if log:
            log.add_step(round_index, step)
        state = step.state
        lengths += 1 if going is None else going
        if step.done is not None:
            ended = checked_done(step.done, matches)
            going = ~ended if going is None else going & ~ended
            if not going.any():
                break
            # Finished matches follow one that goes on, so that the game meets no state past the end.
            followed = np.where(going, np.arange(matches), going.argmax())
            state = _take(state, followed)

    if not np.isfinite(payoff_totals).all():
        raise InputError("The game's step returned a payoff that is NaN or infinite.")
    lengths = np.broadcast_to(lengths, matches)
    if outcome_counts.sum(dtype=np.int64) != lengths.sum():
        raise InputError(f"The game's step returned an outcome that is no position in {game.outcomes}.")
    if log and going is not None:
        log.end_after(round_index + 1)
    return Played(game, payoff_totals.T, (outcome_counts / lengths).T, lengths, going, log)


def _require_showable(game: Game, matches: int) -> None:
    if matches * len(game.features) > MAX_SHOWN:
        raise InputError(
            f"{matches:,} matches at once, of {len(game.features):,} features each, exceed the limit of "
            f"{MAX_SHOWN:,} numbers. Use fewer matches or features, or in evolution a smaller population."
        )


def checked_action(action: Action, values: Array) -> Array:
    """Return `values` (..., players), or name the first seat that is out of bounds."""
    if values.size and not (values.min() >= action.low and values.max() <= action.high):
        place = tuple(np.argwhere(~((values >= action.low) & (values <= action.high)))[0])
        allowed = f"be a position among {action.choices}" if action.choices else f"lie in [{action.low}, {action.high}]"
        raise InputError(f"The {action.name} of seat {place[-1]} is {values[place]}; it must {allowed}.")
    if not action.integer:
        return values
    whole = values.astype(np.intp)
    if (whole != values).any():
        seat = np.argwhere(whole != values)[0][-1]
        raise InputError(f"The {action.name} of seat {seat} must be a whole number.")
    return whole


def _open(game: Game, matches: int, openings: int | None, rng: np.random.Generator) -> State:
    if openings is None:
        return game.start(matches, rng)
    require_count("openings", openings)
    return _repeated(game.start(openings, rng), np.arange(matches) % openings)


def _repeated(state: State, openings: Array) -> State:
    """In the layout that the game chose. In another, each seat's first observation could copy the whole state."""
    if isinstance(state, dict):
        return {name: _repeated(part, openings) for name, part in state.items()}
    repeated = np.empty_like(state, shape=(len(openings), *state.shape[1:]))
    repeated[...] = state[openings]
    return repeated


def _take(state: State, matches: Array) -> State:
    return {name: part[matches] for name, part in state.items()} if isinstance(state, dict) else state[matches]


def _require_shapes(step: Step, matches: int, players: int) -> None:
    if step.payoffs.shape != (matches, players) or step.outcomes.shape != (matches,):
        raise InputError(
            "The game's step must return payoffs (matches, players) and outcomes (matches,), "
            f"not {step.payoffs.shape} and {step.outcomes.shape}."
        )


def checked_done(done: ArrayLike, matches: int) -> Array:
    flags = np.asarray(done)
    if flags.shape != (matches,):
        raise InputError(
            f"The game's `done` must be an array with a flag for each match, of shape {(matches,)}, not {flags.shape}."
        )
    if flags.dtype != bool and (odd := ~np.isin(flags, (0, 1))).any():
        raise InputError(f"The game's `done` must be true or false, not {flags[odd][0]}. Draw any chance in `step`.")
    return flags.astype(bool, copy=False)


def _only_where(going: Array, step: Step) -> Step:
    """A finished match earns nothing more, and tells nothing."""

    def kept(values: Array) -> Array:
        return np.where(going, values.T, np.zeros((), values.dtype)).T

    feedback, details = ({name: kept(own) for name, own in told.items()} for told in (step.feedback, step.details))
    return Step(step.state, kept(step.payoffs), np.where(going, step.outcomes, -1), feedback, details, step.done)


@kernel()
def _accumulate(payoffs: Array, outcomes: Array, payoff_totals: Array, outcome_counts: Array) -> None:
    for seat in range(payoffs.shape[0]):
        for match in range(payoffs.shape[1]):
            payoff_totals[seat, match] += payoffs[seat, match]
    for outcome in range(outcome_counts.shape[0]):
        for match in range(outcomes.shape[0]):
            outcome_counts[outcome, match] += outcomes[match] == outcome
