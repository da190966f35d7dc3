"""An OpenAI-compatible provider on loopback, which says what a test tells it to."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count


def call(tool, /, **arguments):
    return {"name": tool, "arguments": json.dumps(arguments)}


def is_valid_history(messages):
    """As real providers demand: each call's result follows it, before anything else."""
    owed = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in owed:
                return False
            owed.remove(message["tool_call_id"])
        elif owed:
            return False
        else:
            owed = [each["id"] for each in message.get("tool_calls") or []]
    return not owed and messages[-1]["role"] != "assistant"


class ScriptedProvider:
    """With nothing scripted, it answers "ok"."""

    def __init__(self):
        self.requests = []
        self.release = threading.Event()
        self.usage = None  # what each reply reports, as OpenAI spells it
        self.window = None  # how many characters of history it takes
        self._script = deque()
        self._ids = count(1)
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                provider._answer(self)

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.socket.listen(500)
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release.set()
        self._http.shutdown()
        self._http.server_close()

    def will_reply(self, text="", calls=(), *, finish=None, hang=False):
        """With `hang`, the text is sent and the rest waits for `release`."""
        self._script.append({"text": text, "calls": calls, "finish": finish, "hang": hang})

    def will_call(self, tool, /, **arguments):
        self.will_reply(calls=[call(tool, **arguments)])

    def will_fail(self, status, message="failed"):
        self._script.append({"status": status, "message": message})

    def last_told(self):
        """All that the latest request held after the model's own last message."""
        messages = self.requests[-1]["messages"]
        start = max(
            (at for at, each in enumerate(messages) if each["role"] == "assistant"), default=0
        )
        return "\n".join(each["content"] for each in messages[start + 1 :])

    def last_sent(self):
        """The latest request's history, as one text."""
        return json.dumps(self.requests[-1]["messages"][1:], ensure_ascii=False)

    def _answer(self, http):
        request = json.loads(http.rfile.read(int(http.headers["Content-Length"])))
        self.requests.append(request)
        if not is_valid_history(request["messages"]):
            step = {"status": 400, "message": "the history is not valid"}
        elif self.window and len(json.dumps(request["messages"][1:])) > self.window:
            step = {"status": 400, "message": "This model's maximum context length is exceeded"}
        else:
            step = self._script.popleft() if self._script else {"text": "ok", "calls": ()}
        http.send_response(step.get("status", 200))
        http.send_header(
            "Content-Type", "application/json" if "status" in step else "text/event-stream"
        )
        http.end_headers()
        if "status" in step:
            http.wfile.write(json.dumps({"error": {"message": step["message"]}}).encode())
            return

        def send(delta, finish=None, **instead):
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            chunk = {
                "id": "c",
                "object": "chat.completion.chunk",
                "created": 1,
                "model": request["model"],
                "choices": [choice],
                **instead,
            }
            http.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        try:
            for start in range(0, len(step["text"]), 8):
                send({"role": "assistant", "content": step["text"][start : start + 8]})
            if step.get("hang"):
                self.release.wait(30)
            for index, function in enumerate(step["calls"]):
                made = {
                    "index": index,
                    "id": f"call_{next(self._ids)}",
                    "type": "function",
                    "function": function,
                }
                send({"tool_calls": [made]})
            send({}, step.get("finish") or ("tool_calls" if step["calls"] else "stop"))
            if self.usage and request.get("stream_options", {}).get("include_usage"):
                send({}, choices=[], usage=self.usage)
            http.wfile.write(b"data: [DONE]\n\n")
        except ConnectionError:
            pass
