"""Schemathesis calls each operation with what the OpenAPI document allows, and with what it does not."""

import json
import re

import hypothesis
from hypothesis import strategies as st

from tests.harness import ORDERS, Served, pipeline

# Made-up values must not name a host to contact or a path to read.
NAMES_A_PLACE = re.compile(r'"(path|folder|url|config|api_base|files|host)": \{')
CONTACTS = {"test_alert_url", "test_model", "test_connection", "discover_tables"}
# In place of made-up values, so that calls get past the look-up of their subject.
KNOWN = {"name": ["orders", "copy"], "pipeline": ["copy"], "dataset": ["orders"], "id": [1]}


def operations_of(server):
    import schemathesis

    from assistant.service import OPERATIONS

    document = schemathesis.openapi.from_dict(server.http.get("/openapi.json").json())
    return {
        name: document[f"/api/{name}"]["POST"]
        for name, each in sorted(
            OPERATIONS.items(), key=lambda pair: ("delete" in pair[0], pair[0])
        )
        if name not in CONTACTS
        and not NAMES_A_PLACE.search(json.dumps(each.arguments.model_json_schema()))
    }


def fuzz(server, operation, examples, seed):
    from schemathesis import GenerationMode
    from schemathesis.checks import not_a_server_error
    from schemathesis.specs.openapi.checks import response_schema_conformance

    calls = []

    @hypothesis.seed(seed)
    @hypothesis.settings(max_examples=examples, phases=["generate"])
    @hypothesis.given(
        st.one_of([operation.as_strategy(generation_mode=each) for each in GenerationMode]),
        st.data(),
    )
    def call(case, data):
        if isinstance(case.body, dict):
            for field in sorted(case.body.keys() & KNOWN.keys()):
                case.body[field] = data.draw(st.sampled_from([*KNOWN[field], case.body[field]]))
            case.body.pop("wait_seconds", None)
        calls.append(case)
        case.call_and_validate(
            base_url=server.url,
            headers={"Authorization": f"Bearer {server.key}"},
            checks=[not_a_server_error, response_schema_conformance],
            timeout=120,
        )

    call()
    return len(calls)


def test_no_call_gives_a_500_or_an_undocumented_answer(kind, folder, settings, chance, long):
    with Served(folder, **settings) as server:
        server.upload("orders", ORDERS, partition_by="dt")
        server.deploy(pipeline("copy", "FROM orders"))
        operations, calls, faults = operations_of(server), 0, []
        for name in operations if long else chance.sample(sorted(operations), 3):
            try:
                calls += fuzz(server, operations[name], 40 if long else 5, chance.random())
            except BaseExceptionGroup as group:
                faults.append(f"{name}: {group.exceptions}")
        assert not faults, "\n".join(faults)
        assert calls
    print(f"schemathesis on {kind}: {calls} calls to {len(operations)} operations")
