"""Pickles of format version 0, which name the classes of their day, as today's objects."""

import pickle
import struct
import threading
import zlib
from collections import namedtuple
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import joblib
import numpy as np
from joblib.numpy_pickle import NumpyUnpickler

from skthread._bases.gibbs import GibbsLDA, SampledTopics
from skthread._bases.stm import StructuralTopicModel
from skthread._bases.stm.posterior import Parameters
from skthread._forest.links import Markers
from skthread._refinement.refinement import Refinement
from skthread._semantic.neighbours import NeighbourPool
from skthread._smoothing.conversation import Corpus, Neighbourhood
from skthread._smoothing.weights import Weights
from skthread._summary.report import Census, Report, Setup
from skthread._summary.summary import Row
from skthread._table import ThreadTopicModel
from skthread._table.cleaning import Cleaner
from skthread._table.schema import Schema
from skthread._table.state import adopt_smoother
from skthread._transformer import ThreadSmoothingTransformer
from skthread._transformer.base import FittedBase
from skthread._transformer.checks import as_vocabulary
from skthread._transformer.model import FittedModel, SmoothedTopics
from skthread._transformer.reading import Reading
from skthread.text import ForumVectorizer

_HALF_WEIGHTS = {
    "parent": 5.0,
    "grandparent": 5.0,
    "replies": 5.0,
    "siblings": 10.0,
    "thread": 50.0,
}
_RECORDS = {"FittedTopics", "Parameters", "Smoother", "SmoothedModel", "Background"}
_RECORDS |= {"NeighbourPool", "Reader"}
_MOVED = {"Row": Row, "Census": namedtuple("Census", [field.name for field in fields(Census)])}
_lock = threading.Lock()


def read_pickle(path: Path) -> Any:
    """Whatever pickle or joblib wrote. joblib takes no unpickler, so its own borrows our hook."""
    with _lock:
        NumpyUnpickler.find_class = _find_class
        try:
            return joblib.load(path)
        except (pickle.UnpicklingError, EOFError, LookupError, struct.error, zlib.error) as error:
            raise ValueError(
                f"{path} is truncated or damaged, or is no pickle ({error!r}). Copy it again from "
                "where it was saved."
            ) from error
        finally:
            del NumpyUnpickler.find_class


def _find_class(unpickler: Any, module: str, name: str) -> Any:
    if module.startswith("skthread."):
        if name in _CONVERTERS:
            return _converting(*_CONVERTERS[name])
        if name in _RECORDS:
            return SimpleNamespace
        if name in _MOVED:
            return _MOVED[name]
        package = import_module(".".join(module.split(".")[:2]) if module[9] != "_" else "skthread")
        if hasattr(package, name):  # a public name
            return getattr(package, name)
    return super(NumpyUnpickler, unpickler).find_class(module, name)


def _converting(cls: Any, convert: Any) -> type:
    """A stand-in that turns into `cls` where it is, in a Pipeline for instance, given its state."""

    class StandIn:
        def __setstate__(self, state: dict[str, Any]) -> None:
            self.__class__ = cls
            if "format_version" in state:
                cls.__setstate__(self, state)
            else:
                vars(self).update(cls.__init__.__kwdefaults__, **state)
                convert(self, vars(self))

    return StandIn


def _sampled(old: Any) -> SampledTopics:
    return SampledTopics(old.word_counts, old.priors)


def _gibbs(model: Any, state: dict[str, Any]) -> None:
    if "_fitted" in state:
        model.sampled_ = _sampled(state.pop("_fitted"))


def _structural(model: Any, state: dict[str, Any]) -> None:
    if (old := state.get("_model")) is not None:
        state["_model"] = Parameters(old.word_counts, old.word_prior, old.coef, old.covariance)
        del state["_n_features_out"]


def _corpus(old: Any, n_groups: int) -> Corpus | None:
    """Every community had the mix of the whole corpus."""
    if old is None:
        return None
    pool = old.pool and NeighbourPool(*(getattr(old.pool, f.name) for f in fields(NeighbourPool)))
    return Corpus(np.tile(old.mix, (n_groups, 1)), pool)


def _transformer(model: Any, state: dict[str, Any]) -> None:
    if "_output" not in state:
        return
    blind, output, reader = (state.pop(name) for name in ("_blind", "_output", "_reader"))
    n_groups, n_words = len(reader.communities) + 1, model.n_features_in_
    refined = None
    if output is not blind:
        corpus = _corpus(output.background, n_groups)
        assert corpus is not None
        refinement = Refinement(_sampled(output.topics), _HALF_WEIGHTS)
        refined = SmoothedTopics(refinement, Weights(**vars(output.smoother)), corpus)
    encoder, words = reader.encoding or (None, None)
    census = Census(*state.pop("_census"))
    reading = Reading(
        reader.communities,
        orphan_share=census.n_orphans / max(census.n_messages - census.n_threads, 1),
        encoder=encoder,
        words=None if words is None else as_vocabulary(words, n_words),
    )
    model.model_ = FittedModel(
        reading,
        FittedBase.of(state.pop("estimator_"), n_words),
        Weights(**vars(blind.smoother)),
        _corpus(blind.background, n_groups),
        refined,
        state.pop("_unigram"),
        None if encoder is None else Neighbourhood(*reader.neighbours),
    )
    model.components_, model.background_ = model.model_.components()
    base, n_topics = type(model.estimator_).__name__, len(model.components_)
    setup = Setup(base, n_topics, blind.smoother.formula, bool(refined), model.n_placebo)
    names = {f.name for f in fields(Report) if f"{f.name}_" in state} - {"inherit_rate"}
    found = {name: state.pop(f"{name}_") for name in names}
    model.report_ = Report(setup, census, inherit_rate=state.get("inherit_rate_", np.nan), **found)


def _vectorizer(model: Any, state: dict[str, Any]) -> None:
    if "vocabulary_" in state:
        state.update(homographs_=None, stop_words_=[])


def _table_model(model: Any, state: dict[str, Any]) -> None:
    if "smoother_" in state:
        links = model.id, model.parent, model.thread
        model.schema_ = Schema(
            "ThreadTopicModel", *links, (model.text,), model.community, markers=Markers()
        )
        model.cleaner_ = Cleaner(model.strip_quotes, model.copied_run, strip_boilerplate=False)
        model.design_, model.phrases_ = state.pop("_design"), None
        model.unknown_seed_words_ = []
        adopt_smoother(model, model.smoother_, {}, [])


_CONVERTERS = {
    cls.__name__: (cls, convert)
    for cls, convert in [
        (GibbsLDA, _gibbs),
        (StructuralTopicModel, _structural),
        (ThreadSmoothingTransformer, _transformer),
        (ThreadTopicModel, _table_model),
        (ForumVectorizer, _vectorizer),
    ]
}
