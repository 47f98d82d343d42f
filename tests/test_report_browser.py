"""The report in headless Chromium, offline. Set CHROMIUM to a browser that is not on the PATH."""

import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skthread import ThreadTopicModel, inspection
from skthread.datasets import make_threads
from skthread.inspection import TopicReport

NAMES = (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome", "chrome")
CHROMIUM = next(filter(None, map(shutil.which, filter(None, NAMES))), None)
AWKWARD = [
    "</script><script>window.ran = 1</script><!--",
    """"'><img src=x onerror="window.ran = 1"> &amp;""",
    "{{ 7 * 7 }} {% raw %} ${7 * 7} \\ `x`",
    "مرحبا بالعالم 你好世界",
]


@pytest.fixture(scope="module")
def browser():
    if not os.environ.get("SKTHREAD_REQUIRE_BROWSER"):
        pytest.importorskip("playwright")
        if CHROMIUM is None:
            pytest.skip("There is no Chromium on the PATH or in $CHROMIUM.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, which must then log nothing and fetch nothing."""
    trouble, pages = [], []

    def open_page(html, **settings):
        (path := tmp_path / "report.html").write_text(html, "utf-8")
        pages.append(page := browser.new_page(offline=True, **settings))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda it: it.url == path.as_uri() or trouble.append(it.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def table():
    forum = make_threads(80, n_topics=4, random_state=0)
    times = 1_700_000_000 + 86_400 * forum.threads
    return pd.DataFrame(forum.table).assign(community=forum.threads % 3, timestamp=times)


@pytest.fixture(scope="module")
def model(table):
    return ThreadTopicModel(4, random_state=0).fit(table)


@pytest.fixture(scope="module")
def report(model, table):
    return TopicReport(model, table, freq="month", n_messages=300)


def assert_shows(page, selector, expected, step=0.1):
    """The numbers in those elements are the `expected` ones, rounded to a `step`."""
    text = " ".join(page.locator(selector).all_text_contents()).replace(",", "")
    shown = [float(number) for number in re.findall(r"-?\d+\.?\d*", text)]
    expected = np.ravel(expected)
    assert_allclose(shown, expected[np.isfinite(expected)], rtol=0, atol=0.51 * step)


def test_a_reader_finds_the_numbers_of_inspection(visit, report, model, table):
    page, ends = visit(report.html()), ["estimate", "low", "high"]
    topics = inspection.topic_table(model, table).sort_values("share", ascending=False)
    stability = inspection.topic_stability(model, table).stability[topics.topic]
    assert page.locator("#topics .topic bdi").all_inner_texts() == topics.name.tolist()
    assert page.locator("#topics .words").all_inner_texts() == topics.words.tolist()
    assert_shows(page, "#topics tbody td:nth-child(2)", 100 * topics.share)
    assert_shows(page, "#topics tbody td:nth-child(3)", 100 * stability, 1)

    page.locator("#map [aria-label^='2 · ']").click(position={"x": 15, "y": 15}, force=True)
    assert model.topic_names_[2] in page.inner_text("#view h1")
    overall = inspection.topic_shares(model, table).loc[2]
    assert_shows(page, "[data-slot=share]", 100 * overall.estimate)
    assert_shows(page, "[data-slot=interval]", [95, 100 * overall.low, 100 * overall.high])
    assert_shows(page, "[data-slot=coherence]", topics.coherence[2], 0.01)
    groups = inspection.topic_shares(model, table, "community").sort_values("estimate")[::-1]
    months = inspection.topic_shares(model, table, "timestamp", "month")
    for place, shares in enumerate([groups.query("topic == 2"), months.query("topic == 2")], 1):
        card = f".breakdown:nth-child({place})"
        assert_shows(page, f"{card} td", np.column_stack([shares.n_messages, 100 * shares[ends]]))
        page.wait_for_selector(f"{card} svg")
        assert page.locator(f"{card} svg [aria-roledescription=point]").count() == len(shares)
    moves = inspection.topic_transitions(model, table).query("parent_topic == 2")
    others = page.locator("#next .badge").all_inner_texts()
    moves = moves.set_index("reply_topic").loc[[2, *map(int, others)]]
    assert_shows(page, "#next td > :is(b, span, small)", 100 * moves[ends])
    assert_shows(page, "#next td:not(:last-child)", 100 * moves[["share", "expected"]].clip(0, 1))

    words = page.locator("#terms a")
    assert words.all_inner_texts() == model.top_words(15, "relevance")[2].tolist()
    page.fill("#relevance", "1")
    assert words.all_inner_texts() == model.top_words(15)[2].tolist()
    assert_shows(
        page, "#terms tbody tr:first-child .number >> nth=0", 1e3 * max(model.components_[2])
    )

    page.click("#best a >> nth=0")
    best = model.top_messages(table, 1).index[2]
    assert page.get_attribute(".chosen", "data-row") == str(best)
    rows = page.locator(".message").evaluate_all("all => all.map(x => +x.dataset.row)")
    mixes = [model.transform_alone(table)[rows], model.transform(table)[rows]]
    assert_shows(page, ".main b", 100 * np.max(mixes, axis=2).T, 1)
    nested = page.locator("li li > .message").evaluate_all(
        "all => all.map(x => [x, x.closest('ul').previousSibling].map(y => +y.dataset.row))"
    )
    below, above = np.transpose(nested)
    assert table.parent_id[below].tolist() == table.id[above].tolist()
    page.click("#back")
    assert model.topic_names_[2] in page.inner_text("#view h1")
    assert page.input_value("#relevance") == "1"
    page.go_back()
    assert page.get_attribute(".chosen", "data-row") == str(best)

    word = model.top_words(1)[1, 0]
    page.fill("#query", word.upper())
    assert page.inner_text("#found-topics bdi >> nth=0") == model.topic_names_[1]
    assert set(page.locator("#found-messages mark").all_inner_texts()) == {word}
    page.click("text=Show more")
    assert page.locator("#found-messages article").count() > 25
    page.click("#found-messages a >> nth=0")
    assert word in page.inner_text(".chosen .text")
    page.click("#back")
    assert page.input_value("#query") == word.upper()

    page.click("nav >> text=Findings")
    assert page.locator("#found li").all_inner_texts() == list(model.summary().findings)
    assert set(model.summary().cautions) < set(page.locator("#cautions li").all_inner_texts())


def test_the_keyboard_reaches_everything(visit, report):
    page = visit(report.html())

    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reached {selector}.")

    tab_to("#topics a")
    page.keyboard.press("Enter")
    first = page.inner_text("#view h1")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#view h1") != first
    tab_to("#relevance")
    page.keyboard.press("Home")
    assert page.inner_text("output") == "0.0"
    tab_to("#best a")
    page.keyboard.press("Enter")
    assert page.locator(".chosen:focus").count() == 1
    page.keyboard.type("/bike (")
    assert "0 topics and 0 messages for “bike (”" in page.inner_text("[role=status]")


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_every_view_fits_a_phone_in_either_theme(visit, report, scheme, is_dark):
    page = visit(report.html(), viewport={"width": 340, "height": 700}, color_scheme=scheme)
    for route in ("topic/1", "threads/1", "thread/0", "search/e", "findings", "topic/99"):
        page.evaluate("route => { location.hash = route }", route)
        if route.startswith("topic"):
            page.wait_for_selector(".chart svg:visible")
        assert page.evaluate("document.documentElement.scrollWidth") == 340, route
    assert page.is_visible("#overview")
    red = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
    assert (page.evaluate(red) < 128) == is_dark
    page.click("#theme")
    assert (page.evaluate(red) < 128) != is_dark


def test_awkward_text_stays_text(visit, table):
    labels = [AWKWARD[row % 4] for row in range(len(table))]
    table = table.assign(text=labels + (" " + table.text), **{AWKWARD[0]: labels})
    keep = {"strip_quotes": False, "strip_boilerplate": False, "copied_run": None}
    model = ThreadTopicModel(4, community=AWKWARD[0], random_state=0, **keep).fit(table)
    shown = {"author": AWKWARD[0], "title": AWKWARD[0], "stability": False}
    page = visit(TopicReport(model.rename_topics(AWKWARD), table, **shown).html())
    assert page.title() == page.inner_text("#overview h1") == AWKWARD[0]
    assert sorted(page.locator("#topics .topic bdi").all_inner_texts()) == sorted(AWKWARD)
    assert all(label in page.text_content("#numbers") for label in AWKWARD)
    page.locator("#map [aria-label^='1 · ']").hover(force=True)
    assert AWKWARD[1] in page.inner_text("#vg-tooltip-element")
    page.click("nav >> text=Topics")
    page.wait_for_selector(".breakdown svg")
    groups = page.locator(".breakdown:first-child tbody th")
    assert sorted(groups.all_text_contents()) == sorted(AWKWARD)
    for text in AWKWARD:
        page.fill("#query", text)
        page.click("#found-messages a >> nth=0")
        assert page.inner_text(".chosen .text").startswith(text)
        assert page.inner_text(".chosen .author") == text
        assert page.locator("img").count() == 0
    assert page.evaluate("[window.ran, document.scripts.length]") == [None, 3]


def test_a_notebook_is_left_alone(visit, report):
    page = visit(f"<h1>Notebook</h1>{report._repr_html_() * 2}")
    state = """[location.href, history.length, Object.keys(window).length,
                document.styleSheets.length, document.querySelectorAll("*").length]"""
    before, (first, second) = page.evaluate(state), page.frames[1:]
    first.click("#topics a >> nth=0")
    first.click("#best a >> nth=0")
    first.click("#back")
    first.wait_for_selector(".breakdown svg")
    assert second.is_visible("#overview")
    assert page.evaluate(state) == before
    assert first.evaluate("() => { try { parent.document } catch (e) { return e.name } }") == (
        "SecurityError"
    )


def test_a_report_with_no_messages_links_or_groups_works(visit, table):
    table = table[["text"]]
    model = ThreadTopicModel(1, parent=None, random_state=0).fit(table)
    page = visit(TopicReport(model, table, n_messages=0, stability=False).html())
    assert "holds no messages" in page.inner_text("#sample")
    page.wait_for_selector("#map svg")
    page.click("#topics a")
    assert "These threads cannot tell" in page.inner_text("#view")
    page.click("#terms a >> nth=0")
    assert page.inner_text("[role=status]").startswith("1 topic for")
