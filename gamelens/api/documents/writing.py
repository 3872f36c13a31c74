"""The report of one or more tournaments, comparisons and studies."""

from collections.abc import Sequence
from pathlib import Path

from gamelens.api.documents.comparison import comparison_document
from gamelens.api.documents.source import Source
from gamelens.api.documents.study import study_document
from gamelens.api.documents.tournament import tournament_document
from gamelens.api.reporting import write_page
from gamelens.report.document import document_page

DOCUMENTS = {"tournament": tournament_document, "compare": comparison_document, "study": study_document}


def write_documents(
    file: Path, title: str, sources: Sequence[Source], overwrite: bool, left_out: Sequence[str] = ()
) -> tuple[Path, tuple[str, ...]]:
    """Also says what was left out or kept, and what is amiss with the folders."""
    documents = [DOCUMENTS[source.kind](source) for source in sources]
    file, remarks = write_page(file, document_page(title, documents, left_out), overwrite)
    amiss = [f"{source.name}: {warning}" for source in sources for warning in source.warnings]
    return file, (*left_out, *amiss, *remarks)
