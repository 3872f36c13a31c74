"""Drawing is most of a small command's time, so tests that look at no figure leave them out."""


def leave_out_figures(monkeypatch):
    monkeypatch.setattr("gamelens.api.showing.begin_figures", lambda drawings: dict)
