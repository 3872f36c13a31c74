import json

import pytest

from gamelens.runs.folder import RunFolder
from gamelens.runs.store import Contents, Earlier, Request, locked, store, store_each
from gamelens.scenarios.dollar.settings import DollarSettings
from tests.reference import files_in


def fill(path, settings, overwrite=False, name="agents/a.txt"):
    return store(
        path, Request("evolve", settings, Earlier.CONTINUED, overwrite), lambda _: Contents({name: b"ours"}, {})
    )


def test_overwrite_replaces_ours_and_its_explanations_but_not_the_users_files(tmp_path):
    fill(tmp_path, {"seed": 0})
    fill(tmp_path / "explain/agent_0", {"digests": {"agents": "0"}})
    fill(tmp_path / "surrogate/plain/agent_0", {"digests": {"agents": "0"}})
    for name in ("notes.txt", "agents/mine.txt", "explain/agent_0/mine.txt"):
        (tmp_path / name).write_text("theirs")
    fill(tmp_path, {"seed": 1}, overwrite=True, name="b.txt")
    kept = {"notes.txt", "agents/mine.txt", "explain/agent_0/mine.txt"}
    assert set(files_in(tmp_path)) == kept | {"b.txt", "run.json", "summary.json"}
    assert not (tmp_path / "surrogate").exists()


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_users_file_of_the_same_name_is_never_replaced(tmp_path, overwrite):
    (tmp_path / "rows.csv").write_text("theirs")
    with pytest.raises(ValueError, match="did not write it"):
        fill(tmp_path, {}, overwrite, name="rows.csv")
    assert files_in(tmp_path) == {"rows.csv": b"theirs"}


def test_a_second_writer_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(ValueError, match="Another gamelens command"):
        fill(tmp_path, {})


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "newer gamelens"), ({"files": {"../theirs": None}}, "damaged"), ({"kind": 1}, "damaged")],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(tmp_path, change, message):
    fill(tmp_path, {})
    (tmp_path / "run.json").write_text(json.dumps(RunFolder(tmp_path).manifest | change))
    with pytest.raises(ValueError, match=message):
        fill(tmp_path, {}, overwrite=True)


def test_flags_override_a_file_which_overrides_defaults(tmp_path):
    (tmp_path / "a.toml").write_text("\ufeffplayers = 4\nseed = 5\nhidden = [3, 2]\n", encoding="utf-8")
    settings = DollarSettings.load(tmp_path / "a.toml", seed=0, players=None)
    assert (settings.seed, settings.players, settings.hidden, settings.memory) == (0, 4, (3, 2), 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"playrs": 4}', "'playrs'. Did you mean 'players'"),
        ('{"seed": 1, "seed": 2}', "twice"),
        ('{"subsidy": true}', "subsidy"),
        ("[1]", "must map"),
        ("players: 3", "must be JSON"),
    ],
)
def test_bad_settings_files_name_the_cause(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        DollarSettings.load(tmp_path / "a.json")


def test_folders_that_were_computed_are_written_although_the_next_fails(tmp_path):
    request = Request("explain", {}, Earlier.REUSED)
    late = Contents({}, {}, awaited=lambda: {"late.png": b"ours"})
    with pytest.raises(ZeroDivisionError):
        store_each([(tmp_path / "first", request, lambda _: late), (tmp_path / "second", request, lambda _: 1 / 0)])
    assert RunFolder(tmp_path / "first").finished
    assert (tmp_path / "first" / "late.png").read_bytes() == b"ours"
    assert not (tmp_path / "second").exists()
