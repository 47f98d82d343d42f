"""Choosing the weights on labels: each half of the threads predicts the other."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from skthread._features import matrices as mx
from skthread._features.contexts import BLEND, OWN, PARTS, TREE, Contexts, Part
from skthread._features.findings import FeatureFindings
from skthread._features.recipe import Recipe, TreeScaler
from skthread._features.ridge import Half, Ridge
from skthread._features.targets import Targets
from skthread._forest import Forest
from skthread._runtime import Workers
from skthread._runtime.estimators import warn_user

_N_TRAINING, _N_TESTED = 1200, 2400  # rows of each half
_N_ENTRIES = 200  # of each sparse row
_N_TRIALS = 10
_FEWEST_LABELS = 20
_LARGEST_WEIGHT = 4.0
_NEGLIGIBLE = 0.07  # of the length of all the weights
# Where the search starts, and what stands if the labels can choose nothing.
_START = {part.name: 0.25 if part.block == BLEND else 0.4 for part in PARTS}


def choose(
    contexts: Contexts,
    forest: Forest,
    targets: Targets,
    rng: np.random.Generator,
    workers: Workers,
    findings: FeatureFindings,
) -> tuple[Recipe, FeatureFindings]:
    """The recipe that suits `targets`, and `findings` with what each context was worth."""
    if len(targets.rows) < _FEWEST_LABELS:
        return _unchosen(contexts, rng, findings, f"has under {_FEWEST_LABELS} labels")
    halves, cuts_thread = targets.halves(forest, rng)
    halves = [half[:_N_TESTED] for half in halves]
    sample = np.concatenate(halves)
    columns = targets.columns(sample)
    if not columns.any():
        return _unchosen(contexts, rng, findings, "has only one value")
    parts, tree = _read(contexts, targets.rows[sample])
    if not parts:
        return _unchosen(contexts, rng, findings, "labels only empty messages")
    short = {part: mx.shortened(matrix, _N_ENTRIES) for part, matrix in parts.items()}

    def half(side: int, n_rows: int) -> Half:
        places, first = halves[side][:n_rows], side * len(halves[0])
        rows = slice(first, first + len(places))
        cut = {part: matrix[rows] for part, matrix in short.items()}
        return Half(cut, columns[rows], targets.importance(places))

    def ridge(side: int) -> Ridge:
        return Ridge(half(1 - side, _N_TRAINING), half(side, _N_TESTED))

    trial = _Trial(workers.map(ridge, (0, 1)), workers)
    weights = trial.search(np.array([_START[part.name] for part in parts]))
    weights, errors, worth = trial.prune(weights, [part.source for part in parts])
    chosen = {part.name: float(w) for part, w in zip(parts, weights, strict=True) if w}
    alone = trial.errors(np.array([part == Part(OWN, OWN) for part in parts], float))
    findings = replace(
        findings, labels=targets.describe(), n_labelled=len(targets.rows), cuts_thread=cuts_thread
    )
    gains = {"alone": trial.spread - alone, "all": trial.spread - errors, "context": alone - errors}
    findings = findings.with_gains(gains, worth, forest.thread[targets.rows[sample]])
    return _of_unit_length(Recipe(chosen, tree), parts, contexts.limit), findings


class _Trial:
    """Errors of the sampled rows, as shares of their targets' variance."""

    def __init__(self, ridges: list[Ridge], workers: Workers) -> None:
        self._ridges, self._workers = ridges, workers
        self._targets = np.vstack([each.test.targets for each in ridges]).astype(float)
        importance = np.concatenate([each.test.importance for each in ridges])
        spread = importance * mx.squared_norms(self._targets)
        self._importance, self.spread = importance / spread.sum(), spread / spread.sum()

    def search(self, start: np.ndarray) -> np.ndarray:
        """The weights of least error, with zeros for those that add nothing."""
        bounds, options = [(0, _LARGEST_WEIGHT)] * len(start), {"maxfun": _N_TRIALS, "ftol": 1e-4}
        found = minimize(self._loss, start, jac=True, bounds=bounds, options=options).x
        found = found if found.any() else start
        return np.where(found > _NEGLIGIBLE * np.linalg.norm(found), found, 0)

    def prune(
        self, weights: np.ndarray, sources: list[str]
    ) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """The weights less any source that does harm, their errors, and each source's worth.

        The gradient can leave such a source in: once a ridge has fitted all the noise of a few
        columns, their weight makes no more difference.
        """
        errors, worth = self.errors(weights), dict.fromkeys(sources, 0 * self.spread)
        for source in reversed(worth):  # the tree, which has the fewest columns, first
            rest = weights * (np.array(sources) != source)
            if (rest != weights).any():
                without = self.errors(rest)
                if rest.any() and without.sum() < errors.sum():
                    weights, errors = rest, without
                worth[source] = without - errors
        return weights, errors, worth

    def errors(self, weights: np.ndarray) -> np.ndarray:
        """Of each row."""
        return self._importance * mx.squared_norms(self._residuals(weights)[0])

    def _residuals(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Once predictions are stretched to fit: how far a ridge shrinks them is no error."""
        predicted = np.vstack(self._workers.map(lambda each: each.predict(weights), self._ridges))
        size = self._importance @ mx.squared_norms(predicted)
        stretch = max(self._importance @ mx.row_dots(predicted, self._targets), 0) / (size + 1e-12)
        return stretch * predicted - self._targets, stretch

    def _loss(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        residuals, stretch = self._residuals(weights)
        slope = 2 * stretch * self._importance[:, None] * residuals
        slopes = np.split(slope, [len(self._ridges[0].test.targets)])
        gradients = self._workers.map(lambda at: self._ridges[at].gradient(slopes[at]), (0, 1))
        # Times ten, so that the optimiser's first step is of about the right size.
        loss = self._importance @ mx.squared_norms(residuals)
        return 10 * loss, 10 * np.sum(gradients, axis=0, dtype=float)


def _read(contexts: Contexts, rows: np.ndarray) -> tuple[dict[Part, mx.Matrix], TreeScaler]:
    """Those parts that are not empty in all of `rows`."""
    parts = contexts.read(rows, list(PARTS))
    tree = TreeScaler.of(parts[Part(TREE, TREE)], contexts.tree_names())
    parts[Part(TREE, TREE)] = tree.apply(parts[Part(TREE, TREE)])
    return {part: each for part, each in parts.items() if mx.squared_norms(each).any()}, tree


def _of_unit_length(recipe: Recipe, parts: dict[Part, mx.Matrix], limit: int) -> Recipe:
    """On average and without the tree, as TF-IDF is, so that the usual regularisation suits."""
    sizes = [mx.squared_norms(block).mean() for block in recipe.blocks(parts, limit)]
    size = np.sqrt(max(sum(sizes[:-1]), sizes[-1] / 4) if TREE in recipe.weights else sum(sizes))
    weights = {name: float(weight / size) for name, weight in recipe.weights.items()}
    if TREE in weights:  # its few columns gain nothing from more, and would slow a solver down
        weights[TREE] = min(weights[TREE], 1.0)
    return replace(recipe, weights=weights)


def _unchosen(
    contexts: Contexts, rng: np.random.Generator, findings: FeatureFindings, cause: str
) -> tuple[Recipe, FeatureFindings]:
    caution = f"y {cause}, so it cannot choose the weights, and every context gets a default one."
    warn_user(f"{caution} Label more rows, or pass no y for weights that suit clustering.")
    parts, tree = _read(contexts, rng.permutation(len(contexts.kin.parent))[:_N_TESTED])
    recipe = Recipe({part.name: _START[part.name] for part in parts} or {OWN: 1.0}, tree)
    recipe = _of_unit_length(recipe, parts, contexts.limit) if parts else recipe
    return recipe, replace(findings, cautions=(*findings.cautions, caution))
