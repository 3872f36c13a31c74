"""The prisoner's dilemma and its entrants, against the Axelrod library and against what is known of each."""

import itertools

import axelrod
import numpy as np
import pytest

import gamelens
from gamelens.agents.dilemma import SCRIPTED
from gamelens.games import PrisonersDilemma, check_agent, check_game, play

C, D = axelrod.Action.C, axelrod.Action.D
DETERMINISTIC = {
    "alternator": axelrod.Alternator,
    "bully": axelrod.Bully,
    "cooperator": axelrod.Cooperator,
    "defector": axelrod.Defector,
    "grudger": axelrod.Grudger,
    "suspicious-tit-for-tat": axelrod.SuspiciousTitForTat,
    "tit-for-tat": axelrod.TitForTat,
    "tit-for-two-tats": axelrod.TitFor2Tats,
    "win-stay-lose-shift": axelrod.WinStayLoseShift,
}
STOCHASTIC = {"extortioner": axelrod.ZDExtort2, "generous-tit-for-tat": axelrod.GTFT, "random": axelrod.Random}
OWN, LAST, BEFORE = "own defection at t-1", "opponent's defection at t-1", "opponent's defection at t-2"


def match(game, *names, **options):
    return play(game, [SCRIPTED[name](game) for name in names], **options)


def importance(name, seed=0, **rules):
    """Of each input that moves the entrant at all."""
    table = gamelens.explain_agent(name, PrisonersDilemma(**rules), seed=seed).importance
    return {feature: size for feature, size in table["importance"].items() if size > 1e-9}


def test_every_entrant_has_a_peer():
    assert set(SCRIPTED) == {*DETERMINISTIC, *STOCHASTIC}


@pytest.mark.parametrize("memory", [1, 2, 3])
def test_deterministic_pairings_make_axelrods_moves(memory):
    game = PrisonersDilemma(memory, rounds=30)
    for pair in itertools.product(DETERMINISTIC, repeat=2):
        peer = axelrod.Match([DETERMINISTIC[name]() for name in pair], turns=game.rounds)
        moves, played = np.array(peer.play()) == D, match(game, *pair, record=True)
        assert played.record.actions["move"][:, 0].tolist() == moves.tolist(), pair
        assert tuple(played.total_payoffs[0]) == peer.final_score(), pair


@pytest.mark.parametrize("memory", [1, 2])
@pytest.mark.parametrize("name", DETERMINISTIC)
def test_deterministic_entrants_answer_any_moves_as_axelrods_do(name, memory):
    """The pairings leave some histories out."""
    played = match(PrisonersDilemma(memory, rounds=12), name, "random", matches=20, record=True)
    for own, other in played.record.actions["move"].transpose(1, 2, 0):
        opponent = axelrod.MockPlayer([(C, D)[move] for move in other])
        peer = axelrod.Match([DETERMINISTIC[name](), opponent], turns=len(own))
        assert own.tolist() == [move == D for move, _ in peer.play()]


@pytest.mark.parametrize("name", STOCHASTIC)
def test_stochastic_entrants_have_axelrods_four_vectors(name):
    peer, histories = STOCHASTIC[name](), list(itertools.product((C, D), repeat=2))
    peer.set_match_attributes(game=axelrod.Game())
    first, after = (peer.p, [peer.p] * 4) if name == "random" else (1, [peer._four_vector[own] for own in histories])
    rows = [[0.5, 0.5], *(np.array(histories) == D)]
    cooperating = SCRIPTED[name](PrisonersDilemma()).outputs(rows)["move"][:, 0]
    assert cooperating == pytest.approx([first, *after])


def test_chances_are_played_at_their_rates():
    moves = match(PrisonersDilemma(), "extortioner", "random", matches=200, record=True).record.actions["move"]
    before, cooperated = 2 * moves[:-1, :, 0] + moves[:-1, :, 1], moves[1:, :, 0] == 0
    assert [cooperated[before == k].mean() for k in range(4)] == pytest.approx([8 / 9, 1 / 2, 1 / 3, 0], abs=0.02)


def test_totals_of_a_small_round_robin():
    game, names = PrisonersDilemma(rounds=10), ["cooperator", "defector", "tit-for-tat", "grudger"]
    totals = [sum(match(game, own, other).total_payoffs[0, 0] for other in names if other != own) for own in names]
    assert totals == [60, 78, 69, 69]


def test_defector_beats_tit_for_tat_by_the_first_round():
    assert match(PrisonersDilemma(), "defector", "tit-for-tat").total_payoffs.tolist() == [[204, 199]]


@pytest.mark.parametrize("noise", [0, 0.05, 0.3])
def test_noise_flips_each_move_at_its_rate(noise):
    record = match(PrisonersDilemma(noise=noise), "cooperator", "defector", matches=500, record=True).record
    shares = [(record.payoffs[..., 0] == payoff).mean() for payoff in (0, 1, 3, 5)]
    one_flip = noise * (1 - noise)
    assert shares == pytest.approx([(1 - noise) ** 2, one_flip, one_flip, noise**2], abs=0.005)


def test_players_see_moves_as_flipped():
    played = match(PrisonersDilemma(noise=1, rounds=3), "tit-for-tat", "cooperator", record=True)
    assert played.record.actions["move"][:, 0, 0].tolist() == [0, 1, 1]


@pytest.mark.parametrize("rules", [{}, {"memory": 1, "noise": 0.1}], ids=["default", "short and noisy"])
def test_the_game_and_its_entrants_keep_the_contract(rules):
    game = PrisonersDilemma(rounds=20, **rules)
    check_game(game)
    for make in SCRIPTED.values():
        check_agent(make(game), game)


def test_tit_for_tat_depends_only_on_the_opponents_last_move():
    assert set(importance("tit-for-tat")) == {LAST}


@pytest.mark.parametrize("seed", range(4))
def test_tit_for_two_tats_depends_equally_on_the_last_two(seed):
    sizes = importance("tit-for-two-tats", seed)
    assert set(sizes) == {LAST, BEFORE}
    assert sizes[LAST] == pytest.approx(sizes[BEFORE], rel=0.05)


def test_win_stay_lose_shift_depends_on_both_sides():
    sizes = importance("win-stay-lose-shift")
    assert set(sizes) == {OWN, LAST}
    assert min(sizes.values()) > 0.1


def test_the_grudger_depends_on_its_grudge():
    assert set(importance("grudger")) == {"grudge"}
