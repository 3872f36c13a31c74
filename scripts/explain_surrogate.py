"""The same as `gamelens surrogate`."""

from gamelens.cli import main

if __name__ == "__main__":
    main("surrogate")
