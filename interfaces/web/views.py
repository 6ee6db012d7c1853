"""Fill the page's HTML from views.html, where every value is escaped, and put figures in words."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from moderation.cards import GENERAL
from moderation.errors import TactfulError
from moderation.languages import UNDETECTED, name_of
from moderation.tables.table import counted

# Gradio puts HTML through a JavaScript template, so these must not arrive as themselves.
_TEMPLATE_SIGNS = str.maketrans({sign: f"&#{ord(sign)};" for sign in "{}$`\\"})


def in_ten(share: float) -> str:
    """0.82 as "about 8 in 10", and 0.04 as "about 1 in 25"."""
    if share < 0.005:
        return "almost none of the"
    if share < 0.15:
        return f"about 1 in {round(1 / share)}"
    return "nearly all" if share >= 0.95 else f"about {round(share * 10)} in 10"


def percent(share: float) -> str:
    """Never 0% or 100%, which would claim a certainty that no model has."""
    return "<1%" if share < 0.005 else ">99%" if share >= 0.995 else f"{share:.0%}"


def time_left(seconds: float | None) -> str:
    if seconds is None:
        return "working out the time left"
    if seconds < 55:
        return f"about {max(5, 5 * round(seconds / 5))} seconds left"
    hours, minutes = divmod(round(seconds / 60), 60)
    parts = [counted(n, unit) for n, unit in ((hours, "hour"), (minutes, "minute")) if n]
    return f"about {' '.join(parts)} left"


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
)
_TEMPLATES.globals.update(GENERAL=GENERAL, UNDETECTED=UNDETECTED)
_TEMPLATES.filters.update(
    in_ten=in_ten,
    time_left=time_left,
    counted=counted,
    language=name_of,
    percent=percent,
    number="{:,.0f}".format,
)


def render(view: str, **values: object) -> str:
    html = getattr(_TEMPLATES.get_template("views.html").module, view)(**values)
    return str(html).encode(errors="replace").decode().translate(_TEMPLATE_SIGNS)


@dataclass
class Problem:
    html: str = ""


@contextmanager
def shown_problem() -> Iterator[Problem]:
    """Catch an error meant for users, and leave it as HTML for the handler to return."""
    problem = Problem()
    try:
        yield problem
    except TactfulError as error:
        problem.html = render("problem", message=str(error))
