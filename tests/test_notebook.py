from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_the_tour_runs_shows_its_results_and_writes_no_file(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[1] / "examples/tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [cell.outputs[-1].data for cell in notebook.cells if cell.cell_type == "code"]
    assert sum("image/png" in data for data in shown) == 3
    pages = " ".join(data.get("text/html", "") for data in shown)
    for words in ("Evolved one network", "the bid is driven most by", "mean_payoff", "highest for wet"):
        assert words in pages
    assert not list(tmp_path.iterdir())
