import gzip
import json
import shutil
from email.message import EmailMessage

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skthread import reply_links
from skthread.io import read_convokit, read_discourse, read_mbox, read_reddit, read_slack
from skthread.io._messages import COLUMNS, message_table


def save(path, content, **layout):
    data = content if isinstance(content, bytes) else json.dumps(content, **layout).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def zipped(folder):
    return shutil.make_archive(str(folder), "zip", folder.parent, folder.name)


def rows(table, *names):
    assert table.dtypes.astype(str).to_dict() == COLUMNS
    reply_links(table["id"], table["parent_id"], threads=table["thread_id"])
    found = [[None if pd.isna(cell) else cell for cell in table[name]] for name in names]
    return found[0] if len(names) == 1 else list(zip(*found, strict=True))


def mail(id, body="Yes.", minute=0, **headers):
    headers = {"Message_ID": id, "Date": f"Thu, 1 Jan 1970 01:{minute:02}:00 +0100", **headers}
    lines = "".join(f"{k.replace('_', '-')}: {v}\n" for k, v in headers.items() if v)
    return f"From al at x.org  Thu Jan  1 00:00:00 1970\nFrom: Al\n{lines}\n{body}\n\n".encode()


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_mbox_keeps_sentences_that_start_with_from(tmp_path, newline):
    body = "It leaks.\n\nFrom the log:\nError: valve\n\nFrom 10:00 until 2021\n>From here on, dry."
    data = mail("<a@x>", body, Subject="[pumps] =?utf-8?q?Fuite_d=C3=A9j=C3=A0?=")
    data += mail("<b@x>", minute=1, In_Reply_To="<a@x>", Subject="Re: Fuite", List_Id="P <p.x>")
    table = read_mbox(save(tmp_path / "list", data.replace(b"\n", newline)))
    assert rows(table, "id", "parent_id", "text", "community", "author", "timestamp") == [
        ("a@x", None, "Fuite déjà\n\n" + body.replace(">", ""), None, "Al", 0),
        ("b@x", "a@x", "Yes.", "p.x", "Al", 60),
    ]


@pytest.mark.parametrize(
    "envelope",
    [
        b"From 17@xxx Mon May 03 10:00:00 +0000 2021",
        b"From - Mon May  3 10:00:00 2021",
        b"From Al Bo <al@x.org>  Mon May  3 10:00 CEST 2021",
        b"From Al Bo\n <al@x.org>  Mon May  3 10:00:00 2021",
        b"From ",
        b"From al",
    ],
)
def test_mbox_envelopes(tmp_path, envelope):
    data = b"".join(b"%s\nMessage-ID: <%d@x>\n\nHi.\n" % (envelope, i) for i in range(2))
    assert rows(read_mbox(save(tmp_path / "list", data)), "text") == ["Hi.", "Hi."]


@pytest.mark.parametrize(
    ("headers", "parent"),
    [
        ({"In_Reply_To": 'Message from Al <al@x> of "Monday" <1$@a@x>'}, "1$@a@x"),
        ({"In_Reply_To": "<1$@a@x>; from al@x on Monday"}, "1$@a@x"),
        ({"In_Reply_To": "<1$@\n a@x>"}, "1$@a@x"),
        ({"In_Reply_To": "1$@a@x"}, "1$@a@x"),
        ({"In_Reply_To": "<gone@x>", "References": "<old@x>\n <1$@a@x> <gone@x>"}, "1$@a@x"),
        ({"References": "<old@x> <gone@x>"}, "gone@x"),
        ({"In_Reply_To": "Message from Al <al@x> of Monday"}, None),
        ({"In_Reply_To": "<2@x>"}, None),
    ],
)
def test_mbox_links(tmp_path, headers, parent):
    data = mail("<2@x>", **headers) + mail("<1$@a@x>")
    assert rows(read_mbox(save(tmp_path / "list", data)), "parent_id") == [parent, None]


def test_mbox_replies_to_absent_mails_share_a_thread(tmp_path):
    data = mail("<1@x>", References="<a@x> <b@x>") + mail("<2@x>", In_Reply_To="<a@x>")
    data += mail("<3@x>", In_Reply_To="<b@x>") + mail("<4@x>", In_Reply_To="<3@x>")
    assert rows(read_mbox(save(tmp_path / "list", data)), "thread_id") == ["a@x"] * 4


@pytest.mark.parametrize("pack", [lambda folder: folder, zipped])
def test_mbox_folder_with_copies_and_reused_ids(tmp_path, pack):
    folder = tmp_path / "pumps"
    save(folder / "April.txt.gz", mail("<a@x>", "One") + mail(None, "Two") + mail(None, "Three"))
    again = mail("<a@x>", "One\nfooter") + mail("<a@x>", "One", 5) + mail(None, "Two")
    save(folder / "May.txt", again + mail("<a@x>", "Four", 9))
    save(folder / "single.eml", b"Message-ID: <e@x>\n\nFive")
    save(folder / ".DS_Store", b"\0")
    save(folder / "index.html", b"<html>")
    with pytest.warns(UserWarning, match=r"1 of the files.*index\.html"):
        table = read_mbox(pack(folder))
    assert rows(table, "text") == ["One", "Two", "Three", "Four", "Five"]
    assert set(table["community"]) == {"pumps"}


def test_mbox_mime_parts_and_charsets(tmp_path):
    both, html = EmailMessage(), EmailMessage()
    both.set_content("Café", charset="latin-1", cte="base64")
    both.add_alternative("<p>Café</p>", subtype="html")
    both.add_attachment("a log", filename="log.txt")
    both.add_attachment(b"GIF", "image", "gif", disposition="inline")
    both.add_attachment("Thé", disposition="inline", cte="quoted-printable")
    html.set_content("<p>Only</p>", subtype="html")
    data = b"".join(b"From al\n" + each.as_bytes() for each in (both, html))
    data += mail("<u@x>", "Né", Content_Type="text/plain; charset=unknown-8bit")
    data += mail("<m@x>", "Flat", Content_Type="multipart/mixed; boundary=x")
    stub = "A file was scrubbed...\nName: a.zip\nURL: <https://x.org/attachments/1/a.zip>\n"
    data += mail("<s@x>", f"{'-' * 14} next part {'-' * 14}\n".join(["See.\n", stub]))
    texts = rows(read_mbox(save(tmp_path / "list", data)), "text")
    assert texts == ["Café\n\nThé", "<p>Only</p>", "Né", "Flat", "See."]
    save(tmp_path / "list", mail("<a@x>", "Né", Subject="Été").decode().encode("latin-1"))
    assert rows(read_mbox(tmp_path / "list", encoding="latin-1"), "text") == ["Été\n\nNé"]


@pytest.mark.parametrize("pack", [lambda folder: folder, zipped])
def test_slack(tmp_path, pack):
    folder = tmp_path / "export"
    save(folder / "users.json", [{"id": "U1", "name": "al"}])
    save(folder / "channels.json", [{"id": "C1", "name": "ops"}])
    upload = {"subtype": "file_share", "text": "<@U1> uploaded a file and commented: Logs"}
    first = [
        {"ts": "1.000100", "subtype": "channel_join", "text": "<@U1> has joined the channel"},
        {"ts": "2.000100", "user": "U1", "text": "<@U1> <!here> <#C1|ops> <http://x.org|plan>"},
        {"ts": "3.000100", "subtype": "tombstone", "text": "This message was deleted."},
        {"ts": "4.000100", **upload, "file": {"initial_comment": {"comment": "Logs"}}},
    ]
    reply = {
        "ts": "9.000100",
        "thread_ts": "3.000100",
        "text": "Why?",
        "reactions": [{"count": "2"}],
    }
    save(folder / "ops" / "2024-05-01.json", first, indent=4)
    save(folder / "ops" / "2024-05-02.json", [reply, reply | {"subtype": "thread_broadcast"}])
    save(folder / "ops" / "2024-05-03.json", [])
    save(folder / "web" / "2024-05-01.json", [{"ts": "2.000100", "text": "Hi", "user": "U2"}])
    assert rows(read_slack(pack(folder)), "id", "parent_id", "text", "author", "score") == [
        ("ops/2.000100", None, "@al @here #ops [plan](http://x.org)", "al", 0),
        ("ops/3.000100", None, "", None, 0),
        ("ops/4.000100", None, "Logs", None, 0),
        ("ops/9.000100", "ops/3.000100", "Why?", None, 2),
        ("web/2.000100", None, "Hi", "U2", 0),
    ]
    assert rows(read_slack(folder / "web" / "2024-05-01.json"), "community") == ["web"]


def post(number, cooked, **fields):
    return {"id": 100 + number, "topic_id": 7, "post_number": number, "cooked": cooked, **fields}


def test_discourse(tmp_path):
    stream = [
        post(1, "<p>No login</p>", created_at="1970-01-01T00:01:00.500Z"),
        post(2, "Old", updated_at="2020-01-01T00:00:00Z"),
        post(3, "Same", reply_to_post_number=2.0, actions_summary=[{"id": 2, "count": 4}]),
        post(4, "This topic was closed.", post_type=3),
        post(5, "Off topic", updated_at="2020-01-01T00:00:00Z"),
    ]
    topic = {"id": 7, "title": "Help", "category_id": 5, "post_stream": {"posts": stream}}
    moved = stream[4] | {"topic_id": 9, "post_number": 1, "updated_at": "2021-01-01T00:00:00Z"}
    save(tmp_path / "t" / "7.json", topic, indent=2)
    save(tmp_path / "p" / "102.json.gz", post(2, "New", updated_at="2021-01-01T00:00:00Z"))
    save(tmp_path / "posts.json", {"latest_posts": [moved | {"topic_title": "Split"}]})
    save(tmp_path / "README.md", b"An archive")
    table = read_discourse(tmp_path)
    assert rows(table, "id", "parent_id", "text", "community", "timestamp", "score") == [
        ("7/1", None, "Help\n\n<p>No login</p>", "5", 60, 0),
        ("7/2", "7/1", "New", "5", None, 0),
        ("7/3", "7/2", "Same", "5", None, 4),
        ("7/4", "7/1", "", "5", None, 0),
        ("9/1", None, "Split\n\nOff topic", None, None, 0),
    ]


def listing(*children):
    return {"kind": "Listing", "data": {"after": None, "children": list(children)}}


def comment(id, parent="t3_p", **fields):
    return {"id": id, "link_id": "t3_p", "parent_id": parent, "body": id, "replies": "", **fields}


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_reddit_listings_and_arrays(tmp_path, indent):
    more = {"kind": "more", "data": {"id": "z", "parent_id": "t1_a", "children": ["z"]}}
    nested = comment("a", replies=listing({"kind": "t1", "data": comment("b", "t1_a")}, more))
    inbox = comment("e", "t1_b", link_id="", context="/r/x/comments/p/fares/e/?context=3")
    pages = [
        [listing({"kind": "t3", "data": {"id": "p", "title": "Fares"}}), listing(more)],
        nested,
        {"json": {"errors": [], "data": {"things": [{"kind": "t1", "data": comment("c")}]}}},
        {"data": [comment("d")]},
        [inbox, comment("d")],
    ]
    files = [save(tmp_path / str(i), page, indent=indent) for i, page in enumerate(pages)]
    table = read_reddit(files)
    assert rows(table, "text") == ["Fares", *"abcde"]
    assert rows(table, "parent_id") == [None, "t3_p", "t1_a", "t3_p", "t3_p", "t1_b"]
    joined = save(tmp_path / "all", b"\n".join(file.read_bytes() for file in files))
    assert read_reddit(joined).equals(table)


@pytest.mark.parametrize("place", [0, 1, 3])
def test_reddit_padded_and_broken_lines(tmp_path, place):
    lines = [b"\0" * 9 + json.dumps(comment(id)).encode() for id in "abc"]
    assert rows(read_reddit(save(tmp_path / "c", b"\n".join([*lines, b"\0"]))), "text") == [*"abc"]
    lines.insert(place, b'{"id": "x",')
    dump = save(tmp_path / "c", b"\n".join(lines))
    with pytest.raises(ValueError, match=f"line {place + 1}:.*skip_bad_lines=True"):
        read_reddit(dump)
    with pytest.warns(UserWarning, match=f"Skipped 1 .*line {place + 1}:"):
        assert rows(read_reddit(dump, skip_bad_lines=True), "text") == [*"abc"]


def test_a_fault_inside_an_array_is_located(tmp_path):
    with pytest.raises(ValueError, match="entry 2"):
        read_reddit(save(tmp_path / "c", [comment("a"), {"id": "b"}]))
    with pytest.raises(ValueError, match="line 5"):
        read_reddit(save(tmp_path / "c", b'[\n\n{"id": "a",\n\n"title": oops}\n]'))
    with pytest.raises(ValueError, match="line 5"):
        read_reddit([save(tmp_path / "good", comment("a")), tmp_path / "c"], skip_bad_lines=True)


@pytest.mark.parametrize("pack", [lambda folder: folder, zipped])
def test_convokit_array_with_op_title_and_no_reply_to(tmp_path, pack):
    utterances = [{"id": "a", "text": "I say so."}, {"id": "b", "reply-to": "a", "text": "No."}]
    save(tmp_path / "cmv" / "utterances.json", utterances)
    save(tmp_path / "cmv" / "conversations.json", {"a": {"op-title": "Trams"}}, indent=1)
    assert rows(read_convokit(pack(tmp_path / "cmv")), "parent_id", "thread_id", "text") == [
        (None, "a", "Trams\n\nI say so."),
        ("a", "a", "No."),
    ]


@pytest.mark.parametrize("read", [read_mbox, read_slack, read_discourse])
def test_something_else_is_refused(tmp_path, read):
    with pytest.raises(ValueError, match="holds no"):
        read(tmp_path)
    with pytest.raises(ValueError, match=r"other\.json"):
        read(save(tmp_path / "other.json", {"name": "x"}))
    with pytest.raises(ValueError, match=r"cut\.zip is truncated"):
        read(save(tmp_path / "cut.zip", b"PK"))


def test_a_circle_is_cut_with_a_warning(tmp_path):
    data = mail("<a@x>", In_Reply_To="<b@x>") + mail("<b@x>", In_Reply_To="<a@x>")
    with pytest.warns(UserWarning, match="such as 'a@x'"):
        assert rows(read_mbox(save(tmp_path / "list", data)), "parent_id") == [None, "a@x"]


@pytest.mark.filterwarnings("ignore:.*kept, without a parent")
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(*map(st.sampled_from, ["abcde", [None, *"abcdez"], [None, *"ST"]]))))
def test_property_any_links_become_a_forest(links):
    table = message_table((*link, "", None, None, None, None) for link in links)
    parent = dict(zip(table["id"], table["parent_id"].fillna(""), strict=True))
    thread = dict(zip(table["id"], table["thread_id"], strict=True))
    assert sorted(table["id"]) == sorted({link[0] for link in links})
    for start in parent:
        path = [start]
        while parent[path[-1]] in parent and len(path) < 9:
            path.append(parent[path[-1]])
        assert len(path) == len(set(path))
        assert len({thread[step] for step in path}) == 1
