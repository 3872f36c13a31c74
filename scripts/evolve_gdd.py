"""The same as `gamelens evolve`."""

from gamelens.cli import main

if __name__ == "__main__":
    main("evolve")
