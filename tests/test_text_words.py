"""What is counted after the default cleaning, on the markup of real platforms."""

import time

import numpy as np
import pandas as pd
import pytest

from skthread import ThreadTopicModel
from skthread.text import ForumVectorizer, strip_quotes


def counted(text, **options):
    return set(ForumVectorizer(**options).fit([strip_quotes(text), "zzz"]).vocabulary_) - {"zzz"}


@pytest.mark.parametrize(
    "text",
    [
        '<aside class="quote x"><div>kim:</div><blockquote>bus</blockquote></aside>ferry late',
        '<aside class="onebox"><header>site</header><h3>preview</h3></aside><p>ferry late</p>',
        '<p>ferry <svg class="icon"><title>boat</title><use href="#a"></use></svg> late</p>',
        '<x-card size="big" open>ferry</x-card><input type="radio" checked><label>late</label>',
        '<math><mi>ferry</mi></math><picture><source srcset="a.webp"></picture><hr>late',
        '<p><input disabled><a class="c" title="x<y">ferry</a><hr noshade>late</p>',
        "<table><tr><td>ferry</td><td>late</td></tr></table>",
        "<b>fer</b>ry<!-- a <b>note</b>\nhere --> late",
        '<a class="u-url mention" href="/k">@<span>Kim</span> Lee</a> ferry late',
        '<a class="mention hashtag" href="/t">#<span>ferry</span></a> late',
        '<div>ferry late</div><div class="gmail_quote">Kim wrote about buses</div>',
        "ferry :wave::skin-tone-3: late:thinking_face: <#C01AB|random> <@U02CD|kim> <!here>",
        "<https://example.com/a?b=1|ferry late> <mailto:kim@example.com|kim@example.com>",
        "ferry <a:dancing:12345> <:frog:678> <@!90> late",
        "ferry http: late https://",
        "ferry\\r\\nlate",
        "ferry ![Screen shot](https://example.com/a.png) ![img](emote|t5_2|1) late photo.JPG",
        "ferry late\n-- \nKim Lee\n\nHarbour Office",
        "ferry late\n--\nKim Lee\nHarbour Office\n",
        "ferry late\n\n-----Original Message-----\nFrom: Kim\nSent: 9 July 8:00\nTo: Jo\n\nBus?",
        "ferry late\nDe : Kim <kim@example.com>\nEnvoyé : hier\nObjet : bateau\n\nAutobus",
        "From: kim@example.com\nSubject: boats\nLines: 3\n\nferry late",
        "On 9 July 2021 at 8:00, Kim Lee <kim at example.org>\nwrote:\n\nferry late",
        "ferry <kim at example.org> late\nLe 09/07/2021 8:00, Kim Lee a ?crit?:",
        ">>>>> Kim Lee\n>>>>>  on Friday writes:\n\n    > bus\n    >> tram\n\nferry late",
        "ferry\n>From there it is late",
        '[quote="kim":9z8y]bus[/quote:9z8y][b:9z8y]ferry[/b:9z8y] [sup]late[/sup]',
        "[quote]bus[/quote](ferry) late",
        "   ~~~sh\n> ferry late\n ~~~",
    ],
)
def test_only_the_authors_words_count(text):
    assert counted(text) == {"ferry", "late"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("use map<key> if left < right and deep > wide", "map key left right deep wide"),
        ("std::chrono::seconds red:green:blue", "std chrono seconds red green blue"),
        ("open C:\\notes\\new", "open notes new"),
        ("From: Leeds\nTo: York\nFare: cheap", "leeds york fare cheap"),
        ("[removed] posts annoy moderators", "posts annoy moderators"),
        ("[dead batteries]", "dead batteries"),
        ("渡轮[大哭][doge]", "渡轮"),
        ("回复@小王:渡轮https: //@小李:公交", "渡轮"),
    ],
)
def test_what_only_looks_like_markup_counts(text, expected):
    assert counted(text) == set(expected.split())


@pytest.mark.parametrize(
    "notice",
    [
        "[ Removed by Reddit in response to a [copyright](/help) notice. ]",
        "[Comment removed by moderator]",
        "[dead]",
        "<p>(post deleted by author)</p>",
        "轉發微博",
    ],
)
def test_a_platforms_placeholder_is_an_empty_message(notice):
    assert strip_quotes(notice) == ""


def test_a_list_in_a_cell_names_the_row_and_the_remedy():
    texts = ["ferry", "late", ["see ", {"type": "link", "text": "this"}]]
    table = pd.DataFrame({"id": [1, 2, 3], "parent_id": [None, 1, 1], "text": texts})
    for fit, data in [(ThreadTopicModel().fit, table), (ForumVectorizer().fit, texts)]:
        with pytest.raises(TypeError, match=r"row 2.*not list.*Join the parts"):
            fit(data)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("  ~~~\n", ""),
        ("<div>", "</div>"),
        ("<p><b id=1>x</p>", "</b>"),
        ("<!-- >", ""),
        ("<a b=c ", ">"),
        ('<a b="', ">"),
        ("[quote]![", "[/quote]"),
        (":a:", "x"),
        ("a.", "/"),
        ("x\n-- \n", "\n"),
        ("From: a\nb: c\n", ""),
        (" \n", "x"),
        ("\nOn 8:00 wrote:\n \n", " \n"),
    ],
)
def test_time_is_linear_in_length(opening, closing):
    def seconds(n):
        start = time.process_time()
        counted(f"x{opening * n}{closing * n}", language=None)
        return time.process_time() - start

    short, long = np.min([[seconds(1_500), seconds(12_000)] for _ in range(2)], axis=0)
    assert long < 24 * short + 0.02  # 8 times if linear, 64 if quadratic
