import json
from importlib.metadata import version
from pathlib import Path
from subprocess import DEVNULL, PIPE

from tests.cli.keyboard import Keyboard, start
from tests.harness import ORDERS, SLOW_SQL, pipeline


def test_options_stand_on_either_side_of_the_verb_and_refusals_go_to_stderr(cli):
    assert cli.json("call query sql='SELECT 1.10 AS n' limit:=1")["rows"] == [["1.10"]]
    for line in ("-o json -w . call get_dataset name=no", "call get_dataset name=no -w . -o json"):
        result = cli.run(line)
        assert (result.exit_code, result.stdout) == (1, "")
        assert json.loads(result.stderr)["error"]["code"] == "DATASET_NOT_FOUND"
    assert cli.run("call get_dataset name=no").stderr.startswith("DATASET_NOT_FOUND: ")


def test_version_is_the_installed_release(offline):
    assert offline("--version") == f"sluicegate {version('sluicegate')}\n"


def test_bad_usage_exits_with_2(offline):
    for line in ("nothing", "call", "call query sql", "call query '{'", "call query -o xml"):
        assert offline.run(line).exit_code == 2, line


def test_an_unreachable_server_is_a_refusal(offline):
    assert offline.refusal("call list_datasets")["code"] == "SERVER_UNREACHABLE"


def test_client_verbs_load_none_of_the_server_or_its_libraries(cli, server):
    server.upload("orders", ORDERS)
    server.save(pipeline("totals", "SELECT count(*) AS n FROM orders"))
    Path("more.csv").write_text(ORDERS)
    script = b"""ls\nget orders\nupload more.csv --mode replace --header-line 1\ndeploy totals
        query --limit 2 -o csv from orders\nstatus totals\nlogs totals\nchat /datasets
        connectors\nexport\ndiff\napply"""
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import cli.__main__"
    )
    with start("-w .", ("-c", program), stdin=PIPE, stdout=PIPE) as process:
        printed = process.communicate(script)[0].decode()
    assert process.returncode == 0
    modules = set(printed.splitlines()[-1].split()) - {"core", "core.yaml_text"}
    loaded = {name.partition(".")[0] for name in modules}
    assert {"cli", "typer"} <= loaded
    heavy = {"core", "web", "assistant", "evals", "pydantic", "duckdb", "httpx", "httpx2", "rich"}
    assert loaded & heavy == set()


def test_a_closed_pipe_and_ctrl_c_end_quietly(cli, server):
    wide = "query \"SELECT repeat('x', 100) FROM range(10000)\""
    for line in (wide, f"{wide} -o csv", f"{wide} -o json"):
        with start(line, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as process:
            process.stdout.close()
            assert (process.stderr.read(), process.wait()) == (b"", 141)
    with Keyboard(f"query '{SLOW_SQL}'") as person:
        person.sees("Running the query")
        person.type("\x03")
        assert person.exit_code() == 130


def test_status_and_logs_follow_a_pipelines_runs(cli, server):
    server.upload("orders", ORDERS)
    server.deploy(pipeline("few", "SELECT if(count(*) > 4, error('too many'), 1) AS n FROM orders"))
    assert cli("status").splitlines()[1].split() == ["pipeline", "few", "Completed"]
    assert "Completed" in cli("", "status few --watch")
    with Keyboard("logs few --follow") as log, Keyboard("status few --watch") as watch:
        log.sees("wrote 1 row")
        watch.sees("Completed")
        server.upload("orders", ORDERS, mode="append")
        assert "wrote 1 row" not in log.sees("too many")
        assert "Failed" in watch.sees("too many")
    assert [each["level"] for each in cli.json("logs few")] == ["info", "error"]
    assert cli.json("status few")["last_run"]["state"] == "Failed"
