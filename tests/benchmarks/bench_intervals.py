"""The level, power and coverage of the 95% intervals, on simulated forums.

    python tests/benchmarks/bench_intervals.py --runs 100 --jobs 2 [--switch] [--refine]

null      intervals of effects that are not there: no more than 10% should exclude zero
compare   `compare_fits` of two forums from one process: the same holds
power     intervals of a planted parent effect at 30 threads: they should lie above zero
coverage  intervals at 200 threads with n_refit=4: they should hold the mean of the runs' estimates

Figures are shares of all runs. "unbounded" and "unmeasured" are the intervals with an infinite end
and with none: they exclude zero seldom or never, so read the level beside them.
"""

import warnings
from functools import cache

import numpy as np
from _harness import add_selection, make_parser, show
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from skthread import Effect, GibbsLDA, SmallSampleWarning, ThreadSmoothingTransformer, compare_fits
from skthread.datasets import make_threads

N_TOPICS = 5
BASES = {"gibbs": GibbsLDA, "sklearn": LatentDirichletAllocation}
PROCESSES = {
    "nothing": {"follows": "nothing"},
    "thread": {"follows": "thread"},
    "parent": {"follows": "parent"},
    "parent, strong": {"concentration": 5, "thread_size": (20, 40), "reply_length": (8, 24)},
}
EFFECTS = ("context_effect", "edge_effect")


def fit_forum(options, process, n_threads, n_refit, seed):
    forum = make_threads(
        n_threads, n_topics=N_TOPICS, with_texts=False, random_state=seed, **PROCESSES[process]
    )
    model = ThreadSmoothingTransformer(
        BASES[options.base](N_TOPICS),
        switch=options.switch,
        refine=options.refine,
        n_refit=n_refit,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=SmallSampleWarning):
        return model.fit(forum.counts, parents=forum.links)


def make_fitter(options):
    @cache
    def fits(process, n_threads, n_refit=0, batch=0):
        """One fit for each run. Two batches share no forum."""
        seeds = range(batch * options.runs, (batch + 1) * options.runs)
        return Parallel(options.jobs)(
            delayed(fit_forum)(options, process, n_threads, n_refit, seed) for seed in seeds
        )

    return fits


def columns(effects):
    """The estimates, the lower ends and the upper ends."""
    return np.array([(effect.estimate, effect.low, effect.high) for effect in effects]).T


def against_zero(effects):
    _, low, high = columns(effects)
    return {
        "excludes 0": np.mean((low > 0) | (high < 0)),
        "above 0": np.mean(low > 0),
        "unbounded": np.mean(np.isinf(high - low)),
        "unmeasured": np.mean(np.isnan(high - low)),
    }


def against_mean(effects):
    estimates, low, high = columns(effects)
    mean = np.nanmean(estimates)
    return {
        "covers": np.mean((low <= mean) & (mean <= high)),
        "mean": mean,
        "median width": np.nanmedian(high - low),
        "unmeasured": np.mean(np.isnan(high - low)),
    }


def read(models, quantity):
    return [getattr(model, f"{quantity}_") for model in models]


def null(fits, sizes):
    cases = [("nothing", "context_effect"), ("nothing", "edge_effect"), ("thread", "edge_effect")]
    for process, quantity in cases:
        for size in sizes:
            yield (process, quantity, size), against_zero(read(fits(process, size), quantity))


def compare(fits, sizes):
    for process in ("nothing", "parent"):
        for quantity in EFFECTS:
            for size in sizes:
                pairs = zip(fits(process, size), fits(process, size, batch=1), strict=True)
                differences = [compare_fits(*pair, quantity) for pair in pairs]
                yield (process, quantity, size), against_zero(differences)


def power(fits, _):
    for process in ("parent, strong", "parent"):
        for quantity in EFFECTS:
            yield (process, quantity, 30), against_zero(read(fits(process, 30), quantity))


def coverage(fits, _):
    models = fits("parent", 200, n_refit=4)
    shares = [Effect(model.parent_share_, *model.parent_share_ci_) for model in models]
    yield ("parent", "parent_share", 200), against_mean(shares)
    yield ("parent", "edge_effect", 200), against_mean(read(models, "edge_effect"))


PARTS = {part.__name__: part for part in (null, compare, power, coverage)}


def main():
    parser = make_parser(__doc__)
    add_selection(parser, "--only", PARTS)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument(
        "--threads", type=int, nargs="+", default=[4, 30, 200], help="for null and compare"
    )
    parser.add_argument("--base", choices=BASES, default="gibbs")
    parser.add_argument("--switch", action="store_true")
    parser.add_argument("--refine", action="store_true")
    options = parser.parse_args()
    threadpool_limits(1)
    print(
        f"{options.runs} runs over {options.base}; switch={options.switch}, refine={options.refine}"
    )
    fits = make_fitter(options)
    for part in options.only:
        rows = {
            f"follows {process}: {quantity}, {size} threads": figures
            for (process, quantity, size), figures in PARTS[part](fits, options.threads)
        }
        show(part, rows, 3)


if __name__ == "__main__":
    main()
