"""The same as `gamelens tournament`."""

from gamelens.cli import main

if __name__ == "__main__":
    main("tournament")
