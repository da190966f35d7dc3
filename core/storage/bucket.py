"""Files in S3-compatible storage. boto3 finds the endpoint and the credentials."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from core.sql.errors import FileMissing, StorageUnavailable
from core.storage.files import DATA, Files
from core.storage.ranged import RangedFileSystem

T = TypeVar("T")
R = TypeVar("R")

_AT_ONCE = 16
_CONFIG = Config(
    connect_timeout=5,
    read_timeout=20,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=4 * _AT_ONCE,
    # Not all S3-compatible servers take the newer checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


class Bucket(Files):
    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")
        self._bucket, _, self._prefix = f"{self._url}/".removeprefix("s3://").partition("/")
        self.place = f"{self._url}/{DATA}/"
        self.file_system = RangedFileSystem(self.place, self._read)
        self._data = f"{self._prefix}{DATA}/"
        with self._reaching():
            self._client = boto3.Session().client("s3", config=_CONFIG)

    def keep(self, written: Mapping[str, Path]) -> None:
        def upload(name: str) -> None:
            self._client.upload_file(str(written[name]), self._bucket, self._data + name)

        self._each(upload, written)

    def fetch(self, name: str, to: Path) -> None:
        with self._reaching():
            self._client.download_file(self._bucket, self._data + name, str(to))

    def has(self, names: Iterable[str]) -> bool:
        with suppress(FileMissing):
            self._each(lambda name: self._client.head_object(**self._at(name)), names)
            return True
        return False

    def discard(self, names: Iterable[str]) -> None:
        with suppress(StorageUnavailable):
            self._each(lambda name: self._client.delete_object(**self._at(name)), names)

    def written_before(self, moment: float) -> Iterator[str]:
        """With a delimiter, since another workspace may lie further down."""
        pages = self._client.get_paginator("list_objects_v2")
        with self._reaching():
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._data, Delimiter="/"):
                for each in page.get("Contents", ()):
                    # The bucket's clock is not ours, and counts in whole seconds.
                    is_old = each["LastModified"].timestamp() + 900 < moment
                    if is_old and each["Key"].endswith(".parquet"):
                        yield each["Key"].removeprefix(self._data)

    def note(self, name: str) -> bytes | None:
        with suppress(FileMissing), self._reaching():
            found = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
            return bytes(found["Body"].read())
        return None

    def put_note(self, name: str, content: bytes) -> None:
        with self._reaching():
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + name, Body=content)

    def _read(self, name: str, span: str) -> tuple[bytes, int]:
        with self._reaching():
            found = self._client.get_object(**self._at(name), Range=f"bytes={span}")
            content = found["Body"].read()
        return content, int(found.get("ContentRange", f"/{len(content)}").rpartition("/")[2])

    def _at(self, name: str) -> dict[str, Any]:
        return {"Bucket": self._bucket, "Key": self._data + name}

    def _each(self, request: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """After a failure, the requests that have not begun are dropped."""
        with self._reaching(), ThreadPoolExecutor(_AT_ONCE) as threads:
            return list(threads.map(request, items))

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, Boto3Error, ClientError) as error:
            code = error.response["Error"].get("Code") if isinstance(error, ClientError) else None
            kind = FileMissing if code in ("404", "NoSuchKey") else StorageUnavailable
            raise kind(f"The storage at {self._url} could not be used: {error}") from error
