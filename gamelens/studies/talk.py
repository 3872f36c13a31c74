"""The findings of Greenwood, Abbass and Hussein's talk (2023), and the follow-on work that it names."""

from dataclasses import replace
from typing import Any

from gamelens.studies import player_measures as measures
from gamelens.studies.declaration import Claim, Condition, Readings, Study

NOTES = (
    "The subsidy's geometry, the network and the objectives are our reconstruction. Seeds vary only the training.",
)
NOTICEABLE = 0.1  # greed or altruism
TRAITS = {
    "greed": "are greedy",
    "altruism": "yield when both opponents overreach",
    "altruism_first": "yield when only the first overreaches",
    "altruism_second": "yield when only the second overreaches",
}
PAID_FOR = {"field": {"subsidy", *TRAITS}, "team": {"subsidy"}, "selfish": set()}
CONDUCT = {
    "greed": "Greed",
    "altruism": "Altruism, when both overreach",
    "altruism_first": "Altruism, when only the first overreaches",
    "altruism_second": "Altruism, when only the second overreaches",
    "outsider_score": "Outsider score",
    "importance": "Importance for the bid",
}


def marked(statement: str, objective: str, trait: str) -> str:
    claim = f"{objective} players {statement}"
    return f"{claim} (trained for)" if trait in PAID_FOR[objective] else claim


def conduct_claims(label: str, condition: str, objective: str, paper: str) -> list[Claim]:
    return [
        Claim(
            f"{trait} ({label})",
            marked(statement, objective, trait),
            paper,
            f"{trait}, as the mean over seats",
            lambda seed, t=trait: seed(condition, t),  # type: ignore[misc]
            above=NOTICEABLE,
        )
        for trait, statement in TRAITS.items()
    ]


def last_round_share(seed: Readings, condition: str) -> float:
    importance = seed(condition, "importance")
    return importance.filter(like="t-1").sum() / importance.sum()


def claims_for(objective: str) -> list[Claim]:
    usual = f"{objective}, subsidy 0.10"
    return [
        *(
            Claim(
                f"subsidy ({objective}, {subsidy})",
                marked(f"take a subsidy of {subsidy}", objective, "subsidy"),
                "supported",
                "share of the subsidy taken in settled rounds",
                lambda seed, s=subsidy: seed(f"{objective}, subsidy {s}", "subsidy_taken"),  # type: ignore[misc]
                above=0.5,
            )
            for subsidy in ("0.05", "0.10")
        ),
        *conduct_claims(objective, usual, objective, "supported"),
        Claim(
            f"t-1 ({objective})",
            f"For {objective} players round t-1 matters most",
            "supported",
            "round t-1's share of importance, in seeds whose players react",
            lambda seed: last_round_share(seed, usual),
            above=0.5,
        ),
    ]


GDD_BEHAVIOUR = Study(
    "gdd-behaviour",
    "objectives and subsidies in Divide the Dollar (the talk)",
    {
        f"{objective}, subsidy {subsidy:.2f}": Condition(
            "evolve", {"objective": objective, "subsidy": subsidy}, measures.conduct
        )
        for objective in PAID_FOR
        for subsidy in (0, 0.05, 0.1)
    },
    CONDUCT | {"subsidy_taken": "Share of the subsidy taken"},
    [claim for objective in PAID_FOR for claim in claims_for(objective)],
    NOTES,
    compares=True,
)

GDD_MEMORY = Study(
    "gdd-memory",
    "memory 1 against 2 (the talk's follow-on work)",
    {f"memory {memory}": Condition("evolve", {"memory": memory}, measures.conduct) for memory in (1, 2)},
    CONDUCT,
    [
        replace(claim, statement=f"With memory 1, {claim.statement}")
        for claim in conduct_claims("memory 1", "memory 1", "field", "left open")
    ],
    NOTES,
    compares=True,
)

RECIPES: dict[str, dict[str, Any]] = {
    "plain, path-dependent": {"plain": True, "path_dependent": True},
    "plain": {"plain": True},
    "mixed rows": {},
}
SURROGATE_FIDELITY = Study(
    "surrogate-fidelity",
    "the plain surrogate against ours (the talk)",
    {
        f"{trees}, {name}, noise {noise}": Condition(
            "evolve", {}, measures.fidelity, recipe | {"trees": trees, "noise": noise}
        )
        for trees, noises in (("xgboost", (0.01, 0.03, 0.08)), ("random-forest", (0.03,)))
        for name, recipe in RECIPES.items()
        for noise in noises
    },
    {"attribution_error": "Attribution error", "r2": "Held-out R²"},
    [
        Claim(
            f"fidelity ({name})",
            f"The XGBoost surrogate's explanation is the network's ({name})",
            "not tested" if name == "mixed rows" else "inferred from R² 0.996",
            "attribution error at noise 0.03",
            lambda seed, n=name: seed(f"xgboost, {n}, noise 0.03", "attribution_error"),  # type: ignore[misc]
            below=0.05,
        )
        for name in RECIPES
    ],
    NOTES,
)

STUDIES = (GDD_BEHAVIOUR, GDD_MEMORY, SURROGATE_FIDELITY)
