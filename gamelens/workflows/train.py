"""`gamelens train`: train bidders in the ad auction, with checkpoints."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gamelens.agents.bidding import Bidder, train_bidders
from gamelens.aliases import Array, Progress, no_progress
from gamelens.errors import InputError
from gamelens.games import AdAuction
from gamelens.games.ad_metrics import MARKET, METRICS
from gamelens.runs.auction_settings import ESTIMATORS, TrainSettings
from gamelens.runs.auctiongym_tables import auctiongym_tables
from gamelens.runs.files import to_npz
from gamelens.runs.output import Output, claim
from gamelens.runs.tables import to_csv
from gamelens.workflows.auction_setup import auction_game, untrained_bidders
from gamelens.workflows.loading import agent_file
from gamelens.workflows.result import Result

DEFAULT_OUT = Path("runs/auction")
AUCTIONS = {"first": "FirstPrice", "second": "SecondPrice"}
LAST_ITERATIONS = 5


def train(
    config: Path | str | dict[str, Any] | None = None,
    out: Path | str | None = None,
    *,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
    **flags: Any,
) -> Result:
    """Train the bidders that `config` describes, by default the thesis's. For `flags`, see `train_settings`."""
    settings = train_settings(config, **flags)
    game, names = auction_game(settings), [name for name, _ in settings.roster()]
    with claim(out or settings.output_dir or DEFAULT_OUT, "train", settings.model_dump(), overwrite) as folder:
        if folder.finished:
            return Result.of(folder, reused=True)
        folder.reserve("metrics.csv", *(agent_file(k) for k in range(len(names))))
        runs = range(settings.num_runs)
        measured = np.array([_run(folder, settings, game, run, progress) for run in runs])
        index = pd.MultiIndex.from_product([runs, range(settings.num_iter), names], names=["run", "iteration", "agent"])
        table = pd.DataFrame(measured.reshape(-1, len(METRICS)), index, list(METRICS)).reset_index()
        files = {"metrics.csv": to_csv(table)} | (auctiongym_tables(settings, table) if settings.output_dir else {})
        folder.write_all(files | (_figures(table, settings) if figures else {}))
        folder.finish(_summary(table, settings, names), scratch=tuple(_progress_file(run) for run in runs))
        return Result.of(folder)


def train_settings(
    config: Path | str | dict[str, Any] | None = None,
    *,
    seed: int | None = None,
    estimator: str | None = None,
    auction: str | None = None,
    iterations: int | None = None,
    rounds: int | None = None,
    **keys: Any,
) -> TrainSettings:
    """The settings in `config`, overridden by the command's flags and by `keys` of the file format."""
    for name, value, allowed in (("estimator", estimator, ESTIMATORS), ("auction", auction, AUCTIONS)):
        if value is not None and value not in allowed:
            raise InputError(f"Unknown {name} {value!r}. Choose from: {', '.join(allowed)}.")
    flags = {
        "random_seed": seed,
        "allocation": auction and AUCTIONS[auction],
        "num_iter": iterations,
        "rounds_per_iter": rounds,
    }
    settings = TrainSettings.load(config, **keys | {key: flag for key, flag in flags.items() if flag is not None})
    return settings.with_estimator(estimator) if estimator else settings


def _checkpoints(settings: TrainSettings) -> list[int]:
    """Counted in updates: checkpoint 0 is untrained."""
    return [*range(0, settings.num_iter, settings.checkpoint_every), settings.num_iter]


def _run(folder: Output, settings: TrainSettings, game: AdAuction, run: int, progress: Progress) -> Array:
    """Train one replicate from where it stopped. Returns its metrics: (iterations, bidders, METRICS)."""
    checkpoints = set(_checkpoints(settings))

    def weights(checkpoint: int | None) -> dict[str, bytes]:
        return {agent_file(k, run, checkpoint): to_npz(bidder.to_arrays()) for k, bidder in enumerate(bidders)}

    bidders, metrics = _resumed(folder, run, checkpoints) or (untrained_bidders(settings, game, run), [])
    if not metrics:
        folder.write_all(weights(0))
    remaining = range(len(metrics), settings.num_iter)
    for iteration in train_bidders(game, bidders, remaining, settings.rounds_per_iter, settings.random_seed, run):
        metrics.append(iteration.metrics)
        if (done := len(metrics)) in checkpoints:
            state = {
                f"{k}/{name}": a
                for k, bidder in enumerate(bidders)
                for name, a in bidder.to_arrays(with_memory=True).items()
            }
            folder.write_all(weights(done) | {_progress_file(run): to_npz(state | {"metrics": np.array(metrics)})})
        progress("Training", run * settings.num_iter + done, settings.num_runs * settings.num_iter)
    folder.write_all(weights(None))
    return np.array(metrics)


def _resumed(folder: Output, run: int, checkpoints: set[int]) -> tuple[list[Bidder], list[Array]] | None:
    if not folder.has(_progress_file(run)):
        return None
    try:
        state = folder.arrays(_progress_file(run))
        metrics = state.pop("metrics")
        agents = range(metrics.shape[1])
        for name in (agent_file(k, run, done) for k in agents for done in checkpoints if done <= len(metrics)):
            folder.arrays(name)
    except InputError:
        return None  # damaged: this replicate is trained again
    own = [{name.split("/")[1]: a for name, a in state.items() if name.startswith(f"{k}/")} for k in agents]
    return [Bidder.from_arrays(arrays) for arrays in own], list(metrics)


def _progress_file(run: int) -> str:
    return f"agents/progress_{run}.npz"


def _figures(table: pd.DataFrame, settings: TrainSettings) -> dict[str, bytes]:
    from gamelens.report.style import as_files
    from gamelens.report.training_figures import curves

    caption = f"{settings.rounds_per_iter:,} auctions an iteration. "
    caption += (
        f"Lines are means and bands are ranges over {settings.num_runs} runs." if settings.num_runs > 1 else "One run."
    )
    market = table.drop_duplicates(["run", "iteration"]).assign(agent="all")
    own = [name for name in METRICS if name not in MARKET]
    return as_files(
        {
            "learning_curves": curves(table, "iteration", "agent", own, "Bidders in training", caption),
            "market": curves(market, "iteration", "agent", MARKET, "The whole auction", caption),
        }
    )


def _summary(table: pd.DataFrame, settings: TrainSettings, names: list[str]) -> dict[str, Any]:
    count = min(LAST_ITERATIONS, -(-settings.num_iter // 3))
    means = table[table["iteration"] >= settings.num_iter - count].groupby("agent", sort=False)[list(METRICS)].mean()
    market, price = means.iloc[0][list(MARKET)], "first" if settings.allocation == "FirstPrice" else "second"
    span = f"{count} iterations" if count > 1 else "iteration"
    best = means["net_utility"].idxmax()
    findings = [
        f"Trained {len(names)} bidders in {price}-price auctions: {settings.num_runs} x {settings.num_iter} iterations "
        f"of {settings.rounds_per_iter:,} rounds.",
        f"Mean of the last {span}: welfare {market['social_welfare']:,.0f}, "
        f"revenue {market['revenue']:,.0f}, surplus {market['social_surplus']:,.0f}.",
        *(
            f"{name}: net utility {own['net_utility']:,.0f}, shading {own['shading']:.2f}, "
            f"best-response ratio {own['best_response_ratio']:.2f}.".replace(" nan", " undefined")
            for name, own in means.head(12).iterrows()
        ),
        f"The highest net utility, as a mean over the runs, is that of {best} (--agent {names.index(best)}).",
    ]
    return {
        "game": AdAuction.__name__,
        "agents": names,
        "runs": settings.num_runs,
        "checkpoints": _checkpoints(settings),
        "last_iterations": count,
        **market.to_dict(),
        "bidders": means.drop(columns=list(MARKET)).to_dict("index"),
        "findings": findings,
    }
