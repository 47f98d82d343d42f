"""The output against the smoothing formula, written out in plain loops."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from forums import KnownTopics, links_of, messy_forests, random_counts, random_topics
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skthread import ThreadSmoothingTransformer
from skthread._smoothing.urn import Urn

BASE = KnownTopics(random_topics())
quick = settings(derandomize=True, deadline=None, max_examples=60)
pseudo_counts = st.sampled_from([0.0, 0.5, 3.0, 40.0])


def lineage(row, parents):
    """The ancestors that are in the data, nearest first, and a label for the thread."""
    chain = []
    while 0 <= parents[row] < len(parents):
        row = parents[row]
        chain.append(row)
    return chain, ("root", row) if parents[row] < 0 else ("missing", parents[row])


def contexts_by_hand(row, mixes, lengths, parents, alpha):
    """The (pseudo-count, mix) of each context that the row has."""
    chain, thread = lineage(row, parents)
    root = thread[1] if thread[0] == "root" else None
    found, named = [], {row}
    if "parent" in alpha and chain and lengths[chain[0]]:
        found.append((alpha["parent"], mixes[chain[0]]))
        named.add(chain[0])
    if "op" in alpha and root is not None and root not in named and lengths[root]:
        found.append((alpha["op"], mixes[root]))
        named.add(root)
    if "ancestors" in alpha:
        above = [
            (alpha["decay"] ** distance, other)
            for distance, other in enumerate(chain[1:9])
            if lengths[other] and not ("op" in alpha and other == root)
        ]
        if above:
            mean = sum(w * mixes[other] for w, other in above) / sum(w for w, _ in above)
            found.append((alpha["ancestors"], mean))
            named.update(other for _, other in above)
    siblings = [i for i in range(len(parents)) if chain and parents[i] == chain[0] and i != row]
    if "siblings" in alpha and lengths[siblings].sum():
        found.append((alpha["siblings"], np.average(mixes[siblings], 0, lengths[siblings])))
        named.update(siblings)
    rest = [i for i in range(len(parents)) if lineage(i, parents)[1] == thread and i not in named]
    if "thread" in alpha and sum(lengths[i] for i in rest):
        mean = sum(lengths[i] * mixes[i] for i in rest) / sum(lengths[i] for i in rest)
        found.append((alpha["thread"], mean))
    return found


def shrink(own, length, contexts):
    total = length + sum(weight for weight, _ in contexts)
    return (length * own + sum(w * mix for w, mix in contexts)) / total if total else own


def corpus_mix(mixes, lengths):
    return lengths @ mixes / lengths.sum() if lengths.any() else mixes.mean(axis=0)


def smooth_by_hand(mixes, counts, parents, alpha):
    lengths = counts.sum(axis=1)
    corpus = [(alpha["corpus"], corpus_mix(mixes, lengths))] if "corpus" in alpha else []
    return [
        shrink(own, lengths[row], contexts_by_hand(row, mixes, lengths, parents, alpha) + corpus)
        for row, own in enumerate(mixes)
    ]


def fixed_model(alpha, **settings):
    contexts = [name for name in alpha if name not in ("decay", "rho", "concentration")]
    return ThreadSmoothingTransformer(BASE, contexts=contexts, alpha=alpha, **settings)


def assert_follows_formula(counts, parents, alpha):
    output = fixed_model(alpha).fit_transform(counts, parents=links_of(parents))
    expected = smooth_by_hand(BASE.fit(counts).transform(counts), counts, parents, alpha)
    assert_allclose(output, expected, atol=1e-10)
    assert_allclose(output.sum(axis=1), 1)


@quick
@given(messy_forests(), pseudo_counts, pseudo_counts)
def test_property_parent_and_thread_give_threadtms_formula(data, parent, thread):
    assert_follows_formula(*data, {"parent": parent, "thread": thread})


@quick
@given(
    messy_forests(),
    st.dictionaries(
        st.sampled_from(["parent", "thread", "corpus", "op", "ancestors", "siblings"]),
        pseudo_counts,
        min_size=1,
    ),
)
def test_property_any_contexts_follow_the_formula(data, alpha):
    assert_follows_formula(*data, alpha | ({"decay": 0.6} if "ancestors" in alpha else {}))


def test_ancestors_beyond_the_eighth_count_as_thread():
    alpha = {"parent": 1, "ancestors": 4, "thread": 2, "decay": 0.9}
    assert_follows_formula(random_counts(14), np.arange(14) - 1, alpha)


def test_calibrated_output_follows_the_formula_at_alpha(forum):
    base = KnownTopics(forum.topics)
    model = ThreadSmoothingTransformer(base, contexts=("parent", "thread"), random_state=0)
    output = model.fit_transform(forum.counts[:300], parents=forum.links[:300])
    mixes = base.fit(None).transform(forum.counts[:300])
    assert model.alpha_["parent"] > 0
    expected = smooth_by_hand(mixes, forum.counts[:300], forum.parents[:300], model.alpha_)
    assert_allclose(output, expected, atol=1e-10)


@quick
@given(messy_forests())
def test_property_smooth_applies_the_formula_to_other_mixes(data):
    counts, parents = data
    alpha = {"parent": 2, "thread": 1, "corpus": 0.5}
    other = np.random.default_rng(0).dirichlet(np.ones(7), len(parents))
    model = fixed_model(alpha).fit(random_counts(3), parents=[-1, 0, 0])
    output = model.smooth(other, counts, parents=links_of(parents))
    assert_allclose(output, smooth_by_hand(other, counts, parents, alpha), atol=1e-10)


def enumerate_likelihood(words, prior, topics):
    """The Dirichlet-multinomial probability of the words, summed over all assignments."""
    total = 0.0
    for assignment in itertools.product(range(len(prior)), repeat=len(words)):
        urn, probability = np.array(prior, float), 1.0
        for topic, word in zip(assignment, words, strict=True):
            probability *= urn[topic] / urn.sum() * topics[topic, word]
            urn[topic] += 1
        total += probability
    return total


def urn_likelihood(words, prior, topics):
    counts = sp.csr_array(np.bincount(words, minlength=topics.shape[1])[None].astype(float))
    return np.exp(Urn(counts, topics.T.copy()).log_likelihood(np.array([prior], float))[0])


@quick
@given(st.lists(st.integers(0, 11), max_size=2), st.tuples(*[st.floats(0.01, 50)] * 3))
def test_property_urn_is_exact_for_two_tokens(words, prior):
    words, topics = np.array(words, int), random_topics()
    assert urn_likelihood(words, prior, topics) == pytest.approx(
        enumerate_likelihood(words, prior, topics), rel=1e-9
    )


def test_urn_is_close_for_five_tokens_and_finite_for_thousands():
    words, prior, topics = np.array([0, 3, 3, 7, 11]), [1.0, 0.5, 2.0], random_topics()
    exact = enumerate_likelihood(words, prior, topics)
    assert urn_likelihood(words, prior, topics) == pytest.approx(exact, rel=0.1)
    long = Urn(sp.csr_array(np.full((1, 12), 500.0)), np.full((12, 3), 1 / 12))
    assert long.log_likelihood(np.array([prior]))[0] == pytest.approx(-6000 * np.log(12))


def test_switch_follows_its_formula_with_the_corpus_in_both_components():
    parents = np.array([-1, 0, 1, 1, 0, 4, 2, 2])
    words = np.random.default_rng(0).integers(12, size=(8, 2))
    counts = sp.csr_array([np.bincount(row, minlength=12) for row in words])
    alpha = {"parent": 3, "thread": 1, "corpus": 0.5, "rho": 0.3, "concentration": 2}
    model = fixed_model(alpha, switch=True)
    output = model.fit_transform(counts, parents=parents)
    mixes, lengths = model.estimator_.transform(counts), counts.sum(axis=1)
    corpus = [(0.5, corpus_mix(mixes, lengths))]
    for row in range(1, 8):
        contexts = contexts_by_hand(row, mixes, lengths, parents, alpha) + corpus
        priors = sum(weight * mix for weight, mix in contexts), 2 * corpus[0][1]
        inherited, new = (enumerate_likelihood(words[row], p, model.components_) for p in priors)
        weight = 0.3 * inherited / (0.3 * inherited + 0.7 * new)
        assert model.inherit_weights_[row] == pytest.approx(weight, abs=1e-3)
        both = shrink(mixes[row], 2, contexts), shrink(mixes[row], 2, corpus)
        assert_allclose(output[row], weight * both[0] + (1 - weight) * both[1], atol=1e-4)
