"""Fill the page's HTML from the macros in templates/, where every value is escaped."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from interfaces import verdict_wording, wording
from moderation.batches.queues import UNTYPED
from moderation.errors import TactfulError
from moderation.highlights import is_suspect
from moderation.models.tasks import GENERAL
from moderation.phrases import counted
from moderation.text.languages import UNDETECTED, name_of

STATIC = Path(__file__).with_name("static")
# Gradio puts HTML through a JavaScript template, so these must not arrive as themselves.
_TEMPLATE_SIGNS = str.maketrans({sign: f"&#{ord(sign)};" for sign in "{}$`\\"})
# Messages name the command line's options. These are the page's controls for them.
_CONTROLS = {"encoding": "Text encoding", "separator": "Between the cells", "sheet": "Sheet"}
_OPTION = re.compile(rf"\(--({'|'.join(_CONTROLS)})\)")
_IMPORT = re.compile(r'^import "\./(\w+\.js)";$', re.MULTILINE)
# Latin letters that say nothing of a post's language. static/post_text.js has the same pattern.
_HANDLE = re.compile(r"(\bRT(?= @)|@\w+(?:[.@-]\w+)*|https?://[!-~]+|\bURL\b)", re.ASCII)


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
)
_TEMPLATES.globals.update(
    GENERAL=GENERAL,
    UNDETECTED=UNDETECTED,
    UNTYPED=UNTYPED,
    is_suspect=is_suspect,
    wording=wording,
    verdict_wording=verdict_wording,
)
_TEMPLATES.filters.update(
    around_handles=_HANDLE.split,
    counted=counted,
    duration=wording.duration,
    language=name_of,
    number="{:,.0f}".format,
    percent=wording.percent,
    track_record=wording.track_record,
)
_MACROS = {
    name: macro
    for template in _TEMPLATES.list_templates()
    for name, macro in vars(_TEMPLATES.get_template(template).module).items()
}


def render(view: str, **values: object) -> str:
    html = _MACROS[view](**values)
    return str(html).encode(errors="replace").decode().translate(_TEMPLATE_SIGNS)


def scripts(*names: str) -> str:
    """As one script. Gradio runs it as a function's body, so its imports are pasted in."""
    source = "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)
    return _IMPORT.sub(lambda found: scripts(found[1]), source)


@dataclass
class Problem:
    html: str = ""
    error: Exception | None = None


@contextmanager
def shown_problem() -> Iterator[Problem]:
    """Catch an error meant for users, and leave it as HTML for the handler to return."""
    problem = Problem()
    try:
        yield problem
    except (TactfulError, OSError) as error:
        message = _OPTION.sub(lambda found: f"(under “{_CONTROLS[found[1]]}”)", str(error))
        problem.html, problem.error = render("problem", message=message), error
