from sqlalchemy.exc import OperationalError


def test_a_tool_that_meets_an_outage_says_so(provider, chat, monkeypatch):
    def lost(*_):
        raise OperationalError(None, None, ConnectionError())

    monkeypatch.setattr("core.operations.definition.Operation.look", lost)
    provider.will_call("list_datasets")
    assert chat.say("What is there?").one("tool")["error"]["code"] == "CATALOG_UNAVAILABLE"
