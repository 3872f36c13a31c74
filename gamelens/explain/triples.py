"""Take a game's few strong interactions of three out of the kriging, whose prior expects many weak ones.

Trees and rules have such terms. They are found greedily, and their Shapley values are known.
"""

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.kriging import Kriging
from gamelens.explain.product_kernel import ProductKernel

MOST_PLACES = 48  # only the strongest are searched
ROUNDS, COALITIONS_FOR_A_TERM = 5, 20  # in each round
SHORTLISTED, CLEAR = 3.3**2, 3.7**2  # squared standard scores


class Triples:
    def __init__(self, kernel: ProductKernel, signs: Array, fit: Kriging) -> None:
        self.fit, self.signs = fit, signs[:, :MOST_PLACES]
        self._first, self._second = np.tril_indices(self.signs.shape[1], -1)
        self._products = self.signs[:, self._first] * self.signs[:, self._second]
        strengths = kernel.strengths[:MOST_PLACES]
        # (pairs, places): about how far off the kriging may be in each term, and zero for a repeat of a term.
        doubts = np.outer(strengths[self._first] * strengths[self._second], strengths) + 1 / fit.total_precision
        self._doubts = doubts * (self._second[:, None] > np.arange(len(strengths)))

    def solve(self, parts: Array) -> tuple[Array, Array, Array]:
        """As `Kriging.solve` does."""
        values, variances, surprises = self.fit.solve(parts)
        for game, whitened in enumerate(self.fit.whitened(parts)):
            members, terms, heights = self._clear_terms(parts[game], whitened)
            if len(members):
                values[game], after, _ = (found[0] for found in self.fit.solve(parts[game, None] - heights @ terms))
                # A product of three signs gives each of its places two thirds of its height.
                np.add.at(values[game], members, 2 / 3 * heights[:, None])
                # Terms that were chosen on these worths flatter the residuals.
                variances[game] = (variances[game] * after) ** 0.5
        return values, variances, surprises

    def _clear_terms(self, part: Array, whitened: Array) -> tuple[Array, Array, Array]:
        """Their places (terms, 3), their signs (terms, coalitions) and their heights."""
        members, (terms, whitened_terms) = np.empty((0, 3), np.intp), np.empty((2, 0, len(part)))
        heights: Array = np.empty(0)
        inverse_priors, rest, doubts = np.empty(0), whitened, self._doubts.copy()
        for _ in range(ROUNDS):
            noise = rest @ (part - heights @ terms) / len(part)
            if noise <= 0:
                break
            squares = (self._products.T @ (rest[:, None] * self.signs)) ** 2 / noise
            scores = (squares * doubts).ravel()
            listed = np.flatnonzero(scores > SHORTLISTED)
            listed = listed[np.argsort(-scores[listed])[: len(part) // COALITIONS_FOR_A_TERM]]
            pairs, places = np.unravel_index(listed, squares.shape)
            new = (self._products[:, pairs] * self.signs[:, places]).T
            whitened_new = self.fit.whitened(new)
            information = (new * whitened_new).sum(axis=1).clip(1e-300)
            scores = squares[pairs, places] / information
            if not (clear := scores > CLEAR).any():
                break
            doubts[pairs[clear], places[clear]] = 0
            members = np.vstack([members, np.column_stack([self._first[pairs], self._second[pairs], places])[clear]])
            terms, whitened_terms = np.vstack([terms, new[clear]]), np.vstack([whitened_terms, whitened_new[clear]])
            inverse_priors = np.append(inverse_priors, information[clear] / (scores[clear] - 1))
            heights = np.linalg.solve(whitened_terms @ terms.T + np.diag(inverse_priors), terms @ whitened)
            rest = whitened - heights @ whitened_terms
        return members, terms, heights
