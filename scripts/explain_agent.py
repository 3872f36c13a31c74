"""The same as `gamelens explain`."""

from gamelens.cli import main

if __name__ == "__main__":
    main("explain")
