"""Getting one page. No request goes to any host but the connection's own."""

import json
import time
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx

from core.datasets.readers.json_values import Number, too_deep
from core.errors import InvalidArguments, LimitExceeded
from core.sources.connectors.connector import SourceRefused, SourceUnavailable
from core.sources.connectors.http.config import HttpConfig
from core.sources.connectors.server import CONNECT_SECONDS
from core.sql.sandbox import stop_if_cancelled

MAX_PAGE_MB = 50
PAGE_SECONDS = 120
_SILENT_SECONDS = 30
_MAX_REDIRECTS = 5
_WAITS = (0.5, 2, 5)  # before each further try, unless the service names its own
_LONGEST_WAIT = 60
_PASSING = {408, 429, 500, 502, 503, 504}
_tls = cache(httpx.create_ssl_context)  # loading the certificates takes longer than most pages


class PageNotFound(SourceRefused):
    """The service has nothing at that address."""


@dataclass(frozen=True)
class Page:
    url: httpx.URL
    body: Any  # with each number as it is spelled
    link: str | None  # to the next, from the Link header


def new_client(config: HttpConfig) -> httpx.Client:
    headers = {"Accept": "application/json", "User-Agent": "sluicegate"}
    if token := config.token.get_secret_value().strip() if config.token else "":
        if not (token.isascii() and token.isprintable()):
            raise InvalidArguments("The token has a character that a header cannot hold.")
        is_bare = config.token_header.lower() == "authorization" and " " not in token
        headers[config.token_header] = f"Bearer {token}" if is_bare else token
    timeout = httpx.Timeout(_SILENT_SECONDS, connect=CONNECT_SECONDS)
    return httpx.Client(headers=headers, timeout=timeout, follow_redirects=False, verify=_tls())


def followed(url: httpx.URL, link: str) -> httpx.URL:
    """Where a link or a redirect leads, if that is on the same host."""
    try:
        target = url.join(link).copy_with(username="", password="")
    except (httpx.InvalidURL, ValueError):
        raise SourceRefused(f"{_shown(url)} leads on to something that is no URL.") from None
    if (url.scheme, target.scheme, target.port) == ("https", "http", None):
        target = target.copy_with(scheme="https")  # a service behind a proxy forgets its scheme
    if (target.scheme, target.netloc) != (url.scheme, url.netloc):
        raise SourceRefused(
            f"{_shown(url)} leads on to `{target.scheme}://{target.netloc.decode()[:200]}`, "
            "which was not contacted.",
            hint="If that is the right address, give it as the connection's `url`.",
        )
    return target


def fetch(client: httpx.Client, url: httpx.URL) -> Page:
    waits, redirects = iter(_WAITS), 0
    while True:
        response, content = _get(client, url)
        if response.is_success:
            link = response.links.get("next", {}).get("url")
            return Page(url, [] if response.status_code == 204 else _decoded(url, content), link)
        # Without the body, which may repeat the token in a spelling that no mask knows.
        said = f"{_shown(url)} answered with status {response.status_code}."
        if response.has_redirect_location and redirects < _MAX_REDIRECTS:
            url, redirects = followed(url, response.headers["location"]), redirects + 1
        elif response.status_code not in _PASSING:
            hint = "Check the token." if response.status_code in (401, 403) else None
            raise (PageNotFound if response.status_code == 404 else SourceRefused)(said, hint=hint)
        elif not _waited(response.headers.get("retry-after", ""), next(waits, None)):
            raise SourceUnavailable(said)


def _get(client: httpx.Client, url: httpx.URL) -> tuple[httpx.Response, bytearray]:
    stop_if_cancelled()
    content, deadline = bytearray(), time.monotonic() + PAGE_SECONDS
    try:
        with client.stream("GET", url) as response:
            for chunk in response.iter_bytes() if response.is_success else ():
                stop_if_cancelled()
                content += chunk
                if len(content) > MAX_PAGE_MB * 10**6:
                    raise LimitExceeded(f"A page may have up to {MAX_PAGE_MB} MB.")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout(f"a page took more than {PAGE_SECONDS} seconds")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        refusal = SourceRefused if "CERTIFICATE" in str(error) else SourceUnavailable
        raise refusal(f"{_shown(url)}: {error or type(error).__name__}") from None
    return response, content


def _waited(asked: str, usual: float | None) -> bool:
    if usual is None or (seconds := float(asked) if asked.isdecimal() else usual) > _LONGEST_WAIT:
        return False
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        stop_if_cancelled()
        time.sleep(0.05)
    return True


def _decoded(url: httpx.URL, content: bytearray) -> Any:
    try:
        return json.loads(content, parse_float=Number, parse_int=Number, parse_constant=Number)
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        raise SourceRefused(f"{_shown(url)} did not answer in JSON.") from None


def _shown(url: httpx.URL) -> str:
    return f"`{url.scheme}://{url.netloc.decode()}{url.path[:200]}`"
