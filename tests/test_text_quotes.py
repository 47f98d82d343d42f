import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skthread.text import strip_quotes

REPLY = "Ours runs hourly."


@pytest.mark.parametrize(
    "text",
    [
        f"> the ferry is late\n\n{REPLY}",
        f">the ferry is late\n{REPLY}",
        f"{REPLY}\n  > > the ferry is late",
        f"&gt; the ferry is late\n\n{REPLY}",
        f"&amp;gt; the ferry is late\n\n{REPLY}",
        f"&#62; the ferry is late\n{REPLY}",
        f"> the ferry is late\r\n\r\n{REPLY}\r\n",
        f"> the ferry is late\r{REPLY}",
        f"* > the ferry is late\n{REPLY}",
        f"2. > the ferry is late\n{REPLY}",
        f"> the ferry is\n>20 minutes\n> late\n{REPLY}",
        f"&gt; the ferry is late<p>{REPLY}",
        f"<i>the ferry is late</i><p>{REPLY}",
        f"<i>the ferry is late</i><p><i>and full</i><p>{REPLY}",
        f"<p>&gt; the ferry is late</p><p>{REPLY}</p>",
        f"<blockquote><p>the ferry is late</p></blockquote><p>{REPLY}</p>",
        f'<BLOCKQUOTE class="q">late<blockquote>early</blockquote>full</BLOCKQUOTE>{REPLY}',
        f"&lt;p&gt;{REPLY}&lt;/p&gt;&lt;blockquote&gt;late&lt;/blockquote&gt;",
        f"<style>p {{margin: 0}}</style><!-- note --><div>{REPLY}</div>",
        'Ours <a href="https:&#x2F;&#x2F;example.com" rel="nofollow">runs</a> hourly.',
        f"[quote=skipper]the ferry is late[/quote]{REPLY}",
        f'[QUOTE="a, post: 1"]late[quote]early[/quote]full[/QUOTE]\n[b]{REPLY}[/b]',
        f"{REPLY}\n\nOn Fri, 9 Jul 2021, B. Writer wrote:\n> the ferry is late",
        f"{REPLY}\nOn Fri, Jul 9, 2021 at 8:00 AM B. Writer <b@example.com>\nwrote:\n\n> late",
        f"{REPLY}\nAm 09.07.2021 um 08:00 schrieb B. Writer:\n> zu spät",
        f"{REPLY}\nLe ven. 9 juil. 2021 à 08:00, B. Writer a écrit :\n> en retard",
        f"In article <1@example.com> b@example.com (B.\nWriter) writes:\n|> late\n\n{REPLY}",
        f"b@example.com (B. Writer) wrote:\n: late\n{REPLY}\n: and full",
        f"Bea Writer (b@example.com) wrote:\n:late\n{REPLY}",
        f"In article <1@example.com>, b@example.com writes...\nbw> late\n{REPLY}",
        f"B. Writer wrote:\n>20 minutes late\n{REPLY}",
    ],
)
def test_quotes_and_markup_go(text):
    assert strip_quotes(text) == REPLY


@pytest.mark.parametrize(
    "text",
    [
        ">!the captain was the thief!< what a twist",
        ">80% of crossings are on time",
        ">$5 is too much",
        ">.< missed it again",
        ">>> print(timetable)",
        "Run:\n```r\n> plot(delays)\n```\nThat shows it.",
        "Run:\n~~~\n> plot(delays)\n~~~",
        "Run:\n```\n> plot(delays)",
        "Run:\n\n    > plot(delays)",
        "True if x < y and z > w, mostly.",
        "True if a <b and c> d.",
        "Use vector<int> or apt install <package>.",
        "Wrap it in `<blockquote>late</blockquote>` instead.",
        "Set a[i] to b[i], as in [quote] tags.",
        "R&D costs, cats&notes",
        "a | b\n|: one\n| two\n: three",
        "Try:\nSQL> select 1",
        "She said [deleted] twice",
    ],
)
def test_own_words_stay_as_written(text):
    assert strip_quotes(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is <i>not</i> about <i>boats</i>.", "It is not about boats."),
        ("<i>all of it is mine</i>", "all of it is mine"),
        ("mine<p><i>this too</i>", "mine this too"),
        ("<p><i>mine</i></p><p>too</p>", "mine too"),
        ("one<br>two<li>three", "one two three"),
        ("<blockquote>never closed, so mine", "never closed, so mine"),
        ("a <script> tag breaks it", "a tag breaks it"),
        ("</blockquote>mine[/quote]", "mine"),
        ("<pre><code>&gt; plot(x)\n&gt; quit()</code></pre>", "> plot(x) > quit()"),
        ("[code]> plot(x)[/code]", "> plot(x)"),
        ("- > quoted\n- mine", "- mine"),
        ("> quoted\n>80% mine", ">80% mine"),
        ("But the judge wrote:\n> quoted", "But the judge wrote:"),
        ("On Debian 12 it fails, as I wrote:\n> quoted", "On Debian 12 it fails, as I wrote:"),
        ("On Macs it works.\nOn 9 July 2021, B wrote:\n> quoted", "On Macs it works."),
        ("> està plena\nA Sarrià no, caf&eacute; inclòs.", "A Sarrià no, café inclòs."),
    ],
)
def test_mixed_messages(text, expected):
    assert " ".join(strip_quotes(text).split()) == expected


@pytest.mark.parametrize(
    "value", [None, np.nan, np.float32("nan"), pd.NA, "", " [deleted]\n", "[removed]"]
)
def test_missing_messages_are_empty(value):
    assert strip_quotes(value) == ""


def test_other_types():
    assert strip_quotes(42) == "42"
    with pytest.raises(TypeError, match="not list"):
        strip_quotes(["a message"])


def test_deep_nesting_needs_no_recursion():
    assert strip_quotes("[quote]a" * 5000 + "[/quote]" * 5000 + "mine") == "mine"


FRAGMENTS = ["<", ">", "<p>", "<b", "<!--", "<![", "<?", "&", "&#", "[", "[/b]", "`", '"', " ", "="]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*FRAGMENTS, "<blockquote>", "<script>", "<i>"])), st.text())
def test_property_unclosed_markup_hides_no_later_line(fragments, anything):
    assert strip_quotes("".join(fragments) + "\nmy own words").endswith("my own words")
    assert isinstance(strip_quotes("".join(fragments) + anything), str)
