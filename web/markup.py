"""Markdown, SQL and the engine's messages. Only this and `cells.py` mark text as safe HTML."""

import re
from collections.abc import Sequence
from itertools import pairwise

import duckdb
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

_COLOURED = {"keyword", "string_const", "numeric_const", "comment"}


def prose(message: object) -> Markup:
    """Backticks become code, and everything else stays text."""
    pieces = re.split(r"`([^`]+)`", str(message))
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if at % 2 else piece
        for at, piece in enumerate(pieces)
    )


def sql(text: str) -> Markup:
    """Coloured by DuckDB's own tokenizer, so what looks like a comment is one."""
    source = text.encode(errors="replace")  # the tokenizer counts bytes
    tokens = [(start, kind.name) for start, kind in duckdb.tokenize(source.decode())]
    pieces = (
        (kind, source[start:end].decode(errors="replace"))
        for (start, kind), (end, _) in pairwise([(0, ""), *tokens, (len(source), "")])
    )
    return Markup().join(
        Markup('<span class="{}">{}</span>').format(kind, piece) if kind in _COLOURED else piece
        for kind, piece in pieces
    )


def markdown(text: str) -> Markup:
    return Markup(_MARKDOWN.render(text))


def _fenced(code: str, language: str, _attributes: str) -> str:
    return str(sql(code) if language.lower() == "sql" else escape(code))


def _table_cell(renderer: RendererHTML, tokens: Sequence[Token], at: int, *_: object) -> str:
    """The content security policy refuses the inline style that carries a column's alignment."""
    aligned_right = tokens[at].attrs.get("style") == "text-align:right"
    return f'<{tokens[at].tag} class="number">' if aligned_right else f"<{tokens[at].tag}>"


# A model can be talked into writing data into an address, so links and images stay as text.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "highlight": _fenced})
    .enable(["table", "strikethrough"])
    .disable(["link", "image", "autolink", "reference"])
)
_MARKDOWN.add_render_rule("th_open", _table_cell)
_MARKDOWN.add_render_rule("td_open", _table_cell)
