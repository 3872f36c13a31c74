"""Drawing figures and fitting trees are most of a small command's time, and few tests need either in full."""

from gamelens.surrogate import fidelity


def leave_out_figures(monkeypatch):
    monkeypatch.setattr("gamelens.api.showing.begin_figures", lambda drawings: dict)


def fit_small_trees(monkeypatch, mixed_rows=2000, rounds=10):
    """The gate still judges them."""
    stage = fidelity.Stage(mixed_rows, rounds, 1.0)
    for name, stages in {"STAGES": [stage], "STAGES_FOR_STEPS": [stage], "REFIT": stage}.items():
        monkeypatch.setattr(fidelity, name, stages)
