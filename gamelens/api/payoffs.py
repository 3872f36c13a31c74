"""Explain a payoff: by an agent's inputs, or by the agents."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gamelens.agents.fixed import Fixed
from gamelens.aliases import Array, Progress, no_progress
from gamelens.analysis.payoff.company import Company, company_of
from gamelens.analysis.payoff.credit import Credit
from gamelens.analysis.payoff.effort import require_affordable
from gamelens.analysis.payoff.of_agents import credit_agents, require_few_agents
from gamelens.analysis.payoff.of_inputs import credit_inputs
from gamelens.analysis.subject import SOURCES, Subject
from gamelens.analysis.wording import listing
from gamelens.api.credited import AgentValues, InputValues
from gamelens.api.explained import Origin
from gamelens.api.of_agents import Rows, feature_rows, rules_of
from gamelens.api.own import Against, Entry, checked_agent, choose_game, made_agent, name_of, named_entries, plain_name
from gamelens.errors import InputError, require_count
from gamelens.explain.inputs import read_groups
from gamelens.games import Agent, Game, check_agent
from gamelens.games.agent_conformance import plays_its_policy
from gamelens.games.engine import checked_action
from gamelens.runs.user_code import UserCode, is_reference
from gamelens.scenarios import scenario_named
from gamelens.settings.base import Config
from gamelens.settings.commands import ExplanationSettings, PayoffSettings

StandIn = Entry | float | None  # a number or a choice is one value of the game's first action
NO_COMPANY = "This game has a single seat, so there is no one to play among."
ONLY_FOR = {
    "inputs": ("among", "background", "removal", "groups"),
    "agents": ("stand_in",),
}


def payoff_values(
    game: Game | str,
    agents: Sequence[Entry],
    seat: int = 0,
    *,
    background: Rows | None = None,
    removal: Literal["interventional", "conditional"] = "interventional",
    per: Literal["round", "match"] | None = None,
    groups: Mapping[str, Sequence[str | int]] | None = None,
    matches: int | None = None,
    tolerance: float | None = None,
    seed: int = 0,
) -> InputValues:
    """What each input earns the agent in `seat`: Shapley values of its mean payoff when it sees only some of them.

    Args:
        agents: one for each seat, or all the bidders of an auction: `Agent`s, functions, or scripted players' names.
        background: the rows that stand in for hidden inputs, as a table or file, or "outsiders". By default those that
            the agent meets at this table, as often as it meets them.
        removal: "conditional" draws only rows that agree with what the agent sees. It needs discrete features.
        per: by default "round", but "match" in a game that can end early.
        groups: name -> inputs that are hidden together.
        matches: how many to play under each coalition. With a `tolerance`, the most.
        tolerance: stop once the norm of the standard errors is this share of the values'. The default is 0.02, and
            0.04 with more than 20 inputs.
    """
    flags = {"removal": removal, "per": per, "groups": groups, "matches": matches, "tolerance": tolerance, "seed": seed}
    settings = load_settings(None, flags, background=background)
    with UserCode() as code:
        rules = rules_of(choose_game(game, code))
        table, names = _seated(rules, agents)
        require_count("seat", seat, least=0, most=len(table) - 1)
        credited, _ = read_groups(settings.groups, list(getattr(table[seat], "policy_columns", ())))
        _check(rules, table, len(credited), settings)
        subject = scenario_named(rules.scenario).subject(names[seat], rules, table, int(seat), is_users=True)
        company = company_of(subject, "self-play")
        if others := [*names[:seat], *names[seat + 1 :]]:
            company = replace(company, words=f"against {listing(others)}")
        return of_inputs(subject, Origin(subject.name, is_agent=True), company, background, settings, no_progress)


def agent_values(
    game: Game | str,
    agents: Sequence[Entry],
    stand_in: StandIn = None,
    *,
    per: Literal["round", "match"] | None = None,
    matches: int | None = None,
    tolerance: float | None = None,
    seed: int = 0,
) -> AgentValues:
    """What each agent's presence does for each: Shapley values of the payoffs when `stand_in` plays for the absent.

    `stand_in` is an agent, a function, a scripted player's name, or one value of the game's first action. Any action
    that it leaves out stays the replaced agent's. By default it bids 0 in the built-in bidding games, and otherwise
    acts at random. The other arguments are those of `payoff_values`.
    """
    flags = {"of": "agents", "per": per, "matches": matches, "tolerance": tolerance, "seed": seed}
    settings = load_settings(None, flags, stand_in=stand_in)
    with UserCode() as code:
        rules = rules_of(choose_game(game, code))
        table, names = _seated(rules, agents)
        require_few_agents(len(table))
        _check(rules, table, len(table), settings)
        company = Company(rules, table, "at this table")
        credit = agents_credit(company, names, stand_in, settings, code, no_progress)
    return AgentValues(credit, Origin(credit.subject), settings)


def load_settings(
    config: Config,
    flags: Mapping[str, Any],
    among: Against = None,
    background: Rows | None = None,
    stand_in: StandIn = None,
) -> PayoffSettings:
    """With the names of whatever is given as an object."""
    named = {
        "among": None if among is None else list(among) if isinstance(among, Mapping) else _names_of(among),
        "background": str(background) if isinstance(background, str | Path) else None,
        "stand_in": None if stand_in is None else str(stand_in) if isinstance(stand_in, Real) else name_of(stand_in),
    }
    settings = PayoffSettings.load(config, **flags, **named)
    for of, names in ONLY_FOR.items():
        given = [name for name in names if getattr(settings, name) != PayoffSettings.model_fields[name].default]
        if background is not None and "background" in names:  # a table leaves no trace in the settings
            given.append("background")
        if given and settings.of != of:
            raise InputError(
                f"--{given[0].replace('_', '-')} is for --of {of}, and does not apply to --of {settings.of}."
            )
    if settings.background not in (None, *SOURCES) and not Path(str(settings.background)).is_file():
        raise InputError(f"--background takes self-play, outsiders or a file, and there is no {settings.background}.")
    from_config = list(settings.among or ()) if among is None else []
    if stand_in is None and settings.stand_in:
        from_config.append(settings.stand_in)
    if own := [name for name in from_config if is_reference(name)]:
        raise InputError(f"The settings name {own[0]}, but run no code. Pass it with --among or --stand-in.")
    return settings


def chosen_company(subject: Subject, among: Against, settings: PayoffSettings, code: UserCode) -> Company:
    """By default its own table, or the field that it was evolved against."""
    names, game = settings.among or (), subject.game
    if settings.among is None:
        return company_of(subject, subject.sources[0])
    if game.players == 1 and names != ("self-play",):
        raise InputError(NO_COMPANY)
    if set(names) & set(SOURCES) and not isinstance(among, Mapping):
        if len(names) > 1:
            raise InputError("--among takes self-play, or outsiders, or entrants: each company has its own answer.")
        return company_of(subject, names[0])
    scenario = scenario_named(game.scenario)

    def entrant(entry: Entry) -> Agent:
        if isinstance(entry, str) and not is_reference(entry):
            return scenario.entrant(entry, game, SOURCES)
        return checked_agent(code.load(entry) if isinstance(entry, str) else entry, game)

    if not (entries := named_entries(names if among is None else among, None, scenario, game)):
        raise InputError("--among names no one to play with.")
    return company_of(replace(subject, entrants={name: entrant(own) for name, own in entries.items()}), "field")


def of_inputs(
    subject: Subject, origin: Origin, company: Company, rows: Rows | None, settings: PayoffSettings, progress: Progress
) -> InputValues:
    source = settings.background if rows is None or isinstance(rows, str | Path) else rows
    background: Array | Company = company
    if isinstance(source, str) and source in SOURCES:
        if source == "outsiders" and subject.game.players == 1:
            raise InputError(NO_COMPANY)
        background = company_of(subject, source)
    elif source is not None:
        background = feature_rows(source, subject, ExplanationSettings.load(encoding=settings.encoding))
        require_count("The number of background rows", len(background))
        origin = origin.given(background=None if isinstance(source, str) else background)
    is_plain = not subject.is_users or plays_its_policy(subject.agent, subject.game, company.seat)
    return InputValues(credit_inputs(subject, company, background, is_plain, settings, progress), origin, settings)


def agents_credit(
    company: Company, names: Sequence[str], given: StandIn, settings: PayoffSettings, code: UserCode, progress: Progress
) -> Credit:
    scenario = scenario_named(company.game.scenario)
    chosen = (settings.stand_in or scenario.stand_in) if given is None else given
    stand_in = _stand_in(company.game, chosen, code)
    return credit_agents(company, names, stand_in, settings, progress)


def _stand_in(game: Game, given: Entry | float, code: UserCode) -> tuple[str, Agent]:
    """With the words that name it."""
    action = game.actions[0]
    one = f"{'an' if action.name[:1] in 'aeiou' else 'a'} {action.name}"
    if isinstance(given, str) and given in (action.choices or ()):
        given = list(action.choices or ()).index(given)
    elif isinstance(given, str):
        with suppress(ValueError):
            given = float(given)
    if isinstance(given, int | float | np.number):
        try:
            value = checked_action(action, np.array([given], float))[0]
        except InputError as error:
            raise InputError(f"The stand-in cannot play. {error}") from None
        words = f"the {action.name} {action.choices[value]}" if action.choices else f"{one} of {value:g}"
        return words, Fixed(action.name, value)
    if isinstance(given, str) and not is_reference(given):
        return given, scenario_named(game.scenario).entrant(given, game, [one])
    entry = code.load(given) if isinstance(given, str) else given
    agent = checked_agent(entry, game) if len(game.actions) == 1 else made_agent(entry, game)
    return plain_name(entry), agent


def _seated(game: Game, agents: Sequence[Entry]) -> tuple[list[Agent], list[str]]:
    """The agents, still unchecked, and a name for each."""
    sizes = sorted({game.players, scenario_named(game.scenario).table_size(game)})
    if isinstance(agents, str) or not isinstance(agents, Sequence) or len(agents) not in sizes:
        raise InputError(f"agents must be a list of {' or '.join(map(str, sizes))} for this game, one for each seat.")
    table = [checked_agent(own, game) if isinstance(own, str) else made_agent(own, game) for own in agents]
    return table, [f"{plain_name(entry).removeprefix('the ')} (agent {k})" for k, entry in enumerate(agents)]


def _check(game: Game, table: Sequence[Agent], players: int, settings: PayoffSettings) -> None:
    """The size comes first, since checking agents in a large game takes long. Our own plain policies need no check."""
    require_affordable(game, max(players, 1), settings)
    for k, agent in enumerate(table):
        if type(agent).act is not Agent.act or not type(agent).__module__.startswith("gamelens.agents."):
            check_agent(agent, game, seat=k % game.players, explainable=False)


def _names_of(entries: Entry | Sequence[Entry]) -> list[str]:
    return [name_of(own) for own in (entries if isinstance(entries, list | tuple) else [entries])]
