"""Ways for a test to drive the real product: in process, over HTTP, and through the chat socket."""

import asyncio
import io
import json
import ssl
import threading
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import xlsxwriter
from websockets.sync.client import connect

from assistant.service import OPERATIONS
from core.accounts.credentials import admin
from core.background import working
from core.datasets.upload import ReceivedFile
from core.engine import open_workspace
from core.errors import Problem, Refusal
from core.operations.definition import Context
from core.settings import EngineSettings
from tests import catalogs
from web.server import open_server
from web.settings import WebSettings

_NO_TRUST = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading the usual certificates is slow
ADMIN_KEY = "admin-key-for-tests"
ORDERS = (
    "id,dt,amount\n1,2026-10-01,10.00\n2,2026-10-01,5.50\n3,2026-10-02,7.25\n4,2026-10-03,1.00\n"
)
SLOW_SQL = "SELECT count(*) AS n FROM range(1000000000000) WHERE hash(range) = 1"


class Refused(Exception):
    def __init__(self, problem):
        super().__init__(f"{problem.code}: {problem}")
        self.code, self.message, self.hint = problem.code, problem.message, problem.hint


@contextmanager
def refused(code, saying=""):
    with pytest.raises(Refused) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert saying in str(caught.value)


def pipeline(name, sql, sources=("orders",), **options):
    """A one-stage pipeline that writes the dataset of its own name."""
    fields = ("dataset", "mode", "predicate", "keys", "partition_by", "on_schema_change")
    destination = {"dataset": name} | {key: options.pop(key) for key in fields if key in options}
    return {
        "name": name,
        "sources": [each if isinstance(each, dict) else {"dataset": each} for each in sources],
        "stages": [{"name": "result", "sql": sql}],
        "destination": destination,
        **options,
    }


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return result


def workbook(**sheets):
    """An Excel file of sheets that are given as simple CSV text."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"strings_to_numbers": True}) as book:
        for name, text in sheets.items():
            sheet = book.add_worksheet(name)
            for at, line in enumerate(text.splitlines()):
                sheet.write_row(at, 0, line.split(","))
    return file.getvalue()


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def settings_for(folder, **settings):
    catalog = {} if "catalog_url" in settings else catalogs.current.settings(folder)
    return EngineSettings(data=folder, **{"memory_mb": 4000} | catalog | settings)


class Client:
    """What tests do through any door. Subclasses give `call` and `send_file`."""

    def upload(self, dataset, content, **fields):
        """Writes rows, even the same ones again. `send_file` has the product's own defaults."""
        return self.send_file(dataset, "data.csv", content, **{"allow_duplicate": True} | fields)

    def rows(self, sql):
        return self.call("query", sql=sql, limit=10_000)["rows"]

    def wait(self, run_id):
        return self.call("get_run", id=run_id, wait_seconds=30)

    def runs(self, name):
        """Oldest first."""
        return self.call("list_runs", pipeline=name, limit=1000)["runs"][::-1]

    def settle(self):
        def quiet():
            runs = self.call("list_runs", limit=1000)["runs"]
            return all(run["finished_at"] for run in runs)

        eventually(quiet, 60)

    def save(self, definition):
        names = [each["name"] for each in self.call("list_pipelines")["pipelines"]]
        return self.call(
            "update_pipeline" if definition["name"] in names else "create_pipeline", **definition
        )

    def deploy(self, definition, **values):
        """Saves and deploys, and gives the first run once it has ended."""
        self.save(definition)
        deployed = self.call(
            "deploy_pipeline", name=definition["name"], initial_run_context={"run": values}
        )
        return self.wait(deployed["run_id"])

    def run(self, name, rebuild=False, **values):
        started = self.call(
            "start_run", pipeline=name, run_context={"run": values}, rebuild=rebuild
        )
        return self.wait(started["run_id"])


class Engine(Client):
    def __init__(self, folder, **settings):
        self.settings = settings_for(folder, **settings)

    def __enter__(self):
        self._open, self._working = ExitStack(), ExitStack()
        self._loop = self._open.enter_context(asyncio.Runner())
        self.workspace = self._open.enter_context(open_workspace(self.settings))
        self.context = Context(self.workspace, admin(self.workspace.catalog))
        self._working.enter_context(working(self.workspace))
        return self

    def __exit__(self, *_):
        self._working.close()
        self._open.close()

    def restart(self):
        self.__exit__()
        self.__enter__()

    @contextmanager
    def paused(self):
        """Runs are queued, but none starts until the block ends."""
        self._working.close()
        yield
        self._working.enter_context(working(self.workspace))

    def call(self, operation, /, **arguments):
        try:
            parsed = OPERATIONS[operation].parse(arguments)
            result = self._loop.run(OPERATIONS[operation].perform(self.context, parsed))
        except Refusal as refusal:
            raise Refused(refusal.problem) from refusal
        return result.model_dump(mode="json")

    def send_file(self, dataset, name, content, **fields):
        with self.workspace.store.draft() as path:
            path.write_bytes(as_bytes(content))
            return self.call("upload", file=ReceivedFile(path, name), dataset=dataset, **fields)

    def files(self):
        return {path.name for path in self.workspace.store.files.path.iterdir()}


class HttpClient(Client):
    def __init__(self, url, key=ADMIN_KEY):
        self.url, self.key = url, key
        self.http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=60, verify=_NO_TRUST
        )

    def call(self, operation, /, **arguments):
        return self.result(self.http.post(f"/api/{operation}", json=arguments))

    def send_file(self, dataset, name, content, **fields):
        files = {"file": (name, as_bytes(content))}
        return self.result(
            self.http.post("/api/upload", data={"dataset": dataset, **fields}, files=files)
        )

    @contextmanager
    def chat(self, conversation_id=None, seconds=40):
        conversation_id = conversation_id or self.call("create_conversation")["id"]
        address = f"{self.url.replace('http', 'ws')}/ws/chat/{conversation_id}"
        headers = {"Authorization": f"Bearer {self.key}"}
        with connect(address, additional_headers=headers, open_timeout=seconds) as socket:
            yield ChatClient(socket, conversation_id, seconds)

    @staticmethod
    def result(response):
        if response.is_client_error or response.status_code == 503:
            raise Refused(Problem(**response.json()["error"]))
        return response.raise_for_status().json()


class Served(HttpClient):
    """The server, on a thread of the test's own process."""

    def __init__(self, folder, demo=False, **settings):
        self.settings, self._demo = settings_for(folder, **settings), demo

    def __enter__(self):
        self._stack = ExitStack()
        web = WebSettings(admin_key=ADMIN_KEY)
        server = self._stack.enter_context(
            open_server(self.settings, web, "127.0.0.1", 0, demo=self._demo)
        )
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        self._stack.callback(thread.join)
        self._stack.callback(setattr, server.uvicorn, "should_exit", True)
        eventually(lambda: server.uvicorn.started)
        self.workspace, self.sign_in_link = server.workspace, server.sign_in_link
        super().__init__(server.url)
        self._stack.callback(self.http.close)
        return self

    def __exit__(self, *_):
        self._stack.close()

    def restart(self):
        self.__exit__()
        self.__enter__()


class Frames(list):
    def of(self, kind):
        return [frame for frame in self if frame["type"] == kind]

    def one(self, kind):
        assert len(self.of(kind)) == 1, self
        return self.of(kind)[0]

    @property
    def text(self):
        return "".join(frame["text"] for frame in self.of("text"))


class ChatClient:
    def __init__(self, socket, conversation_id, seconds=40):
        self.socket, self.id, self._seconds = socket, conversation_id, seconds
        self.history = self.until("ready")

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def until(self, kind):
        frames = Frames()
        while not frames or frames[-1]["type"] != kind:
            frames.append(json.loads(self.socket.recv(timeout=self._seconds)))
        return frames

    def say(self, text, **fields):
        self.send("message", text=text, **fields)
        return self.until("turn_end")

    def confirm(self, card):
        self.send("confirm", proposal_id=card["proposal_id"])
        return self.until("turn_end")

    def decline(self, card, **fields):
        self.send("decline", proposal_id=card["proposal_id"], **fields)
        return self.until("turn_end")
