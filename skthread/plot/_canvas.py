"""What every figure shares: its axes, its colours and its way with users' text."""

from typing import Any

INK, FAINT, RULE = "#222222", "#666666", "#BBBBBB"
# Both palettes stay distinct under colour blindness: Okabe and Ito's, and Paul Tol's "muted".
FIT_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
TOPIC_COLOURS = (
    *("#332288", "#DDCC77", "#44AA99", "#CC6677", "#88CCEE"),
    *("#882255", "#999933", "#AA4499", "#117733"),
)
OTHER_COLOUR = "#DDDDDD"
# Text properties under which "$", "_" and "\" mean themselves.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def get_axes(ax: Any, width: float, height: float) -> Any:
    """`ax`, or else the axes of a new figure of this size in inches."""
    if ax is not None:
        if not hasattr(ax, "barh"):
            raise TypeError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            'skthread.plot needs matplotlib. Install it with: pip install "skthread[plot]"'
        ) from error
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def one_line(text: Any, width: int) -> str:
    """`text` on one line of at most `width` characters."""
    printable = "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in str(text))
    line = " ".join(printable.split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def add_legend(ax: Any, handles: list[Any], labels: list[str], **options: Any) -> Any:
    """A legend that shows `labels` as they are."""
    # Labels are set afterwards, since matplotlib may drop one that starts with an underscore.
    legend = ax.legend(handles, ["label"] * len(labels), frameon=False, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)
    return legend
