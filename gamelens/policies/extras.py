"""Objects of the optional libraries."""


def is_instance(thing: object, library: str, kind: str) -> bool:
    """Without importing the library."""
    return any(base.__name__ == kind and base.__module__.partition(".")[0] == library for base in type(thing).__mro__)
