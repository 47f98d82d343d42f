import bz2
import gzip
import json
import lzma

import pandas as pd
import pytest

from skthread.io import read_convokit, read_reddit
from skthread.io._files import zstd


def zstd_with_long_window(data):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return compressor.compress(data) + compressor.flush()


COMPRESS = {
    ".zst": zstd_with_long_window,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".ndjson": bytes,
}


def write(path, records):
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    path.write_bytes(COMPRESS.get(path.suffix, bytes)(lines.encode()))
    return path


def comment(id, parent_id="t3_p1", **fields):
    usual = {"link_id": "t3_p1", "body": "Agreed.", "subreddit": "Ferries", "created_utc": 60}
    return {"id": id, "parent_id": parent_id, **usual, **fields}


def values(column):
    return [None if pd.isna(value) else value for value in column]


def test_posts_and_comments(tmp_path):
    posts = [
        {"id": "p1", "title": "Fares", "selftext": "Too high.", "created_utc": "50", "score": -2},
        {"id": "p2", "title": "Delays", "selftext": "[removed]", "created_utc": 55.0},
    ]
    comments = [comment("p1"), comment("c2", "t1_p1", body=None), comment("p1")]
    table = read_reddit(write(tmp_path / "c", comments), [write(tmp_path / "s", posts)])
    assert values(table["id"]) == ["t3_p1", "t3_p2", "t1_p1", "t1_c2"]
    assert values(table["parent_id"]) == [None, None, "t3_p1", "t1_p1"]
    assert values(table["thread_id"]) == ["t3_p1", "t3_p2", "t3_p1", "t3_p1"]
    assert values(table["text"]) == ["Fares\n\nToo high.", "Delays", "Agreed.", ""]
    assert values(table["timestamp"]) == [50, 55, 60, 60]
    assert values(table["score"]) == [-2, None, None, None]


@pytest.mark.parametrize(
    ("given", "expected"),
    [(None, "t3_p1"), (int("c9z", 36), "t1_c9z"), (int("p1", 36), "t3_p1"), ("123", "t1_123")],
)
def test_forms_of_parent_id(tmp_path, given, expected):
    assert read_reddit(write(tmp_path / "c", [comment("c1", given)]))["parent_id"][0] == expected


@pytest.mark.parametrize("suffix", COMPRESS)
def test_characters_survive_read_boundaries(tmp_path, suffix):
    texts = ["€" * (100_000 + i) + "\u2028" for i in range(3)]
    dump = write(tmp_path / f"c{suffix}", [comment(f"c{len(x)}", body=x) for x in texts])
    assert values(read_reddit(dump)["text"]) == texts


def test_zstd_frames_declare_2_gib_and_can_be_joined(tmp_path):
    frames = [write(tmp_path / "c.zst", [comment(id)]).read_bytes() for id in "ab"]
    with pytest.raises(zstd.ZstdError, match="memory"):
        zstd.decompress(frames[0])
    (tmp_path / "c.zst").write_bytes(b"".join(frames))
    assert values(read_reddit(tmp_path / "c.zst")["id"]) == ["t1_a", "t1_b"]


@pytest.mark.parametrize("suffix", [".zst", ".gz", ".bz2", ".xz"])
@pytest.mark.parametrize("n_lost", [1, 40])
def test_a_truncated_archive_is_an_error(tmp_path, suffix, n_lost):
    dump = write(tmp_path / f"c{suffix}", [comment(f"c{i}") for i in range(200)])
    dump.write_bytes(dump.read_bytes()[:-n_lost])
    with pytest.raises(ValueError, match=f"c{suffix} is truncated"):
        read_reddit(dump)


@pytest.mark.parametrize(
    "line",
    [
        b'{"id": "c2", "bo',
        b"[1]",
        b'{"id": "c2"}',
        b'{"id": "c2", "title": "caf\xe9"}',
        b'{"id": "c2", "title": "a", "created_utc": "noon"}',
        b'{"id": "c2", "title": "a", "created_utc": 1e300}',
    ],
)
def test_a_bad_line_is_named(tmp_path, line):
    dump = write(tmp_path / "dump", [comment("c1")])
    dump.write_bytes(dump.read_bytes() + b"\n" + line)
    with pytest.raises(ValueError, match="dump, line 3"):
        read_reddit(dump)


def test_windows_files_with_nan_and_half_an_emoji(tmp_path):
    line = json.dumps(comment("c1", body="\\ud83d 👍 \ud83d", score=float("nan")))
    (tmp_path / "c").write_bytes(f"{line}\r\n\r\n".encode("utf-8-sig"))
    assert values(read_reddit(tmp_path / "c")["text"]) == ["\\ud83d 👍 \ufffd"]


def test_subreddit_filter(tmp_path):
    dump = write(tmp_path / "c", [comment("c1"), comment("c2", subreddit="trams")])
    assert values(read_reddit(dump, subreddits="r/ferries")["id"]) == ["t1_c1"]
    with pytest.warns(UserWarning, match="from .'buses'"):
        assert len(read_reddit(dump, subreddits=["Trams", "buses"])) == 1
    with pytest.raises(ValueError, match="'ferries', 'trams'"):
        read_reddit(dump, subreddits="buses")


def test_nothing_to_read(tmp_path):
    with pytest.raises(ValueError, match="is empty"):
        read_reddit(write(tmp_path / "c", []))
    with pytest.raises(ValueError, match="no files"):
        read_reddit(tmp_path.glob("*.zst"))
    with pytest.raises(FileNotFoundError):
        read_convokit(tmp_path)


@pytest.mark.parametrize("older", [False, True])
def test_convokit(tmp_path, older):
    keys = ("reply_to", "root", "user") if older else ("reply-to", "conversation_id", "speaker")
    rows = [(1, "Too high.", None, 1, "s1"), (2**60 + 1, None, 1, 1, "s2")]
    utterances = [dict(zip(("id", "text", *keys), row, strict=True)) for row in rows]
    utterances[1] |= {"timestamp": 60, "meta": {"score": 3, "rude": True}}
    write(tmp_path / "utterances.jsonl", utterances)
    meta = {"title": "Fares", "subreddit": "Ferries", "rude": False}
    write(tmp_path / "conversations.json", [{"1": meta if older else {"meta": meta}}])
    table = read_convokit(tmp_path, meta="rude")
    assert [values(row) for row in table.to_numpy()] == [
        ["1", None, "1", "Fares\n\nToo high.", "Ferries", "s1", None, None, False],
        [str(2**60 + 1), "1", "1", "", "Ferries", "s2", 60, 3, True],
    ]
    with pytest.raises(ValueError, match="has the metadata"):
        read_convokit(tmp_path, meta=["polite"])


def test_convokit_errors_name_the_file(tmp_path):
    file = write(tmp_path / "utterances.jsonl", [{"text": "Hello"}])
    with pytest.raises(ValueError, match=r"utterances\.jsonl, line 1.*`id`"):
        read_convokit(file)
    (tmp_path / "conversations.json").write_text("{")
    with pytest.raises(ValueError, match=r"conversations\.json, line 1"):
        read_convokit(file)


def test_a_folder_of_dumps_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(IsADirectoryError, match=r"is a folder.*glob"):
        read_reddit(tmp_path)
