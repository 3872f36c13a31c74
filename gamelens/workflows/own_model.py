"""What `explain` and `surrogate` share for a user's own model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from gamelens.api.explained import Explained, Origin, kind_of
from gamelens.api.model_files import model_on_files
from gamelens.api.of_models import ModelOnRows
from gamelens.errors import InputError
from gamelens.runs.files import digest
from gamelens.runs.naming import choices_of
from gamelens.runs.store import Earlier, Result, store
from gamelens.runs.user_code import UserCode, split_reference
from gamelens.settings.commands import ExplanationSettings


def store_for_model(
    reference: str,
    rows: Path | str | None,
    settings: ExplanationSettings,
    explain: Callable[[ModelOnRows], Explained],
    out: Path | str | None,
    overwrite: bool,
    figures: bool,
) -> Result:
    """Always afresh: nothing can show that the model is unchanged."""
    if settings.run or settings.checkpoint is not None:
        raise InputError("--run and --checkpoint choose among trained agents, and do not apply to --model.")
    if Path(reference).is_file() and Path(reference).suffix != ".py":
        raise InputError(
            f"--model takes FILE.py:NAME, not a saved file. Load {reference} in a Python file, as with "
            f"`model = joblib.load({reference!r})` in model.py, and pass model.py:model."
        )
    with UserCode() as code:
        model = code.load(reference)
        own = model_on_files(model, origin_of(reference, code), rows, settings)
        request = own.origin.request(settings, rows, Earlier.REPLACED, overwrite)
        return store(out or default_out(settings), request, lambda _: explain(own).contents(figures))


def origin_of(reference: str, code: UserCode) -> Origin:
    file, name = split_reference(reference)
    digests = {"the model's name": name, "the name of the model's file": file.name}
    return Origin(name, digest(bytes(file.resolve())), digests=digests, source=partial(code.listed, file))


def default_out(settings: ExplanationSettings) -> Path:
    return Path("runs") / kind_of(settings) / choices_of(settings, of_agent=False)
