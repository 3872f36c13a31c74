"""Tests share the models of `rules`. As a package, this folder comes before any installed one of its name."""
