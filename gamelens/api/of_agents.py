"""Explain an agent in its game."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gamelens.aliases import Array, Progress, no_progress
from gamelens.analysis.of_agent import explain_subject, explain_subject_by_trees
from gamelens.analysis.situations import Background
from gamelens.analysis.subject import SOURCES, Subject
from gamelens.api.explained import Explained, Origin
from gamelens.api.own import ChosenGame, Entry, checked_agent, choose_game, name_of
from gamelens.errors import InputError, require_count
from gamelens.games import Game
from gamelens.runs.user_code import UserCode
from gamelens.runs.user_table import read_table, require_columns
from gamelens.scenarios import scenario_named
from gamelens.settings.base import Config
from gamelens.settings.commands import ExplainSettings, ExplanationSettings, SurrogateSettings

Rows: TypeAlias = pd.DataFrame | ArrayLike | Path | str  # a table of an agent's features, or a file that holds one
S = TypeVar("S", bound=ExplanationSettings)


def explain_agent(
    agent: Entry,
    game: Game | str,
    *,
    table: Sequence[Entry] | None = None,
    seat: int = 0,
    rows: Rows | None = None,
    background: Rows | None = None,
    name: str | None = None,
    config: Config = None,
    out: Path | str | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **settings: Any,
) -> Explained:
    """An agent's Shapley values, by default on the rows that it meets in `seat`.

    Args:
        agent: an `Agent`, its class, a function of the visible features, or the name of a scripted player.
        table: an agent for each seat; `agent` takes the place of the one in `seat`. By default it meets the game's
            usual company: copies of itself and outsiders, or a field.
        rows, background: tables or files. `background` may also be "self-play" or "outsiders".
        settings: those of `gamelens explain`.
    """
    chosen = load_settings(ExplainSettings, config, background, settings)
    with UserCode() as code:
        subject = own_subject(agent, rules_of(choose_game(game, code)), name or name_of(agent), table, seat, chosen)
        found = directly(subject, Origin(subject.name, is_agent=True), rows, background, chosen, progress)
    return found.saved_to(out, overwrite)


def rules_of(game: ChosenGame) -> Game:
    """The user's own game, or a built-in one with its default settings."""
    if game.own:
        return game.own
    scenario = game.scenario or game.scenario_for("evolve")
    return scenario.game(scenario.settings(None, {}))


def own_subject(
    agent: Entry,
    game: Game,
    name: str,
    table: Sequence[Entry] | None,
    seat: int,
    settings: ExplanationSettings,
) -> Subject:
    if settings.run or settings.checkpoint is not None:
        raise InputError("--run and --checkpoint choose among trained agents, and do not apply to your own.")
    scenario = scenario_named(game.scenario)
    size = scenario.table_size(game)
    if table is not None and (not isinstance(table, Sequence) or len(table) != size):
        raise InputError(f"table must be a list of {size} agents for this game.")
    require_count("seat", seat, least=0, most=size - 1)
    own = checked_agent(agent, game, True, seat % game.players)
    others = [checked_agent(other, game, seat=k % game.players) for k, other in enumerate(table or ())] or [own] * size
    field = {entrant: scenario.entrant(entrant, game) for entrant in scenario.usual_field(game)}
    seated = [*others[:seat], own, *others[seat + 1 :]]
    return scenario.subject(name, game, seated, seat, (), field, stays_at_table=table is not None, is_users=True)


def load_settings(kind: type[S], config: Config, background: Rows | None, flags: dict[str, Any]) -> S:
    settings = kind.load(config, **flags, background=str(background) if isinstance(background, str | Path) else None)
    if settings.features:
        raise InputError("--features is for your own model or log. An agent names its own.")
    if settings.background not in (None, *SOURCES) and not Path(str(settings.background)).is_file():
        raise InputError(f"--background takes self-play, outsiders or a file, and there is no {settings.background}.")
    return settings


def directly(
    subject: Subject,
    origin: Origin,
    rows: Rows | None,
    background: Rows | None,
    settings: ExplainSettings,
    progress: Progress,
) -> Explained:
    whole = settings.model_copy(update={"background_rows": None}) if settings.summarise else settings
    given = None if rows is None else feature_rows(rows, subject, settings)
    chosen = chosen_background(subject, background, whole)
    origin = origin.given(rows=given, background=_if_given(background, chosen))
    return Explained(explain_subject(subject, given, chosen, settings, progress), origin, settings, rows)


def _if_given(source: Rows | None, background: Background | None) -> Array | None:
    return None if background is None or (isinstance(source, str) and source in SOURCES) else background.rows


def by_trees(subject: Subject, origin: Origin, background: Rows | None, settings: SurrogateSettings) -> Explained:
    chosen = chosen_background(subject, background, settings)
    origin = origin.given(background=_if_given(background, chosen))
    return Explained(explain_subject_by_trees(subject, chosen, settings), origin, settings)


def chosen_background(subject: Subject, given: Rows | None, settings: ExplanationSettings) -> Background | None:
    """None for the default. The user's own rows are used whole."""
    source = settings.background if given is None or isinstance(given, str | Path) else given
    if source is None:
        return None
    if isinstance(source, str) and source in SOURCES:
        return subject.background_from(source, settings)
    about = f"from {Path(source).name}" if isinstance(source, str) else "that were given"
    return Background(feature_rows(source, subject, settings), about, is_sample=False)


def feature_rows(source: Rows, subject: Subject, settings: ExplanationSettings) -> Array:
    names, where = list(subject.agent.policy_columns), source if isinstance(source, str | Path) else "The table"
    if isinstance(source, str | Path):
        table = read_table(Path(source), names, settings.encoding).frame
    elif isinstance(source, pd.DataFrame | pd.Series):
        table = source.to_frame().T if isinstance(source, pd.Series) else source
    elif (cells := _cells(source)).ndim == 2 and cells.shape[1] == len(names):
        table = pd.DataFrame(cells, columns=names)
    else:
        raise InputError(f"The agent reads {len(names)} features, but the table has the shape {cells.shape}.")
    table = require_columns(table, names, where)
    for name, column in table.items():
        if column.dtype.kind not in "fiub" or not np.isfinite(column).all():
            raise InputError(f"{where}, column {name!r} must hold a number in every row: the agent observes numbers.")
    return table.to_numpy(float, copy=True)


def _cells(source: ArrayLike) -> Array:
    try:
        return np.atleast_2d(source)
    except ValueError:
        raise InputError("The rows of the table must all have the same length.") from None
