"""The report for 40 features and 10,000 rows: time to write, size, time to open, and time to answer a click.

Usage: report.py [FOLDER], to keep the files there.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright
from timing import command, timed

from gamelens.workflows.explain import explain_model

# From the action to the second frame after it, by when the browser has painted.
UNTIL_PAINTED = """async (action) => {
  const start = performance.now();
  new Function("k", action)(Math.floor(Math.random() * 10));
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  return performance.now() - start;
}"""
CLICKS = {
    "bar": "go({feature: current.ranked.find(({feature}, j) => j >= k && feature !== current.feature).feature.name})",
    "row": "document.querySelectorAll('#rows tbody tr:not([aria-current=true])')[k].click()",
    "heading": "document.querySelectorAll('#rows th button')[k].click()",
    "filter": "go({filter: `feature ${k}`, from: -1 - Math.random() / 100})",
}


def main(folder: Path) -> None:
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(10_005, 40))).add_prefix("feature ")
    table[5:].to_csv(folder / "rows.csv", index=False)
    table[:5].to_csv(folder / "background.csv", index=False)
    (folder / "m.py").write_text(
        "import numpy as np\nmodel = lambda x: np.tanh(np.asarray(x) @ 0.9 ** np.arange(40) / 2)"
    )
    options = {"background": str(folder / "background.csv"), "budget": 2800, "figures": False}
    out = explain_model(f"{folder}/m.py:model", folder / "rows.csv", folder / "explained", **options).folder
    print(f"written in {command('report', out)}; {(out / 'report.html').stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(viewport={"width": 1400, "height": 1400}, bypass_csp=True).new_page()
        print(f"opens in {timed(lambda: page.goto((out / 'report.html').as_uri()))[1]:.2f} s")
        for view in ("Importance", "Beeswarm"):
            page.select_option("#kind", view)
            for name, action in CLICKS.items():
                times = [page.evaluate(UNTIL_PAINTED, action) for _ in range(7)]
                print(f"{view} view, {name}: median {np.median(times):.0f} ms, worst {max(times):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
