"""The time to build a report against that of the fit, the file's size, and the time to open it.

The forum is simulated. Its table and its fit are kept in --folder, and reused by later runs.
"""

import json
import shutil
import time
from pathlib import Path

import pandas as pd
from _harness import make_parser, show, timed
from playwright.sync_api import sync_playwright

import skthread
from skthread.datasets import make_threads
from skthread.inspection import TopicReport


def fit(folder, n_messages, n_topics):
    sizes = {"n_words": 20_000, "thread_size": 20, "reply_length": (2, 24), "root_length": 53}
    forum = make_threads(n_messages // 20, n_topics=n_topics, random_state=0, **sizes)
    table = pd.DataFrame(forum.table)
    table = table.assign(community=forum.threads % 30, timestamp=1.5e9 + 3000 * forum.threads)
    table.to_parquet(folder / "table.parquet")
    model = skthread.ThreadTopicModel(n_topics, random_state=0)
    seconds = timed(model.fit, table, clock=time.process_time)[1]
    model.save(folder / "model.skthread")
    (folder / "fit.json").write_text(json.dumps(seconds))


def seconds_to_open(path):
    """Until the map is drawn, and then from a click until a topic's charts are."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True)
        opening = timed(lambda: (page.goto(path.as_uri()), page.wait_for_selector("#map svg")))
        topic = timed(lambda: (page.click("#topics a"), page.wait_for_selector(".breakdown svg")))
    return {"open, s": opening[1], "a topic, s": topic[1]}


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--topics", type=int, default=100)
    options = parser.parse_args()
    folder = options.folder.resolve() / f"{options.messages}_{options.topics}"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "fit.json").exists():
        fit(folder, options.messages, options.topics)
    model, path = skthread.load(folder / "model.skthread"), folder / "report.html"
    table = pd.read_parquet(folder / "table.parquet")
    build = timed(lambda: TopicReport(model, table).write_html(path), clock=time.process_time)[1]
    costs = {"fit, s": json.loads((folder / "fit.json").read_text()), "report, s": build}
    costs |= {"MB": path.stat().st_size / 1e6, **seconds_to_open(path)}
    show("Processor time to fit and to build; clock time to open", {len(table): costs}, 2)
