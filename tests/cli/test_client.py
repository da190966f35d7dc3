import json


def test_options_stand_on_either_side_of_the_verb_and_refusals_go_to_stderr(cli):
    assert cli.json("call query sql='SELECT 1.10 AS n' limit:=1")["rows"] == [["1.10"]]
    for line in ("-o json -w . call get_dataset name=no", "call get_dataset name=no -w . -o json"):
        result = cli.run(line)
        assert (result.exit_code, result.stdout) == (1, "")
        assert json.loads(result.stderr)["error"]["code"] == "DATASET_NOT_FOUND"
    assert cli.run("call get_dataset name=no").stderr.startswith("DATASET_NOT_FOUND: ")


def test_bad_usage_exits_with_2(offline):
    for line in ("nothing", "call", "call query sql", "call query '{'", "call query -o xml"):
        assert offline.run(line).exit_code == 2, line


def test_an_unreachable_server_is_a_refusal(offline):
    assert offline.refusal("call list_datasets")["code"] == "SERVER_UNREACHABLE"
