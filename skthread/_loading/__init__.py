"""Opening stored models, of today's format and of every earlier one."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skthread._loading.pickles import read_pickle
from skthread._storage import read_archive

_ZIP_SIGNATURE = b"PK"


def load(
    path: str | os.PathLike[str],
    *,
    trust_pickle: bool = False,
    encoder: Any = None,
    trusted: Sequence[str] = (),
) -> Any:
    """Open a model that its `save` method wrote, or a pickle of any release.

    A file of `save` holds JSON and arrays, and opening it runs no code from it.

    Parameters
    ----------
    path : path
        The file.
    trust_pickle : bool, default=False
        Whether to open a file of pickle or joblib too, which may hold any object with our models
        inside, such as a Pipeline. A pickle can run any code, so it must be one that you trust.
    encoder : callable or object with `encode`, default=None
        The sentence encoder that the model was fitted with, if any. `save` leaves it out.
    trusted : list of str, default=()
        The full names of your own classes and functions that the model uses, such as a tokenizer.
        An error lists those that are needed.

    Returns
    -------
    model : estimator
        The model, fitted as it was.

    Raises
    ------
    ValueError
        If the file is damaged, comes from a newer release, or needs one of the arguments above.

    Examples
    --------
    >>> from skthread import GibbsLDA, load
    >>> GibbsLDA(2).fit([[3, 0], [0, 2]]).save("lda.skthread")
    >>> load("lda.skthread").components_.shape
    (2, 2)
    """
    file = Path(path).expanduser()
    with file.open("rb") as stream:
        is_archive = _ZIP_SIGNATURE.startswith(stream.read(len(_ZIP_SIGNATURE)))
    if is_archive:
        return read_archive(file, encoder, trusted)
    if not trust_pickle:
        raise ValueError(
            f"{path} is not a file that save wrote. If it is a pickle, which can run any code, and "
            "you trust it, open it with load(path, trust_pickle=True)."
        )
    return read_pickle(file)
