import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness import ORDERS, pipeline
from tests.resources.files import pipeline_file

DOCS = Path(__file__).parent.parent.parent / "docs"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")


def limit(folder, rows):
    write(f"{folder}/p.sql", f"FROM orders LIMIT {rows}")


def git(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.test"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def status(cli, server):
    """Folder `a` holds one pipeline, whose SQL is in a file."""
    server.upload("orders", ORDERS)
    write("a/p.yml", pipeline_file("p").replace("sql: FROM orders", "sql_file: p.sql"))
    limit("a", 1)

    def of(folder, options=""):
        result = cli.run(f"-w {folder} apply -o json {options}")
        return re.findall(r'"(?:status|code)": "(\w+)"', result.output)[-1]

    return of


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_validate_needs_no_server(offline, encoding):
    assert offline.refusal("validate")["code"] == "NO_WORKSPACE_FILES"
    write(".github/ci.yml", "on: push")
    Path("p.YAML").write_text(pipeline_file("p", "SELECT 'é'", []), encoding, newline="\r\n")
    assert offline.json("validate") == [{"kind": "pipeline", "name": "p", "status": "VALID"}]
    write("more/q.yml", pipeline_file("q").replace("stages", "stage"))
    result = offline.run("validate")
    assert result.exit_code == 1
    assert "more/q.yml:5: `stage` is not a field here. Did you mean `stages`?" in result.stderr
    offline("validate p.YAML")
    Path("more/q.yml").write_bytes(b"kind: app\n# \xe9\n")
    assert "more/q.yml:2" in offline.refusal("-w . validate more")["message"]


def test_the_example_in_the_manual_is_valid(offline):
    page = (DOCS / "workspace-files.md").read_text("utf-8")
    for path, text in re.findall(r"```(?:yaml|sql)\n(?:#|--) (\S+)\n(.*?)```", page, re.S):
        write(path, text)
    assert len({each["kind"] for each in offline.json("validate")}) == 7


def test_diff_apply_and_deploy(cli, server, status):
    assert cli.json("apply a/p.yml") == [{"kind": "pipeline", "name": "p", "status": "CREATED"}]
    assert "Deployed version 1 of `p`." in cli("deploy --changed")
    assert "No pipeline differs" in cli("deploy --changed")
    assert cli("-w a diff --exit-code") == "Nothing differs.\n"
    limit("a", 2)
    assert "+  sql: FROM orders LIMIT 2" in cli("-w a diff")
    assert cli.run("-w a diff --exit-code").exit_code == 1
    assert (status("a"), len(server.rows("FROM p"))) == ("UPDATED", 1)
    cli("deploy --changed p")
    assert len(server.rows("FROM p")) == 2
    limit("a", 1)
    assert status("a") == "UPDATED"  # taking back one's own edit
    assert cli.run("deploy").exit_code == 2
    server.save(pipeline("p", "FROM orders LIMIT 0"))
    assert "deploy --changed p" in cli.run("deploy --changed").stderr
    assert len(server.rows("FROM p")) == 2


def test_an_edit_on_the_server_is_not_overwritten(cli, server, status):
    status("a")
    shutil.copytree("a", "old")
    server.save(pipeline("p", "FROM orders LIMIT 3"))
    assert status("a") == "STALE"
    assert "would refuse" in cli("-w a diff")
    cli("-w a export")
    assert (Path("a/p.sql").read_text(), status("a")) == ("FROM orders LIMIT 3\n", "UNCHANGED")
    limit("a", 4)
    assert cli.json("export a --only p")[0]["status"] == "KEPT"
    assert status("a") == "UPDATED"
    limit("old", 5)
    assert (status("old"), cli.refusal("export old")["code"]) == ("STALE", "LOCAL_EDITS")
    assert (status("old", "--force"), status("a")) == ("UPDATED", "STALE")
    cli("export a")
    assert Path("a/p.sql").read_text() == "FROM orders LIMIT 5\n"


def test_git_shows_which_checkout_is_behind(status):
    def commit(folder, rows):
        limit(folder, rows)
        git(folder, "add", "-A")
        git(folder, "commit", "-m", "edit")

    def from_a_fresh_clone():
        shutil.rmtree("ci", ignore_errors=True)
        git(".", "clone", "a", "ci")
        return status("ci")

    git("a", "init")
    commit("a", 1)
    assert status("a") == "CREATED"
    git(".", "clone", "a", "behind")
    commit("a", 2)
    assert from_a_fresh_clone() == "UPDATED"
    assert status("behind") == "STALE"
    commit("behind", 9)
    assert status("behind") == "STALE"
    for rows in (1, 3):  # a revert, and the commit after it
        commit("a", rows)
        assert from_a_fresh_clone() == "UPDATED"
    assert status("a") == "UNCHANGED"
    git("a", "checkout", "HEAD~2")
    assert status("a") == "STALE"
