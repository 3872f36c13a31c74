"""The papers' experiments, each a short declaration over the workflows that users call."""

from gamelens.workflows.studies import talk, thesis

STUDIES = {study.name: study for study in (*thesis.STUDIES, *talk.STUDIES)}
