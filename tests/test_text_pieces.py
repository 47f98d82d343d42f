import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skthread._text import pieces
from skthread._text.pieces import split_and_number


def assert_splits_as_python_does(texts):
    distinct, codes, offsets = split_and_number(texts)
    found = [[distinct[code] for code in part] for part in np.split(codes, offsets)[1:-1]]
    assert found == [text.split() for text in texts]
    assert distinct == list(dict.fromkeys(" ".join(texts).split()))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.text("ab \n\x00\xa0\ud800\U0001f600", max_size=12), max_size=8))
def test_property_texts_are_split_as_python_splits_them(texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "_CHARACTERS_IN_A_CALL", 10)
        assert_splits_as_python_does(texts)


def test_every_character_is_a_space_or_not_as_python_says():
    assert_splits_as_python_does([f"a{chr(point)}b" for point in range(sys.maxunicode + 1)])
