from dataclasses import replace

import numpy as np
import pytest
from forums import fit

from skthread._summary.narrative import summarise
from skthread._summary.report import Census


@pytest.fixture(scope="module")
def model(forum):
    labels = np.where(forum.threads % 2, "<script>alert(1)</script>", "plain")
    return fit(forum, communities=labels, switch=True, refine=True)


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_the_table_holds_the_attributes(model, backend):
    table = model.summary().to_frame(backend)
    names, numbers = list(table["quantity"]), table[["estimate", "low", "high"]].to_numpy()
    edge = model.edge_effect_
    assert numbers[names.index("edge effect")].tolist() == [edge.estimate, edge.low, edge.high]
    assert numbers[names.index("parent")].tolist() == [
        model.alpha_["parent"],
        *model.alpha_ci_["parent"],
    ]
    assert list(table["community"]).count("plain") == 3


def test_the_text_fits_a_terminal_and_says_what_was_found(model):
    text = str(model.summary())
    assert max(map(len, text.splitlines())) <= 88
    assert f"{model.completion_.estimate:+.4f}" in text
    gain = np.expm1(model.context_effect_.estimate)
    assert f"the conversation makes a reply's hidden words {gain:.1%} more" in " ".join(
        text.split()
    )
    assert "nats" not in " ".join(model.summary().findings)
    assert "refined, with the switch" in text


def test_labels_stay_text_in_html(model):
    page = model.summary()._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;alert(1)" in page


def test_an_effect_formats_with_its_interval(model):
    effect = model.completion_
    assert f"{effect:.2f}" == f"{effect.estimate:.2f} [{effect.low:.2f}, {effect.high:.2f}]"


def test_one_of_anything_is_singular(model):
    report = replace(model.report_, census=Census(1, 1, 1, 1, 1))
    assert summarise(report).data[0] == (
        "1 message with 1 counted word, in 1 thread; 1 is empty, and 1 replies to a parent that is "
        "missing from the data."
    )
