"""The same as `gamelens train`."""

from gamelens.cli import main

if __name__ == "__main__":
    main("train")
