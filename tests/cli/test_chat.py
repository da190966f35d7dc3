import json
import re
import sys
from types import SimpleNamespace

from cli.chat import deciding
from cli.chat.deciding import CONFIRM, DECLINE, EDIT, KEYS, SECONDS_TO_LOOK
from tests.cli.keyboard import Keyboard
from tests.harness import ORDERS, pipeline

TOTALS = pipeline("totals", "SELECT dt, sum(amount) AS total FROM orders GROUP BY dt")


def proposing(name, sql):
    return f"/deploy_changes {json.dumps({'pipelines': [pipeline(name, sql)]})}\n"


def confirm(person):
    person.press(CONFIRM, after=SECONDS_TO_LOOK)


def pipelines(server):
    return [each["name"] for each in server.call("list_pipelines")["pipelines"]]


def test_a_card_shows_its_figures_and_nothing_piped_in_confirms_it(cli, server):
    server.upload("orders", ORDERS)
    server.deploy(TOTALS)
    server.deploy(pipeline("top", "SELECT max(total) AS most FROM totals", ["totals"]))
    lines = proposing(
        "totals", "SELECT dt, sum(amount) AS net FROM orders WHERE id > 1 GROUP BY dt"
    )
    result = cli.run("chat", f"{lines}yes\ny\n{CONFIRM}\n/cards\n{CONFIRM}")
    for part in (
        "-  sql: SELECT dt, sum(amount) AS total",
        "5.50",
        "Column removed",
        "Breaks `top`",
    ):
        assert part in result.stdout
    assert re.search(r"Downstream +top", result.stdout)
    assert "1 card to decide in a terminal" in result.stderr
    assert (result.exit_code, "NO_MODEL" in result.stderr) == (1, True)
    assert server.call("get_pipeline", name="totals")["working_version"] == 1

    [conversation] = cli.json("chat --list")
    frames = map(json.loads, cli(f"chat --resume {conversation['id']} -o json", "").splitlines())
    assert [each["state"] for each in frames if "state" in each] == ["pending"]
    assert cli.refusal("chat --resume nothing")["code"] == "CONVERSATION_NOT_FOUND"
    assert "INVALID_FRAME" in cli.run("chat", "x" * 100_001).stderr


def test_only_the_keys_pressed_at_a_card_decide_it(provider, cli, server):
    server.upload("orders", ORDERS)
    for _ in range(2):
        provider.will_call("deploy_changes", pipelines=[TOTALS])
    provider.will_reply("It is \x1b[2J[bold]live[/bold].")
    with Keyboard("chat") as person:
        person.sees("> ")
        person.type(f"total by day\nyes\ny\n{CONFIRM}{CONFIRM}")
        assert re.search(r"Rows +3 added, 0 removed", person.sees(KEYS))
        person.press("\r")
        person.sees("The card waits")
        assert pipelines(server) == []

        person.press("/cards\n")
        person.sees(KEYS)
        person.press(DECLINE)
        person.sees("Why?")
        person.type("too coarse\n")
        assert "Declined" in person.sees(KEYS)
        assert "too coarse" in json.dumps(provider.requests[-1])
        assert pipelines(server) == []

        confirm(person)
        assert "wrote 3 rows" in person.sees(r"It is \x1b[2J[bold]live[/bold].")
        person.press("\x04")
        assert person.exit_code() == 0
    assert pipelines(server) == ["totals"]


def test_a_key_still_held_from_the_card_before_confirms_nothing(monkeypatch):
    held = [(tick / 30, CONFIRM) for tick in range(60)]
    presses, now = iter([*held, (5, f"pasted {CONFIRM}"), (6, "y"), (7, DECLINE)]), [0]

    def next_key():
        now[0], key = next(presses)
        return key

    monkeypatch.setattr(deciding, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(deciding, "drop_typed_ahead", lambda: None)
    monkeypatch.setattr("typer.getchar", next_key)
    assert deciding.pressed_key() == DECLINE


def test_ctrl_c_stops_a_reply_and_the_conversation_goes_on(provider, cli, server):
    provider.will_reply("Let me think", hang=True)
    with Keyboard("chat hello") as person:
        person.sees("Let me think")
        person.type("\x03")
        person.sees("Stopped.")
        person.press("/sql SELECT 6 * 7 AS answer\n")
        person.sees("  42")
        person.press("/exit\n")
        assert person.exit_code() == 0
    assert "> hello\nLet me think" in cli("chat --continue", "")


def test_a_card_is_edited_and_a_stale_one_proposed_again(cli, server, monkeypatch):
    server.upload("orders", ORDERS)
    edit = "import sys, pathlib; p = pathlib.Path(sys.argv[1]); p.write_text(p.read_text().replace('id > 1', 'id > 3'))"
    monkeypatch.setenv("VISUAL", f'{sys.executable} -c "{edit}"')
    with Keyboard("chat") as person:
        person.press(proposing("late", "SELECT id FROM orders WHERE id > 1"))
        assert "3 added" in person.sees(KEYS)
        person.press(EDIT)
        assert "1 added" in person.sees(KEYS)
        server.upload("orders", "id,note\n7,a\n8,b\n", mode="replace")
        confirm(person)
        person.sees("Stale")
        person.press("/again\n")
        assert "2 added" in person.sees(KEYS)
        confirm(person)
        person.sees("wrote 2 rows")
