"""Real conversations, downloaded once and cached."""

import os
from pathlib import Path
from typing import Any

from sklearn.datasets import fetch_file, get_data_home

_FILENAME = "reddit_threads.csv"
_URL = (
    "https://raw.githubusercontent.com/nealcaren/topica/"
    f"4a08c923cc88c3ff3c91ea68bb7c9707bf490852/examples/{_FILENAME}"
)
_SHA256 = "318206f6b9c64fddcedc42954c32abcf72b1b865d0e521237b8e4800cf94398f"


def fetch_reddit_threads(
    *, data_home: str | os.PathLike[str] | None = None, download_if_missing: bool = True
) -> Any:
    """Load 5,042 Reddit messages in whole threads, from two subreddits (1.5 MB).

    This is Neal Caren's cut of ConvoKit's ``reddit-corpus-small`` (Chang et al. 2020), published
    with topica.

    Parameters
    ----------
    data_home : path, optional
        The file is cached as ``skthread/reddit_threads.csv`` under this folder. The default is
        scikit-learn's, see :func:`sklearn.datasets.get_data_home`.
    download_if_missing : bool, default=True
        If False, raise `FileNotFoundError` when the file is not in the cache.

    Returns
    -------
    pandas.DataFrame
        The columns ``id``, ``parent_id``, ``thread_id``, ``text`` (raw, with its quotes),
        ``community`` and ``timestamp`` (Unix seconds).

    Examples
    --------
    >>> from skthread import ThreadTopicModel  # doctest: +SKIP
    >>> model = ThreadTopicModel(20).fit(fetch_reddit_threads())  # doctest: +SKIP
    """
    import pandas as pd

    folder = Path(get_data_home(data_home), "skthread")
    if not download_if_missing and not (folder / _FILENAME).exists():
        raise FileNotFoundError(
            f"{folder / _FILENAME} is missing. Pass download_if_missing=True, or save {_URL} there."
        )
    folder.mkdir(exist_ok=True)
    file = fetch_file(_URL, folder, _FILENAME, sha256=_SHA256)
    raw = pd.read_csv(file, dtype=str, keep_default_na=False)
    table = pd.DataFrame(
        {
            "id": raw["doc_id"],
            "parent_id": raw["parent"].astype(int).map(raw["doc_id"]),  # row numbers, -1 for roots
            "thread_id": raw["thread_root"],
            "text": raw["text"],
            "community": raw["subreddit"],
            "timestamp": raw["timestamp"].astype("int64"),
        }
    )
    return table.astype(dict.fromkeys(table, "string") | {"timestamp": "Int64"})
