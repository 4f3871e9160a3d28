"""One self-contained HTML page: figures that link to the rows behind them."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
from importlib import resources
from urllib.parse import urlencode

from lbmetrics.formats.document import Document, shortened
from lbmetrics.formats.escaping import visible
from lbmetrics.formats.svg import drawing

_LONGEST_LABEL, _MOST_TABLE_ROWS = 2000, 300


def _text(text: str) -> str:
    """Control characters made visible, except line breaks and tabs."""
    if text.isprintable():
        return text
    return "\n".join("\t".join(map(visible, line.split("\t"))) for line in text.split("\n"))


def _packed(page: Document) -> str:
    """The script unpacks this, and puts it on the page as text nodes only."""
    cards = [
        {**vars(card), "title": _text(card.title), "fields": [(name, _text(text)) for name, text in card.fields]}
        for card in page.rows.cards
    ]
    runs = list(dict.fromkeys(card.run for card in page.rows.cards))
    data = json.dumps({"runs": runs, "pair": page.rows.pair, "cards": cards}, ensure_ascii=False).encode(
        errors="backslashreplace"
    )
    return base64.b64encode(gzip.compress(data, compresslevel=6, mtime=0)).decode()


def as_page(page: Document) -> str:
    import jinja2
    from markupsafe import Markup

    def printed(value: object) -> object:
        is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
        return _text(shortened(str(value), _LONGEST_LABEL)) if is_plain_text else value

    folder = resources.files("lbmetrics.formats") / "templates"
    template, style, script = ((folder / f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js"))
    environment = jinja2.Environment(autoescape=True, finalize=printed, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(drawing=drawing, link=lambda rows: "#" + urlencode(rows, errors="backslashreplace"))
    return environment.from_string(template).render(
        page=page,
        most_rows=_MOST_TABLE_ROWS,
        cards=Markup(_packed(page)),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
