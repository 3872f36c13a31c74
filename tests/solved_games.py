"""Games in which what each input earns can be solved exactly, without the code under test."""

import itertools
import math

import numpy as np

from gamelens.games import Action, Agent, Feature, Game, Step

MOVES = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}


def shapley(worth, players):
    """From the worth of each coalition, as a tuple of flags."""
    known = {flags: worth(flags) for flags in itertools.product((False, True), repeat=players)}
    values = np.zeros(players)
    for flags, player in itertools.product(known, range(players)):
        if not flags[player]:
            joined = (*flags[:player], True, *flags[player + 1 :])
            values[player] += (known[joined] - known[flags]) / (players * math.comb(players - 1, sum(flags)))
    return values


class GridworldB(Game):
    """Of Beechey, Smith and Şimşek (2023). Under conditional removal its values are 2.5 and 1."""

    players, rounds = 1, 500
    features = (Feature("x", 0, 1, discrete=True), Feature("y", 0, 3, discrete=True))
    actions = (Action("move", choices=tuple(MOVES)),)
    outcomes = ("walking", "home")

    def start(self, matches, rng):
        return np.column_stack([rng.integers(2, size=matches), np.zeros(matches, int)])

    def observe(self, state, seat):
        return state

    def step(self, state, actions, rng):
        x, y = (state + np.array(list(MOVES.values()))[actions["move"][:, 0]]).T
        is_open = (x >= 0) & (x <= 1) & (y >= 0) & ((x != 0) | (y != 1))
        after = np.where(is_open[:, None], np.column_stack([x, y]), state)
        home = after[:, 1] == 3
        return Step(after, (10.0 * home - 1)[:, None], home.astype(int), done=home)


def heads_home(rows):
    return np.where((rows[:, 0] == 0) & (rows[:, 1] == 0), "east", "north")


class Guessing(Game):
    """The last seat sees coins, and is paid `prize` for saying whether a weighted vote of them passes.

    With `lasting`, the coins are thrown once for a whole match. `luck` adds noise to the payoff of each "yes": drawn
    for "all" matches, or only for those that say "yes", so that the number of random draws depends on the actions.
    """

    players = 2
    actions = (Action("guess", choices=("no", "yes")),)
    outcomes = ("wrong", "right")

    def __init__(self, votes, chance=0.5, rounds=1, lasting=False, luck=None, prize=1.0, wage=0.0):
        self.votes, self.chance, self.rounds = np.array(votes, float), chance, rounds
        self.lasting, self.luck, self.prize, self.wage = lasting, luck, prize, wage
        self.features = tuple(Feature(f"coin {k}", 0, 1, discrete=True) for k in range(len(votes)))

    def start(self, matches, rng):
        return (rng.random((matches, len(self.votes))) < self.chance).astype(float)

    def observe(self, state, seat):
        return state if seat else np.zeros_like(state)

    def passes(self, coins, votes=None):
        votes = self.votes if votes is None else np.array(votes)
        return coins @ votes > self.chance * votes.sum() + 0.01

    def voter(self, votes=None):
        return lambda rows: self.passes(rows, votes)

    def step(self, state, actions, rng):
        yes = actions["guess"][:, 1] == 1
        right = yes == self.passes(state)
        paid = right.astype(float)
        if self.luck == "all":
            paid += yes * rng.normal(size=len(yes))
        elif self.luck == "yes":
            paid[yes] += rng.normal(size=yes.sum())
        payoffs = np.column_stack([np.zeros(len(yes)), self.wage + self.prize * paid])
        return Step(state if self.lasting else self.start(len(state), rng), payoffs, right.astype(int))

    def worth(self, votes=None):
        """Of each coalition, for the `voter` with these votes."""
        count = len(self.votes)
        coins = np.array(list(itertools.product((0, 1), repeat=count)))
        odds = np.where(coins, self.chance, 1 - self.chance).prod(axis=1).reshape([2] * count)
        truth, says = (self.passes(coins, own).reshape(odds.shape) for own in (None, votes))

        def of(seen):
            hidden = tuple(k for k in range(count) if not seen[k])
            yes = (odds * says).sum(axis=hidden, keepdims=True) / odds.sum(axis=hidden, keepdims=True)
            return self.wage + self.prize * (odds * np.where(truth, yes, 1 - yes)).sum()

        return of

    def values(self, votes=None):
        return shapley(self.worth(votes), len(self.votes))


def says_no(rows):
    return np.zeros(len(rows), int)


class Echo(Game):
    """A fair coin is shown in each round, and from the second on it pays to name the one before."""

    players, rounds = 1, 5
    features = (Feature("coin", 0, 1, discrete=True), Feature("weather", 0, 1))
    actions = (Action("call", 0, 1, integer=True),)
    outcomes = ("played",)

    def start(self, matches, rng):
        return self._thrown(np.full(matches, -1), rng)

    def observe(self, state, seat):
        return np.column_stack([state["coin"], state["weather"]])

    def step(self, state, actions, rng):
        right = actions["call"] == state["before"][:, None]
        return Step(self._thrown(state["coin"], rng), right.astype(float), np.zeros(len(right), int))

    def _thrown(self, before, rng):
        return {"before": before, "coin": rng.integers(2, size=len(before)), "weather": rng.random(len(before))}


class Recalls(Agent):
    """In Echo its memory of the coin before earns 0.4 a round, and the rest nothing."""

    feature_names, memory_names = ("coin",), ("latest", "before")

    def remember(self, rows, last):
        return rows[:, :2]

    def policy(self, rows):
        return {"call": rows[:, 2]}
