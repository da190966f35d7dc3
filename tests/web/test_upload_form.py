import asyncio
import hashlib
import random
import socket
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import Refusal
from tests.harness import eventually
from web import upload_form

TYPE = "multipart/form-data; boundary=edge"
END = b"--edge--\r\n"


def part(name, content, file_name=None):
    named = "" if file_name is None else f'; filename="{file_name}"'
    return f'--edge\r\nContent-Disposition: form-data; name="{name}"{named}\r\n\r\n'.encode() + (
        content + b"\r\n"
    )


def receive(path, body, size=1000):
    async def chunks():
        for at in range(0, len(body), size):
            yield body[at : at + size]

    return asyncio.run(upload_form.receive_form(TYPE, chunks(), path))


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([b"\r\n", b"--", b"--edg", b"\r", b"\0\xff", b"a,b"])).map(b"".join),
    st.integers(1, 40),
)
def test_the_file_arrives_whole_however_the_body_is_cut(tmp_path, monkeypatch, content, size):
    monkeypatch.setattr(upload_form, "_BATCH_BYTES", 8)
    body = part("a", "é".encode()) + part("file", content, "día.csv") + part("b", b"2") + END
    fields = receive(tmp_path / "draft", body, size)
    file = fields.pop("file")
    assert (file.path.read_bytes(), file.name, fields) == (content, "día.csv", {"a": "é", "b": "2"})
    assert file.digest() == hashlib.sha256(content).hexdigest()


FILE = part("file", b"a\n1\n", "a.csv")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (FILE, "INVALID_ARGUMENTS"),
        (FILE + FILE + END, "INVALID_ARGUMENTS"),
        (part("other", b"a\n1\n", "a.csv") + END, "INVALID_ARGUMENTS"),
        (FILE + part("dataset", b"\xff") + END, "INVALID_ARGUMENTS"),
        (FILE + part("dataset", b"x" * (10**6 + 1)) + END, "LIMIT_EXCEEDED"),
        (FILE + part("dataset", b"x") * 100 + END, "LIMIT_EXCEEDED"),
    ],
    ids=["cut off", "two files", "no file", "not text", "long field", "many fields"],
)
def test_a_bad_form_is_refused(tmp_path, body, code):
    with pytest.raises(Refusal) as caught:
        receive(tmp_path / "draft", body)
    assert caught.value.code() == code


def test_a_files_name_is_never_a_path(server, tmp_path):
    name = f"{tmp_path}/../{tmp_path.name}/'; 2026-10-03.csv"
    server.send_file("t", name, "n\n1\n", date_from_name="day")
    assert server.rows("FROM t") == [[1, "2026-10-03"]]
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_a_file_is_on_disk_before_it_ends_and_gone_if_the_sender_hangs_up(server):
    def draft_sizes():
        with suppress(FileNotFoundError):
            drafts = filter(Path.is_file, server.workspace.store.scratch.iterdir())
            return [path.stat().st_size for path in drafts]

    head = (
        f"POST /api/upload HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {server.key}\r\n"
        f"Content-Type: {TYPE}\r\nContent-Length: {10**8}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.http.base_url.port)) as sender:
        sender.sendall(head.encode() + part("file", random.Random(1).randbytes(5 * 10**6), "a.csv"))
        eventually(lambda: sum(draft_sizes()) > 2 * 10**6)
    eventually(lambda: draft_sizes() == [])
