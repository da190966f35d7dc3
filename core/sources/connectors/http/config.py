"""The settings of an HTTP connection."""

from typing import Annotated, Literal, Self

import httpx
from pydantic import AfterValidator, Field, SecretStr, model_validator

from core.names import Strict
from core.sources.connectors.server import TextColumns, Word


def _valid_url(text: str) -> str:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 65536:
        raise ValueError("give a whole address that starts with https:// or http://")
    if url.userinfo:
        raise ValueError("a URL is no secret, so it cannot hold a password: use `token`")
    return text


RelativePath = Annotated[str, Field(max_length=2000, pattern=r"^/?[^/?#:\s][^?#:\s]*(\?[^#\s]*)?$")]


class HttpConfig(Strict):
    url: Annotated[str, Field(max_length=2000), AfterValidator(_valid_url)] = Field(
        title="URL", description="A list of records, or what all of `paths` start with."
    )
    paths: list[RelativePath] = Field(
        [], max_length=200, description="Each is a table, such as `orders?status=all`."
    )
    token: SecretStr | None = Field(
        None, description="In `Authorization`, a single word is sent after `Bearer`."
    )
    token_header: str = Field("Authorization", pattern=r"^[A-Za-z][\w-]{0,99}$")
    records: Word | None = Field(
        None, description="The key of a page's list, such as `data.items`. By default, it is found."
    )
    key: list[Word] = Field(
        ["id"], description="The fields that tell records apart, where a table has them."
    )
    paging: Literal["link", "cursor", "page", "offset", "none"] = Field(
        "link",
        description="`link` follows the next page's URL, from the Link header or the body. The "
        "others set `page_parameter`.",
    )
    next_field: Word | None = Field(
        None,
        description="The key of the next URL or cursor, such as `meta.next`. A cursor can also be "
        "a field of the last record.",
    )
    page_parameter: Word | None = Field(None, description="By default, the name of the paging.")
    first_page: int = Field(1, ge=0, le=1)
    max_pages: int = Field(10_000, ge=1, le=1_000_000, description="A table with more is refused.")
    text_columns: TextColumns = []

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.paging == "cursor" and not self.next_field:
            raise ValueError("paging by `cursor` needs `next_field`")
        if self.paths and len(self.tables) < len(self.paths):
            raise ValueError("two of `paths` differ only in their parameters")
        return self

    @property
    def tables(self) -> dict[str, httpx.URL]:
        """Each one's first page. The URL's own parameters go to all of them."""
        base = httpx.URL(self.url)
        if not self.paths:
            return {base.path.strip("/").rpartition("/")[2].partition(".")[0] or "records": base}
        tables = {}
        for given in map(httpx.URL, self.paths):
            path = f"{base.path.rstrip('/')}/{given.path.lstrip('/')}"
            name = given.path.strip("/").removesuffix(".json").replace("/", "_").replace(".", "_")
            tables[name] = base.copy_with(path=path).copy_merge_params(given.params)
        return tables
