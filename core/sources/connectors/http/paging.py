"""Finding a page's records, and the page after it. A table is read whole, or refused."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import httpx

from core.datasets.readers.json_records import WRAPPER_KEYS, Record
from core.errors import LimitExceeded, Refusal, listed
from core.sources.connectors.http.config import HttpConfig
from core.sources.connectors.http.fetching import Page, PageNotFound, fetch, followed

_HOLDERS = (
    *("meta", "pagination", "paging", "links", "_links", "info", "page", "pageInfo"),
    *("response_metadata", "meta.pagination"),
)
_LINKS = (
    *("next", "next.href", "next.link", "next_url", "nextUrl", "next_page", "next_page_url"),
    *("nextLink", "@odata.nextLink"),
)
_FLAGS = ("has_more", "hasMore", "has_next", "hasNext", "hasNextPage", "has_next_page")
_CURSORS = (
    *_LINKS,
    *("next_cursor", "nextCursor", "next_token", "nextToken", "next_page_token"),
    *("nextPageToken", "nextPage"),
)
_TOTALS = ("total", "total_count", "totalCount", "totalElements", "totalResults", "count")
_PAGE_TOTALS = ("total_pages", "totalPages", "pages", "last_page")


class PagingUnclear(Refusal):
    """The service's pages are not laid out as the connection says."""

    status = 424


def pages_of(client: httpx.Client, config: HttpConfig, first: httpx.URL) -> Iterator[list[Record]]:
    url, so_far, seen = first, 0, set()
    if config.paging == "offset":  # which the URL may itself start past
        start = first.params.get(config.page_parameter or config.paging, "0")
        so_far = int(start) if start.isdecimal() else 0
    for number in count(1):
        if number > config.max_pages:
            raise LimitExceeded(
                f"There are more than {config.max_pages:,} pages.", hint="Raise `max_pages`."
            )
        try:
            page = fetch(client, url)
        except PageNotFound:
            if number == 1 or config.paging != "page":
                raise
            return  # it is how some services say that the pages have run out
        records = _records(page.body, config.records)
        if (mark := hash(repr(records))) in seen and records:
            raise PagingUnclear(
                f"Page {number} has the same records as an earlier one.",
                hint="Check the connection's `paging` and `page_parameter`.",
            )
        seen.add(mark)
        so_far += len(records)
        yield records
        if config.paging == "none" or any(each is False for each in _said(page.body, _FLAGS)):
            return
        if not (following := _following(config, first, page, records, number, so_far)):
            return _require_no_more(config, page, number, so_far)
        url = following


def _following(
    config: HttpConfig, first: httpx.URL, page: Page, records: list[Record], pages: int, so_far: int
) -> httpx.URL | None:
    told = _at(page.body, config.next_field) if config.next_field else None
    if config.paging == "link":
        links = (each for each in _said(page.body, _LINKS) if _is_link(each))
        link = told or page.link or next(links, None)
        return followed(page.url, link) if type(link) is str else None
    position: Any = records and (so_far if config.paging == "offset" else config.first_page + pages)
    if config.paging == "cursor":
        position = told or (records and _at(records[-1], config.next_field or ""))
    parameter = config.page_parameter or config.paging
    return first.copy_set_param(parameter, position) if position else None


def _require_no_more(config: HttpConfig, page: Page, pages: int, so_far: int) -> None:
    """The first pages alone would pass for the whole table."""
    if config.paging in ("page", "offset"):
        return
    promised = any(_said(page.body, _FLAGS)) or any(_said(page.body, _CURSORS))
    if pages == 1:  # later on, a total may count records that have since gone
        for keys, had in ((_TOTALS, so_far), (_PAGE_TOTALS, 1)):
            totals = (each for each in _said(page.body, keys) if str(each).isdecimal())
            promised |= any(float(each) > had for each in totals)
    if promised:
        raise PagingUnclear(
            f"Page {pages} says that there are more records, and gives no way to them that "
            f"paging by `{config.paging}` knows.",
            hint="Set the connection's `paging` and `next_field`. `none` reads one page.",
        )


def _records(body: Any, key: str | None) -> list[Record]:
    if key:
        body = _at(body, key)
    elif isinstance(body, dict):
        lists = dict(_lists(body))
        usual = [name for name in lists if name.rpartition(".")[2] in (*WRAPPER_KEYS, "items")]
        likely = usual or [name for name in lists if lists[name]] or list(lists)[:1]
        if len(likely) > 1:
            raise PagingUnclear(
                f"A page has several lists: {listed(likely[:10])}.",
                hint="Set the connection's `records` to one of them.",
            )
        body = lists[likely[0]] if likely else None
    if not _is_records(body):
        raise PagingUnclear(
            f"A page has no list of objects{f' under `{key}`' if key else ''}.",
            hint="Check the connection's `url` and `records`.",
        )
    return list(body)


def _lists(body: Record, depth: int = 0) -> Iterator[tuple[str, list[Record]]]:
    for key, value in body.items():
        if _is_records(value):
            yield key, value
        elif isinstance(value, dict) and depth < 2:
            yield from ((f"{key}.{inner}", each) for inner, each in _lists(value, depth + 1))


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _is_link(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://", "/", "?"))


def _said(body: Any, keys: tuple[str, ...]) -> list[Any]:
    """The values of these keys, in the places where services put their paging."""
    holders = [body, *(_at(body, name) for name in _HOLDERS)]
    return [found for each in holders for key in keys if (found := _at(each, key)) is not None]


def _at(value: Any, key: str) -> Any:
    """A key may itself hold dots, as `@odata.nextLink` does."""
    if not isinstance(value, dict):
        return None
    first, _, rest = key.partition(".")
    return value[key] if key in value else _at(value.get(first), rest)
