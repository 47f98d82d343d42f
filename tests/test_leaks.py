"""Held-out words reach nothing that is scored on them."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from forums import bag_encoder, fit
from numpy.testing import assert_array_equal
from sklearn.utils import Bunch

from skthread._bases.completion import hide_half
from skthread._transformer import estimator, job
from skthread._transformer import model as fitted

EVERYTHING = ("parent", "op", "ancestors", "thread", "semantic", "corpus")


def other_words(hidden):
    return sp.csr_array(np.roll(hidden.toarray(), 37, axis=1))


def spy(monkeypatch, module, name):
    """The list to which each call of a function adds its arguments and its result."""
    calls, original = [], getattr(module, name)

    def record(*args, **kwargs):
        calls.append((args, original(*args, **kwargs)))
        return calls[-1][1]

    monkeypatch.setattr(module, name, record)
    return calls


@pytest.mark.parametrize(("refine", "n_background"), [(False, 0), (True, 0), (True, 2)])
def test_other_held_out_words_change_no_mix_in_calibration(
    forum, monkeypatch, refine, n_background
):
    options = {"contexts": EVERYTHING, "encoder": bag_encoder, "vocabulary": forum.vocabulary}
    options |= {"refine": refine, "n_background": n_background, "n_bootstrap": 0, "n_placebo": 0}
    holdouts, calibrations = (spy(monkeypatch, job, name) for name in ("hold_out", "calibrate"))
    first = fit(forum, **options)
    holdout, draw_holdout = holdouts[0][1], job.hold_out
    changed = other_words(forum.counts - holdout.kept.counts)

    def same_mask(*args):
        drawn = draw_holdout(*args)
        kept = replace(drawn.kept, counts=holdout.kept.counts)
        return replace(drawn, kept=kept, hidden=changed[drawn.rows])

    monkeypatch.setattr(job, "hold_out", same_mask)
    second = fit(Bunch(**forum | {"counts": holdout.kept.counts + changed}), **options)
    assert second.completion_.estimate != first.completion_.estimate
    for position in range(1 + refine):
        before, after = (call[0][position].conversation for call in calibrations)
        assert_array_equal(before.fit.mixes, after.fit.mixes)
        assert_array_equal(before.fit.topics, after.fit.topics)
        assert_array_equal(before.messages.lengths, after.messages.lengths)
        assert_array_equal(before.messages.vectors, after.messages.vectors)
        assert_array_equal(before.corpus.mixes, after.corpus.mixes)
        assert_array_equal(*(np.sort(each.corpus.pool.mixes, 0) for each in (before, after)))


@pytest.mark.parametrize("options", [{}, {"refine": True, "switch": True}])
def test_other_held_out_words_change_no_mix_in_score(forum, monkeypatch, options):
    model = fit(forum, n_bootstrap=0, **options)
    masks, scored = (
        spy(monkeypatch, estimator, "hide_half"),
        spy(monkeypatch, fitted, "token_probabilities"),
    )
    before = model.score(forum.counts, parents=forum.links)
    kept, hidden = masks[0][1]
    monkeypatch.setattr(estimator, "hide_half", lambda *_: (kept, other_words(hidden)))
    assert model.score(kept + other_words(hidden), parents=forum.links) < before
    assert_array_equal(scored[0][0][1], scored[1][0][1])
    assert_array_equal(scored[0][0][1], model.transform(kept, parents=forum.links))


def test_score_is_the_gain_over_the_unigram_model(forum):
    model, counts = fit(forum), sp.csr_array(forum.counts, dtype=float)
    kept, hidden = hide_half(counts, ~np.isin(np.arange(counts.shape[0]), forum.parents))
    predicted = model.transform(kept, parents=forum.links) @ model.components_
    unigram = counts.sum(axis=0) / counts.sum()
    cells = hidden.tocoo()
    gains = np.log(predicted[cells.row, cells.col] / unigram[cells.col])
    assert model.score(counts, parents=forum.links) == pytest.approx(
        np.average(gains, weights=cells.data)
    )
    weights = forum.threads % 2
    assert model.score(counts, parents=forum.links, sample_weight=weights) == pytest.approx(
        np.average(gains, weights=cells.data * weights[cells.row])
    )


def test_no_held_out_word_reaches_the_encoder(forum, monkeypatch):
    """Each token of a leaf is a word of its own, so a hidden one can be recognised anywhere."""
    leaves = np.setdiff1d(np.arange(len(forum.parents)), forum.parents)
    n_rare = 6 * len(leaves)
    rare = sp.csr_array(
        (np.ones(n_rare), (np.repeat(leaves, 6), np.arange(n_rare))),
        shape=(len(forum.parents), n_rare),
    )
    counts = sp.hstack([forum.counts, rare], format="csr")
    words = np.array([*forum.vocabulary, *(f"rare{i}" for i in range(n_rare))])
    texts, seen_by_calibration = [], []

    def encoder(batch):
        texts.extend(batch)
        return bag_encoder(batch)

    holdouts, calibrate = spy(monkeypatch, job, "hold_out"), job.calibrate

    def calibrate_and_look(*args, **kwargs):
        result = calibrate(*args, **kwargs)
        seen_by_calibration.extend(" ".join(texts).split())
        return result

    monkeypatch.setattr(job, "calibrate", calibrate_and_look)
    options = {"contexts": ("parent", "semantic"), "encoder": encoder, "vocabulary": words}
    fit(Bunch(**forum | {"counts": counts}), refine=True, n_bootstrap=0, **options)
    is_kept = holdouts[0][1].kept.counts.sum(axis=0) > 0
    assert np.count_nonzero(~is_kept) > 500
    assert set(seen_by_calibration) == set(words[is_kept])
    assert len(texts) == len(set(texts))
