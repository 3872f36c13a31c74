"""Open a saved run. It holds none of the user's code, which is given again and must be what the run was trained on."""

from pathlib import Path

from gamelens.api.learners import RECORDED_AS, GivenLearners, LearnerSources
from gamelens.api.own import Against, ChosenGame, GameSource, choose_game, field_of, named_entries
from gamelens.api.run import Run
from gamelens.errors import InputError
from gamelens.games import Agent
from gamelens.games.lineup import feature_columns
from gamelens.runs.trained import read_trained
from gamelens.runs.user_code import UserCode, is_reference
from gamelens.scenarios.scenario import Field


def load(
    folder: Path | str,
    game: GameSource = None,
    *,
    against: Against = None,
    bidder: LearnerSources = None,
    edited_game: bool = False,
) -> Run:
    """A finished run of `evolve` or `train`. Its agents and metrics need nothing else.

    To play or explain them, give again whatever was your own: the `game`, the agents that they were evolved `against`,
    or the learners in `bidder`. What has changed since the training is refused, unless `edited_game` accepts it.
    """
    with UserCode() as code:
        return open_run(folder, choose_game(game, code), edited_game, bidder, against)


def load_agent(
    folder: Path | str, agent: int = 0, *, run: int = 0, checkpoint: int | None = None, bidder: LearnerSources = None
) -> Agent:
    """A trained agent: by default the final one of the first replicate."""
    return load(folder, bidder=bidder).agent(agent, run=run, checkpoint=checkpoint)


def open_run(
    folder: Path | str,
    game: ChosenGame,
    edited_game: bool = False,
    bidder: LearnerSources = None,
    against: Against = None,
) -> Run:
    """Of the learners in `bidder` it takes those that it has, since several runs may be opened with the same ones."""
    trained = read_trained(folder)
    if other_rules := game.other_rules(trained.settings):
        raise InputError(f"{folder} was trained on other rules: {other_rules}.")
    game = game if trained.settings.get("game") else game.as_built_in()
    bare = Run(trained, game.own)
    _require_its_game(bare, game)
    given, labels = GivenLearners(bidder), trained.settings.get(RECORDED_AS)
    with game.code or UserCode() as code:
        learners = given.load(labels, code) if given.labels and labels else None
        field = None if against is None else _own_field(bare, against, code)
        run = Run(trained, game.own, code, field, learners)
        change = _change_of_source(run, game, code) or _change_of_play(run, game, field)
    if change and not edited_game:
        raise InputError(
            f"{change}. Restore what {run} was trained on, {trained.kind} anew, or use its agents with the code as "
            "it is now: pass --edited-game, or in Python edited_game=True."
        )
    if change:
        run.notes = [*run.notes, f"{change}. This is the code as it is now."]
    return run


def _require_its_game(run: Run, game: ChosenGame) -> None:
    if not run.has_own_game and (game.own or game.scenario not in (None, run.scenario)):
        raise InputError(f"{run} was trained on the built-in game {run.scenario.name}, so leave out --game.")
    if game.own is None:
        return
    given = type(game.own).__name__
    if (given, game.own.players) != (run.summary["game"], len(run.names)):
        raise InputError(
            f"{run} was trained on {run.summary['game']} with {len(run.names)} players, "
            f"not on {given} with {game.own.players}."
        )
    feature_columns(game.own, run.agent(0).feature_names)


def _own_field(run: Run, against: Against, code: UserCode) -> Field:
    """The whole field, in the order of the training. Scripted players need not be named again."""
    if not run.met_own_agents:
        raise InputError(f"{run} was evolved against no agents of your own, so leave out --against.")
    names, given = run.settings["against"], named_entries(against, None, run.scenario, run.game)
    missing = [name for name in names if name not in given and not _is_scripted(name, run)]
    if missing or given.keys() - names:
        raise InputError(
            f"{run} was evolved against {', '.join(names)}, not {', '.join(given) or 'none'}. "
            "Give its agents under the same names, in Python as a dict."
        )
    return field_of({name: given.get(name, name) for name in names}, run.game, code)


def _is_scripted(name: str, run: Run) -> bool:
    try:
        run.scenario.entrant(name, run.game)
    except InputError:
        return False
    return True


def _change_of_source(run: Run, game: ChosenGame, code: UserCode) -> str:
    trained = run.trained
    # A list of sources begins with the game's file if it has one, so both lists must, or neither.
    if not (code.files and trained.source and bool(game.code) == is_reference(run.settings.get("game"))):
        return ""
    changed = code.changed_since(trained.source, is_complete=bool(game.code) and trained.lists_imports)
    return f"{changed[0]} has changed since the training" if changed else ""


def _change_of_play(run: Run, game: ChosenGame, field: Field | None) -> str:
    """An object has no source to compare. But if the run's results do not come out again, it is not the same."""
    game_has_source = game.code and is_reference(run.settings.get("game"))
    if (game.own is None or game_has_source) and not field:
        return ""
    from gamelens.scenarios.replaying import contradiction

    return contradiction(run.game, run.agents, field or {}, run.summary, run.seed)
