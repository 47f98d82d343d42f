"""What the code in the README, the manual and the docstrings needs in order to run."""

import json
from importlib.util import find_spec

import matplotlib.pyplot as plt
import pytest

from skthread.datasets import make_threads

# A build copies the examples into doc/, and collecting one would run it.
collect_ignore = ["doc/_build", "doc/auto_examples", "doc/generated", "doc/conf.py"]


@pytest.fixture(autouse=True)
def _doctests_in_a_temporary_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        if request.node.name == "bases.rst" and not all(map(find_spec, ("gensim", "tomotopy"))):
            pytest.skip("These recipes need gensim and tomotopy.")
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
    yield
    plt.close("all")


@pytest.fixture
def simulated_reddit_dump(tmp_path):
    """Writes comments.ndjson and posts.ndjson, of two subreddits."""
    forum = make_threads(150, n_topics=4, random_state=0)
    roots = (forum.parents < 0).nonzero()[0][forum.threads]
    lines = {"posts": [], "comments": []}
    for row, (text, parent, root) in enumerate(zip(forum.texts, forum.parents, roots, strict=True)):
        record = {"id": str(row), "subreddit": "ab"[forum.mixes[root].argmax() % 2]}
        if parent < 0:
            lines["posts"].append(json.dumps({**record, "title": text}))
        else:
            link = {"link_id": f"t3_{root}", "parent_id": f"t{3 if parent == root else 1}_{parent}"}
            lines["comments"].append(json.dumps({**record, **link, "body": text}))
    for name, records in lines.items():
        (tmp_path / f"{name}.ndjson").write_text("\n".join(records))
