import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest

from skthread.datasets import make_threads

pytestmark = pytest.mark.filterwarnings("ignore::skthread.SmallSampleWarning")
QUICKSTART = str(Path(__file__).parents[1] / "examples" / "quickstart.py")
FORUM = make_threads(60, n_topics=2, random_state=0)
OPTIONS = ["--text", "body", "--id", "key", "--parent", "reply_to", "--topics", "2"]


@pytest.fixture
def quickstart(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [QUICKSTART, *map(str, arguments)])
        runpy.run_path(QUICKSTART, run_name="__main__")
        return " ".join(capsys.readouterr().out.split())

    return run


def comments():
    """With ids that floats would round, and gaps for the roots."""
    parents = pd.Series(FORUM.parent_ids + 2**60, dtype="Int64").where(FORUM.parents >= 0)
    return pd.DataFrame({"key": FORUM.ids + 2**60, "reply_to": parents, "body": FORUM.texts})


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("plain.csv", lambda table, path: table.to_csv(path, index=False)),
        ("excel.csv", lambda t, path: t.to_csv(path, index=False, sep=";", encoding="utf-8-sig")),
        ("spaced.csv", lambda t, path: path.write_text(t.to_csv(index=False).replace(",", ", "))),
        ("plain.parquet", lambda table, path: table.to_parquet(path)),
        ("plain.feather", lambda table, path: table.to_feather(path)),
        ("lines.json.gz", lambda t, p: t.astype("string").to_json(p, orient="records", lines=True)),
        ("indexed.parquet", lambda table, path: table.set_index("key").to_parquet(path)),
    ],
)
def test_quickstart_finds_the_planted_forum_in_a_file(quickstart, tmp_path, name, save):
    save(comments(), tmp_path / name)
    printed = quickstart(tmp_path / name, *OPTIONS)
    assert f"{len(FORUM.ids):,} messages, 2 topics" in printed
    assert "in 60 threads" in printed
    assert "% recipe" in printed
    assert "% bike" in printed


def test_quickstart_reports_on_an_export(quickstart, tmp_path, simulated_reddit_dump):
    files, report = [tmp_path / "comments.ndjson", tmp_path / "posts.ndjson"], tmp_path / "r.html"
    printed = quickstart(*files, "--topics", 4, "--report", report, "--messages", 9)
    assert "Read by io.read_reddit" in printed
    assert "in 150 threads" in printed
    assert "a sample of 9 of" in report.read_text("utf-8")
    assert '"labels":["a","b"]' in report.read_text("utf-8")


def test_quickstart_names_the_cause_of_a_failure(quickstart, tmp_path):
    comments().to_csv(path := tmp_path / "comments.csv", index=False)
    with pytest.raises(SystemExit, match=r"no column 'text'.*'body'"):
        quickstart(path)
    comments().to_csv(path, index=False, encoding="utf-16")
    with pytest.raises(SystemExit, match="--encoding"):
        quickstart(path, *OPTIONS)
