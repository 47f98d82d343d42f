import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from skthread.datasets import _fetch

CSV = b"""doc_id,thread_root,parent,subreddit,timestamp,text
1e5,1e5,-1,ferries,10,"Fares,
again"
007,1e5,0,ferries,20,NA
c3,1e5,1,ferries,30,
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    file = tmp_path / "source.csv"
    file.write_bytes(CSV)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(_fetch, "_URL", f"http://127.0.0.1:{server.server_port}/{file.name}")
    monkeypatch.setattr(_fetch, "_SHA256", hashlib.sha256(CSV).hexdigest())
    yield file
    server.shutdown()
    server.server_close()


def test_fetches_once_and_turns_positions_into_ids(source, tmp_path):
    table = _fetch.fetch_reddit_threads(data_home=tmp_path / "home")
    assert table["id"].tolist() == ["1e5", "007", "c3"]
    assert table["parent_id"].fillna("root").tolist() == ["root", "1e5", "007"]
    assert table["text"].tolist() == ["Fares,\nagain", "NA", ""]
    assert table["timestamp"].tolist() == [10, 20, 30]
    source.unlink()
    assert _fetch.fetch_reddit_threads(data_home=tmp_path / "home").equals(table)


def test_a_changed_file_is_refused(source, tmp_path):
    source.write_bytes(CSV + b"\n")
    with pytest.raises(OSError, match="SHA256"):
        _fetch.fetch_reddit_threads(data_home=tmp_path)


def test_downloading_can_be_forbidden(source, tmp_path):
    with pytest.raises(FileNotFoundError, match="download_if_missing"):
        _fetch.fetch_reddit_threads(data_home=tmp_path, download_if_missing=False)
