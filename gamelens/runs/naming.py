"""Names for the choices behind an explanation, so that explanations coexist."""

from pathlib import Path

from gamelens.runs.files import digest, file_name
from gamelens.settings.commands import ExplanationSettings, PayoffSettings


def choices_of(settings: ExplanationSettings | PayoffSettings, rows: object = None, of_agent: bool = True) -> str:
    """Those that are not the default. An agent's also name any files of rows or background."""
    parts = []
    for choice in ("run", "checkpoint", "output", *settings.CHOICES, *(["background"] if of_agent else [])):
        value, label = getattr(settings, choice, None), choice.replace("_", "-")
        if value is None or value == type(settings).model_fields[choice].default:
            continue
        if isinstance(value, tuple):
            value = "-".join(Path(name).name for name in value)
        if choice in ("background", "instance"):
            value = Path(value).stem if choice == "background" else digest(value.encode())[:8]
        parts.append(label if value is True else f"{label}-{file_name(value)}")
    if of_agent and isinstance(rows, str | Path):
        parts.append(f"rows-{file_name(Path(rows).stem)}")
    return "_".join(parts)
