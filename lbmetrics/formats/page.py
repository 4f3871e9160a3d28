"""One self-contained HTML page: figures that link to the rows behind them."""

from __future__ import annotations

import base64
import hashlib
from importlib import resources

from lbmetrics.formats.document import Document, shortened
from lbmetrics.formats.escaping import visible_lines
from lbmetrics.formats.page_rows import link_to, packed
from lbmetrics.formats.svg import drawing

_LONGEST_LABEL, _MOST_TABLE_ROWS = 2000, 300


def as_page(page: Document) -> str:
    import jinja2
    from markupsafe import Markup

    def printed(value: object) -> object:
        is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
        return visible_lines(shortened(str(value), _LONGEST_LABEL)) if is_plain_text else value

    folder = resources.files("lbmetrics.formats") / "templates"
    files = ("page.html", "page.css", "tables.js", "rows.js")
    template, style, *scripts = ((folder / name).read_text(encoding="utf-8") for name in files)
    script = "\n".join(scripts)
    environment = jinja2.Environment(autoescape=True, finalize=printed, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(drawing=drawing, link=link_to)
    rows = packed(page.rows)
    return environment.from_string(template).render(
        page=page,
        most_rows=_MOST_TABLE_ROWS,
        cards=Markup(rows.data),
        rows_note=rows.note,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
