"""Environments as games, with policies that are plain functions."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import gamelens
from gamelens.analysis.policy_subject import PolicySubject
from gamelens.environments import cast, evidence
from gamelens.errors import InputError
from gamelens.games import play
from tests.policies import environments as own


@pytest.fixture(autouse=True)
def few_situations(monkeypatch):
    monkeypatch.setattr(PolicySubject, "most_matches", 128)


def balance(seen):
    """It ignores the cart's position."""
    return (seen[:, 2] + 0.1 * seen[:, 3] + 0.01 * seen[:, 1] > 0).astype(int)


def lean(seen):
    return (seen[:, 2] > 0).astype(int)


def returns_by_hand(env, act, episodes):
    totals = []
    for seed in range(episodes):
        seen, total, done = env.reset(seed=seed)[0], 0, False
        while not done:
            seen, reward, ended, cut, _ = env.step(act(np.asarray(seen)[None])[0])
            total, done = total + reward, ended or cut
        totals.append(total)
    return np.array(totals)


def within(found, truth, errors=4):
    assert (np.abs(found.values - truth) <= errors * found.stderr + 1e-9).all(), (found.values, found.stderr)


@pytest.mark.parametrize("env", ["CartPole-v1", lambda: gymnasium.make("CartPole-v1"), gymnasium.make("CartPole-v1")])
def test_the_return_is_that_of_a_plain_loop_batched_or_not(env):
    policy = gamelens.load_policy(lean, env)
    by_hand, found = returns_by_hand(gymnasium.make("CartPole-v1"), lean, 200), policy.evidence()
    assert policy.game().is_batched == isinstance(env, str)
    assert abs(found.mean_return - by_hand.mean()) < 4 * np.hypot(found.return_stderr, by_hand.std() / 14)
    np.testing.assert_array_equal(found.returns, found.lengths)


def test_a_time_limit_ends_an_episode_and_max_steps_ends_it_sooner(monkeypatch):
    monkeypatch.setattr(evidence, "MOST_EPISODES", 8)
    assert gamelens.load_policy(balance, "CartPole-v1").evidence().lengths.max() == 500
    policy = gamelens.load_policy(balance, "CartPole-v1", max_steps=30)
    assert policy.evidence().mean_return == 30
    assert not any("cut off" in note for note in policy.explain(explained_rows=5, background_rows=5).summary["notes"])


def test_repeated_openings_give_the_same_episodes():
    policy = gamelens.load_policy(lean, "CartPole-v1")
    lengths = play(policy.game(), [policy.agent()], matches=12, openings=4).lengths.reshape(3, 4)
    assert (lengths == lengths[0]).all()
    assert np.ptp(lengths)


def test_an_ignored_input_gets_zero_for_the_action_and_the_return():
    names = ["position", "velocity", "angle", "spin"]
    policy = gamelens.load_policy(balance, "CartPole-v1", features=names, actions=["left", "right"], max_steps=60)
    found, credit = policy.explain(explained_rows=40, background_rows=20), policy.payoff(matches=256)
    assert not found.to_frame()["position"].any()
    assert found.attribution.output_names == ("action = left", "action = right")
    assert credit.values[0] == 0
    assert credit.values[2:].min() > 5 * credit.stderr[2:].max()
    for result in (found, credit, policy.surrogate(plain=True, dataset_rows=100)):
        assert result.findings[0].startswith("balance has a mean return of 60")
        assert result.summary["episode_length"] == 60
    assert "response" in result._drawings()


def test_a_dicts_keys_are_groups_and_each_earns_what_it_should():
    policy = gamelens.load_policy(own.guesser, own.Guess)
    credit, found = policy.payoff(matches=200), policy.explain(explained_rows=20, background_rows=20)
    assert credit.names == found.attribution.feature_names == ("hint", "cue", "noise")
    within(credit, [5 * 3 / 2, 5 / 2, 0])
    assert (credit.payoff, credit.values[2]) == (pytest.approx(20), 0)
    assert found.attribution.choices["action 0"] == ("action 0 = -1", "action 0 = 0", "action 0 = 1")
    cue = found.attribution.for_output("action 0 = 1")
    np.testing.assert_array_equal(cue.predictions, found.rows["cue"] == 1)
    assert not cue.values[:, [0, 2]].any()


def test_a_dicts_keys_give_way_to_the_users_groups():
    policy, few = gamelens.load_policy(own.guesser, own.Guess), {"explained_rows": 4, "background_rows": 4}
    assert policy.payoff(matches=64, groups={}).names == ("cue", "hint 0", "hint 1", "noise")
    assert policy.explain(**few, groups={"told": [0, 1]}).attribution.feature_names == ("told", "hint 1", "noise")
    with pytest.raises(InputError, match="names 9, which is not a column"):
        policy.explain(**few, groups={"told": [9]})


def test_a_mask_is_obeyed_and_never_hidden():
    def opener(seen, masks):
        return np.where(masks, seen + 1e-3 * np.arange(3), -1).argmax(axis=1)

    policy = gamelens.load_policy(opener, own.Doors)
    credit = policy.payoff(matches=600, groups={"sign": [0, 1, 2]})
    assert credit.names == ("sign",)
    within(credit, [1 / 2])  # blind, it opens one of the two that are not locked
    assert policy.explain().attribution.feature_names[0] == "action mask"


def test_agents_with_spaces_and_lives_of_their_own():
    policy = gamelens.load_policy({"listener": own.listener, "speaker": own.speaker}, own.Signal, returns="actions")
    assert [(policy.evidence(k).mean_return, policy.evidence(k).episode_length) for k in (0, 1)] == [(2, 2), (20, 3)]
    within(policy.payoff("speaker", matches=300), [1, 0])
    # It hears 1 in a third of all steps, so blind it is right half of the time.
    within(policy.payoff("listener", matches=300), [10])
    assert policy.explain("listener").findings[0].startswith("listener as listener has a mean return of 20")


def test_a_tuple_of_discrete_observations_in_short_episodes():
    policy = gamelens.load_policy(lambda seen: (seen[0] < 17).astype(int), "Blackjack-v1")
    assert not policy.explain().to_frame()[["observation 1", "observation 2"]].to_numpy().any()
    assert policy.evidence().return_stderr < 0.06  # short episodes are played more often
    with pytest.raises(InputError, match="observation 2 cannot be 5"):
        policy.explain(instance="12,3,5")


def images():
    env = own.Endless()
    env.observation_space = spaces.Box(0, 255, (84, 84, 3), np.uint8)
    return env


def broken():
    env = own.Doors()
    env.step = lambda action: 1 / 0
    return env


def stepping(*result):
    env = own.Endless()
    env.reset, env.step = lambda seed: (np.zeros(2), {}), lambda action: result
    return env


def test_an_id_of_pettingzoo():
    rock, paper = (lambda seen, move=move: np.full(len(seen), move) for move in (0, 1))
    policy = gamelens.load_policy([rock, paper], "classic/rps-v2", max_steps=4)
    assert [policy.evidence(agent).mean_return for agent in policy.agents] == [-4, 4]


def test_names_that_fit_one_agent_only_say_which_they_miss():
    policy = gamelens.load_policy([own.speaker, own.listener], own.Signal, features=["bit", "other"], returns="actions")
    with pytest.raises(InputError, match=r"For listener: --features gives 2 names.*--agent"):
        policy.evidence("listener")


def test_an_episode_that_never_ends_is_refused(monkeypatch):
    monkeypatch.setattr(cast, "LONGEST_EPISODE", 100)
    with pytest.raises(InputError, match=r"had not ended after 100 steps.*--max-steps"):
        gamelens.load_policy(lambda seen: seen, own.Endless).evidence()


def test_copies_that_do_not_fit_in_memory_are_named():
    room = [own.Doors() for _ in range(3)]

    def make():
        if not room:
            raise MemoryError
        return room.pop()

    with pytest.raises(InputError, match=r"copies of .* do not fit in memory"):
        gamelens.load_policy(lambda seen, masks: masks.argmax(axis=1), make).evidence()


class Shortened(gymnasium.wrappers.TimeLimit):
    def __init__(self):
        super().__init__(own.Endless(), 2)


@pytest.mark.parametrize("kind", [own.Endless, Shortened])
def test_an_environment_given_as_a_class_has_its_name(kind):
    assert repr(gamelens.load_policy(own.listener, kind)) == f"LoadedPolicy(listener in {kind.__name__})"


class Rebuilt(own.Endless, gymnasium.utils.EzPickle):
    def __init__(self):
        gymnasium.utils.EzPickle.__init__(self)
        self.gain = 1

    def step(self, action):
        return self.gain * super().step(action)[0], self.gain, True, False, {}


def test_an_object_whose_copies_lose_a_change_is_refused():
    env = Rebuilt()
    assert gamelens.load_policy(lambda seen: seen, env).evidence().mean_return == 1
    env.gain = 0.5
    with pytest.raises(InputError, match="loses what was changed"):
        gamelens.load_policy(lambda seen: seen, env)


@pytest.mark.parametrize(
    ("env", "options", "cause"),
    [
        ("CartPol-v1", {}, "no environment 'CartPol-v1'.*CartPole"),
        ("no.such_module", {}, "could not be imported"),
        ("pettingzoo.classic.tictactoe_v3", {}, "Only PettingZoo's parallel"),
        (lambda: stepping(np.zeros(2), 0.0, True, {}), {}, "gave 4 parts.*terminated, truncated"),
        (lambda: stepping(np.array([0, np.nan]), 0.0, False, False, {}), {}, "NaN or infinity for observation 1"),
        (images, {}, "images"),
        (broken, {}, "could not be played. ZeroDivisionError"),
        (lambda: gymnasium.make_vec("CartPole-v1", 2), {}, "vector environment"),
        (lambda: gymnasium.wrappers.NormalizeObservation(gymnasium.make("CartPole-v1")), {}, "goes on learning"),
        (lambda: 3, {}, "must be a Gymnasium or PettingZoo"),
        ("CartPole-v1", {"features": ["a", "b"]}, "2 names.*has 4"),
        ("CartPole-v1", {"actions": ["a", "a"]}, "must all differ"),
    ],
)
def test_mistakes_are_named(env, options, cause):
    with pytest.raises(InputError, match=cause):
        gamelens.load_policy(lambda seen: (seen[:, 0] > 0).astype(int), env, **options).evidence()
