"""Results that are sentences, figures and tables, as one page that opens from disk and runs no script."""

import base64
import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2

from gamelens.report.readable import Readable

LARGEST_PLAIN, LARGEST_ZIPPED = 250_000, 1_000_000  # bytes of a table that the page carries
PNG_SIZE = slice(16, 20), slice(20, 24)  # where its header holds the width and the height
PIXELS_PER_POINT = 1.7  # so that a figure's text is about as large as the page's
MEDIA_TYPES = {"csv": "text/csv", "json": "application/json", "png": "image/png"}


@dataclass(frozen=True)
class Download:
    name: str
    content: bytes

    @property
    def suffix(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def address(self) -> str:
        media_type = MEDIA_TYPES.get(self.suffix, f"application/{self.suffix}")
        return f"data:{media_type};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Picture:
    caption: str
    png: Download
    pdf: Download | None

    @property
    def size(self) -> list[int]:
        return [round(int.from_bytes(self.png.content[place]) / PIXELS_PER_POINT) for place in PNG_SIZE]


@dataclass(frozen=True)
class Table:
    caption: str
    cells: Readable
    csv: Download

    def download(self) -> Download | None:
        """Zipped if it is large, and none if even that would weigh the page down."""
        if len(self.csv.content) <= LARGEST_PLAIN:
            return self.csv
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:  # a bare ZipInfo has no date, so the page is reproducible
            archive.writestr(zipfile.ZipInfo(self.csv.name), self.csv.content, zipfile.ZIP_DEFLATED)
        return Download(f"{self.csv.name}.zip", packed.getvalue()) if packed.tell() <= LARGEST_ZIPPED else None


@dataclass(frozen=True)
class Part:
    title: str
    findings: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    tables: Sequence[Table] = ()


@dataclass(frozen=True)
class Making:
    command: str
    remark: str
    settings: dict[str, str]
    file: Download


@dataclass(frozen=True)
class Document:
    """One result."""

    name: str
    kind: str
    warnings: Sequence[str]
    opening: Sequence[str]  # the first is the headline
    parts: Sequence[Part]
    making: Making


def document_page(title: str, documents: Sequence[Document], left_out: Sequence[str] = ()) -> str:
    files = resources.files(__package__)
    styles = files / "page" / "report.css", files / "document_page" / "document.css"
    return (
        jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        .from_string((files / "document_page" / "document.html.j2").read_text("utf-8"))
        .render(
            title=title,
            documents=documents,
            left_out=left_out,
            style="\n".join(style.read_text("utf-8") for style in styles),
        )
    )
