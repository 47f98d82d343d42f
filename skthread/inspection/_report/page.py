"""Filling the templates, with the styles, the scripts and the chart library inside the page."""

from functools import cache
from importlib.resources import files
from typing import Any

from skthread._runtime.optional import import_optional

_SCRIPTS = ("parts.js", "charts.js", "topic.js", "threads.js", "app.js")


def require_extra() -> None:
    """Fail before any work is done."""
    for module in ("jinja2", "vl_convert"):
        import_optional(module, "TopicReport", "skthread[report]")


def render(content: dict[str, Any]) -> str:
    """The page. Users' text reaches it only escaped, or as JSON."""
    page = _template().render(content)
    return page.encode(errors="replace").decode()  # a label may hold half a surrogate pair


@cache
def _template() -> Any:
    import jinja2
    import vl_convert

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"count": "{:,}".format, "percent": _percent}
    static = files(__package__) / "static"
    environment.globals |= {
        "styles": (static / "report.css").read_text("utf-8"),
        "script": "\n".join((static / name).read_text("utf-8") for name in _SCRIPTS),
        "chart_library": vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;"),
    }
    return environment.get_template("report.html")


def _percent(share: float | None, digits: int = 1) -> str:
    """Ties go up, as in the script."""
    return "n/a" if share is None else f"{share + 1e-12:z.{digits}%}"
