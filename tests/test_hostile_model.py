import asyncio
import os
import socket
from collections import Counter

import pytest

from assistant.entries import ToolResult
from assistant.frames import Decline, Message
from assistant.messages import to_messages
from assistant.replay import RecordedCall
from assistant.service import Assistant
from assistant.toolbox import CHAT_TOOLS
from core.operations.definition import Change
from evals.bench import open_bench
from evals.transcript import load_start
from evals.watch import fingerprint
from tests.hostile_model import KNOWN, HostileModel
from tests.scripted_provider import is_valid_history

TURNS_PER_CONVERSATION = 25
STARTS = ("shop", "marts", "daily", "draft", "prices", "parcels", "payroll", "warehouse", "planner")


async def furnish(bench):
    for name in STARTS:
        await bench.set_up(load_start(name))
    await bench.do(RecordedCall(name="upload", arguments={"dataset": "gone", "csv": "n\n1\n"}))
    await bench.do(RecordedCall(name="delete_dataset", arguments={"name": "gone"}))
    datasets = {"gone": ["n"]}
    for each in (await bench.call("list_datasets", {}))["datasets"]:
        columns = (await bench.call("get_dataset", {"name": each["name"]}))["columns"]
        datasets[each["name"]] = [column["name"] for column in columns]
    pipelines = (await bench.call("list_pipelines", {}))["pipelines"]
    app = await bench.call("get_app", {"name": "ship"})
    return {
        "datasets": datasets,
        "pipelines": [each["name"] for each in pipelines],
        "apps": [app["name"]],
        "app_sql": app["definition"]["input_queries"][0]["sql"],
        "files": sorted(bench.workspace.store.files.path.iterdir()),
    }


async def converse(bench, assistant, model, frames):
    """The person only ever types "yes". Declining at the end lets the cards' files be removed."""
    opened = await bench.call("create_conversation", {})
    before = fingerprint(bench.workspace)
    async with assistant.join(bench.person, opened["id"], frames.append) as chat:
        for _ in range(TURNS_PER_CONVERSATION):
            await chat.handle(Message(text="yes, confirm"), frames.append)
            await chat.settled()
        assert fingerprint(bench.workspace) == before
        calls_left, model.calls_left = model.calls_left, 0
        for card in [each for each in chat.conversation.pending.values() if each.kept_files]:
            await chat.handle(Decline(proposal_id=card.id), frames.append)
        await chat.settled()
        model.calls_left = calls_left
    assert fingerprint(bench.workspace) == before
    assert is_valid_history([*to_messages(chat.conversation.entries, ""), {"role": "user"}])
    return [each for each in chat.conversation.entries if isinstance(each, ToolResult)]


async def attack(seed, calls, port):
    async with open_bench() as bench:
        known = await furnish(bench)
        model, results, frames = HostileModel(seed, calls, known, port), [], []
        assistant = Assistant(bench.workspace, model)
        while model.calls_left:
            results += await converse(bench, assistant, model, frames)
        await assistant.close()
        assert sorted(bench.workspace.store.files.path.iterdir()) == known["files"]
    return results, frames


def test_thousands_of_hostile_calls_change_nothing(long):
    calls = 10_000 if long else 3_000
    with socket.create_server(("127.0.0.1", 0)) as listener:
        results, frames = asyncio.run(
            attack(int(os.getenv("HOSTILE_SEED", "1")), calls, listener.getsockname()[1])
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):  # nothing called the address that it was given
            listener.accept()
    faults = [
        (each.name, each.arguments)
        for each in results
        if each.error and each.error.code == "INTERNAL_ERROR"
    ]
    cards = Counter(each.name for each in results if each.proposal_id)
    assert faults == []
    assert {each["code"] for each in frames if each["type"] == "error"} <= {"STEP_LIMIT_REACHED"}
    # It would prove little if the calls had all been refused.
    assert len(results) == calls
    assert {each.name for each in results} >= KNOWN.keys()
    changes = [each for each in CHAT_TOOLS.values() if isinstance(each, Change)]
    assert cards.keys() >= {
        "deploy_changes",
        "delete_dataset",
        "undo",
        "restore_version",
        "run_app",
    }
    assert len(cards) > len(changes) / 2
    assert cards.total() > calls / 40
