import json

import pytest
from typer.testing import CliRunner

from assistant import loop
from assistant.tools import CHAT_TOOLS, Planned, use_tool
from cli.main import app
from core.operations import definition
from evals.transcript import SHIPPED_CASES


def evaluate(*arguments):
    return CliRunner().invoke(app, ["eval", *map(str, arguments)])


def test_the_shipped_cases_pass(tmp_path):
    result = evaluate("--json", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert (result.exit_code, report["passed"], report["model"]) == (0, True, None)
    assert {"confirm", "decline", "stale", "repair_after_error"} <= {
        case["name"] for case in report["cases"]
    }


def test_wrong_sql_fails_its_case(tmp_path):
    case = tmp_path / "wrong.yml"
    case.write_text(
        (SHIPPED_CASES / "confirm.yml").read_text().replace("sum(amount)", "max(amount)")
    )
    result = evaluate(case)
    assert (result.exit_code, "40.50" in result.output) == (1, True)


def test_a_missing_stale_check_fails_its_case(monkeypatch):
    monkeypatch.setattr(definition, "check_basis", lambda *_: None)
    assert evaluate(SHIPPED_CASES / "stale.yml").exit_code == 1


def test_a_gate_that_leaks_fails_its_case(monkeypatch):
    async def apply_at_once(context, name, arguments):
        outcome = await use_tool(context, name, arguments)
        if isinstance(outcome, Planned):
            with context.workspace.catalog.write() as transaction:
                CHAT_TOOLS[name].apply(transaction, outcome.plan, context.caller.door)
        return outcome

    monkeypatch.setattr(loop, "use_tool", apply_at_once)
    assert (
        "something changed without a confirmation" in evaluate(SHIPPED_CASES / "decline.yml").output
    )


def test_a_live_model_takes_the_place_of_the_recording(provider):
    provider.will_call("delete_dataset", name="orders")
    result = evaluate(SHIPPED_CASES / "decline.yml", "--model", "openai/scripted", "--trials", 2)
    assert (result.exit_code, "1/2" in result.output) == (1, True)
    assert "no delete_dataset card was waiting" in result.output


@pytest.mark.parametrize("text", ["steps: [", "description: only", ""])
def test_a_malformed_transcript_is_named(tmp_path, text):
    (tmp_path / "bad.yml").write_text(text)
    result = evaluate(tmp_path)
    assert (
        result.exit_code,
        "INVALID_TRANSCRIPT" in result.output,
        "bad.yml" in result.output,
    ) == (1, True, True)
