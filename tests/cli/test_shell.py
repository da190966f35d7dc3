from pathlib import Path

from tests.cli.keyboard import Keyboard
from tests.harness import ORDERS, pipeline


def test_a_piped_script_keeps_its_options_and_stops_at_the_first_failure(cli, server):
    Path("orders.csv").write_text(ORDERS)
    script = """
        # SQL needs no quotes, and keeps its own
        sluicegate upload orders.csv
        query -o csv select '01' AS "a b", count(*) AS n from orders
        get missing
        delete orders
    """
    result = cli.run("-o json", script)
    assert result.exit_code == 1
    assert '"rows": 4' in result.stdout
    assert result.stdout.endswith("a b,n\n01,4\n")
    assert result.stderr.startswith('{"error": {"code": "NOT_FOUND"')
    assert server.call("get_dataset", name="orders")["rows"] == 4
    for line in ("nothing", "get 'open", "serve", "-w ."):
        assert cli.run("", line).exit_code == 2, line
    assert "--keep-state" in cli("", "help stop\nexit\nnothing")


def test_the_shell_completes_asks_and_remembers(cli, server, tmp_path):
    server.upload("orders", ORDERS)
    server.deploy(pipeline("totals", "SELECT count(*) AS n FROM orders"))
    server.call("create_webhook", name="events", dataset="seen")
    with Keyboard("") as person:
        person.press("ge\tord\t--outp\tj\t\n")
        person.sees('"rows": 4')
        person.press("get missing\n")
        person.sees("NOT_FOUND")
        person.press("call set_password password=x\n")
        person.sees("> ")
        person.press("delete totals\n")
        person.sees("dataset or pipeline. Which?")
        person.type("p\n")
        person.sees("Deleted the pipeline")
        person.press("delete events\ny\n")
        person.sees("[y/N]")
        person.type("\n")
        person.sees("NOT_CONFIRMED")
        person.press("\x04")
        assert person.exit_code() == 0
    assert "password" not in (tmp_path / "config" / "shell-history").read_text()
    with Keyboard("") as person:
        person.press("\x1b[A\n")
        person.sees("[y/N]")
        person.type("y\n")
        person.sees("Deleted the webhook")


def test_a_narrow_terminal_loses_no_value(cli):
    digits = "12345678901234567890.123456789"
    many = ", ".join(f"{digits} AS c{number}" for number in range(3))
    with Keyboard("", columns=50) as person:
        person.press(f"query select {digits} AS n, '[red]' || repeat('word ', 12) || 'end' AS t\n")
        person.sees(" AS t")
        folded = person.sees("end")
        assert (digits in folded, "[red]" in folded, folded.count("word")) == (True, True, 12)
        person.press(f"query select {many}\n")
        person.sees("Row 1")
        person.sees(f"c2  {digits}")
