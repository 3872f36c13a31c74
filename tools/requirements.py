"""Print pyproject.toml's requirements for pip's -r, for an environment that gamelens has to itself.

There XGBoost's CPU build can replace the usual one, which is 0.6 GB larger on Linux. pyproject.toml cannot ask for it:
both install the package `xgboost`, so it would overwrite the build that a user already has.
"""

import argparse
import sys
import tomllib
from pathlib import Path

HAS_CPU_BUILD = ("linux", "win32")


def requirements(extras: bool, oldest: bool) -> list[str]:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    groups = [project["dependencies"], *(project["optional-dependencies"].values() if extras else ())]
    needed = [line for group in groups for line in group if not line.startswith(project["name"])]
    if sys.platform in HAS_CPU_BUILD:
        needed = [line.replace("xgboost", "xgboost-cpu") for line in needed]
    return [line.replace(">=", "==") for line in needed] if oldest else needed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extras", action="store_true", help="with every extra, and the tools that tests need")
    parser.add_argument("--oldest", action="store_true", help="each at its lower bound")
    print(*requirements(**vars(parser.parse_args())), sep="\n")
