import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.datasets.readers import json_records, json_scanner
from core.datasets.readers.errors import (
    AmbiguousTable,
    ColumnMismatch,
    EmptyFile,
    MalformedJson,
    ValueDoesNotFit,
)
from core.errors import InvalidArguments, LimitExceeded

RECORDS = [
    '{"id": 1, "price": 9.50, "day": "2024-01-31"}',
    '{"day": "2024-02-01", "price": 2, "id": 2}',
]
LIST = f"[{','.join(RECORDS)}]"
TWIN = "id,price,day\n1,9.50,2024-01-31\n2,2,2024-02-01\n"


def lines_of(*values):
    return "".join(f'{{"v": {value}}}\n' for value in values)


@pytest.mark.parametrize(
    "content",
    [
        LIST,
        "\r\n\r\n".join(RECORDS),
        "".join(RECORDS),
        f'{{"data": {LIST}}}',
        f'{{"response": {{"orders": {LIST}}}}}',
        LIST.encode("utf-16"),
        LIST.encode("utf-8-sig"),
        gzip.compress(LIST.encode(), mtime=0),
    ],
    ids=range(8),
)
def test_every_layout_gives_the_table_of_its_csv_twin(read, content):
    assert read(content) == read(TWIN)


def test_a_header_in_brackets_is_still_csv(read):
    assert list(read("[id],[name]\n1,x\n").types) == ["[id]", "[name]"]


def test_what_a_wrapper_held_beside_the_records_is_named(read):
    result = read(
        f'{{"meta": {{"page": 1}}, "errors": [{{"a": 1}}], "data": {LIST}, "next": null}}'
    )
    assert len(result.rows) == 2
    assert "left out `meta.page`, `errors` and `next`" in result.note


def test_one_object_is_one_row(read):
    assert read('{"a": 1, "tags": ["x"]}').rows == [("1", "[x]")]
    order = f'{{"order_id": 7, "lines": {LIST}}}'
    assert "set `records` to `lines`" in read(order).note
    assert len(read(order, records="lines").rows) == 2


def test_several_lists_need_a_choice(read):
    content = f'{{"people": [{{"a": 1}}], "orders": {LIST}}}'
    with pytest.raises(AmbiguousTable, match="`people` and `orders`"):
        read(content)
    with pytest.raises(InvalidArguments, match="no list"):
        read(content, records="order")
    assert read(content, records="people").rows == [("1",)]
    assert list(read(content, records="$").types) == ["people", "orders"]


@pytest.mark.parametrize(
    ("values", "kind", "expected", "note"),
    [
        (["0.1", "12345678901234567.89"], "DECIMAL(38,2)", ["0.10", "12345678901234567.89"], ""),
        (["9007199254740993"], "BIGINT", ["9007199254740993"], ""),
        (["1", "9" * 30], "DECIMAL(38,0)", ["1", "9" * 30], ""),
        (["1", "9" * 45], "VARCHAR", ["1", "9" * 45], "exactly"),
        (["1.234"], "DECIMAL(18,3)", ["1.234"], ""),
        (["1e3", "2E2"], "BIGINT", ["1000", "200"], ""),
        (["0.30000000000000004", "NaN"], "DOUBLE", ["0.30000000000000004", "nan"], ""),
        (['"12"', '""', '"n/a"', "null"], "VARCHAR", ["12", "", "n/a", None], ""),
        (['"1.10"'], "VARCHAR", ["1.10"], "all in quotes"),
        (['"true"'], "VARCHAR", ["true"], ""),
        (["1", '"2"'], "BIGINT", ["1", "2"], "in quotes"),
        (["1", '"n/a"'], "BIGINT", ["1", None], "record 2"),
        (["1.50", '"007"'], "VARCHAR", ["1.50", "007"], "record 2 has text"),
        (["1", "true"], "VARCHAR", ["1", "true"], "kept as text"),
        (["true", "null"], "BOOLEAN", ["true", None], ""),
        (
            ['"2024-01-31T10:00:00+02:00"'],
            "TIMESTAMP WITH TIME ZONE",
            ["2024-01-31 08:00:00+00"],
            "",
        ),
        (['"03/04/2026"'], "VARCHAR", ["03/04/2026"], "date_order"),
        (
            ["[1, 2.5]", "[]", "null", "[null]"],
            "DECIMAL(18,2)[]",
            ["[1.00, 2.50]", "[]", None, "[NULL]"],
            "",
        ),
        (
            ['{"a": 1}', '{"b": ["2024-01-31"]}'],
            "STRUCT(a BIGINT, b DATE[])",
            ["{'a': 1, 'b': NULL}", "{'a': NULL, 'b': [2024-01-31]}"],
            "",
        ),
        (
            ['{"a": 1.10}', "[2]", '"x"'],
            "VARCHAR",
            ['{"a":1.10}', "[2]", "x"],
            "record 2 has a list",
        ),
        (['{"a": 1, "A": "é"}'], "VARCHAR", ['{"a":1,"A":"é"}'], "tell apart"),
        (["{}"], "VARCHAR", ["{}"], ""),
    ],
)
def test_types(read, values, kind, expected, note):
    result = read(lines_of(*values))
    assert (result.types["v"], result.values) == (kind, expected)
    assert note in result.note if note else not result.notes


def test_types_and_keys_come_from_the_whole_file(read):
    result = read('{"v": 12}\n' * 30_000 + '{"v": 2.7, "late": "x"}')
    assert (result.rows[0], result.rows[-1]) == (("12.00", None), ("2.70", "x"))


def test_keys_that_differ_by_case_are_both_kept(read):
    result = read('{"id": 1, "ID": 2, "": 3, "a\\"; --": {"it\'s": 4}}')
    assert list(result.types) == ["id", "ID_2", "column_3", 'a"; --']
    assert result.rows[0][:3] == ("1", "2", "3")
    assert "`ID_2`" in result.note


def test_a_later_file_takes_the_datasets_columns(read):
    existing = {"price": "DECIMAL(18,2)", "zip": "VARCHAR", "to": "STRUCT(n BIGINT)"}
    content = '{"ZIP": 1.50, "cost": "3", "to": {"n": 2.5, "city": "Oslo"}}'
    with pytest.raises(ColumnMismatch) as refusal:
        read(content, existing)
    result = read(
        content,
        existing,
        renames=refusal.value.hint.partition("`renames` to ")[2],
        decimal_separator=",",
    )
    assert result.rows == [("3.00", "1.50", "{'n': 2.50, 'city': Oslo}")]
    assert all(word in " ".join(result.notes) for word in ("widened", "new keys `city`"))
    assert read("[]", existing).rows == read('{"data": []}', existing).rows == []
    with pytest.raises(ValueDoesNotFit, match="record 2 has a list"):
        read(lines_of("1", "[1]"), {"v": "BIGINT"})


@pytest.mark.parametrize(
    ("content", "refusal", "message"),
    [
        ("[]", EmptyFile, "no records"),
        ("[1, 2]", MalformedJson, "Record 1 is not an object"),
        ('[{"a": 1},\n]', MalformedJson, "Line 2"),
        ('{"a": 1}\n{"a": 2}\n{"a": ', MalformedJson, "Line 3.*where the file ends"),
        ('{"a": 1}\nDone.', MalformedJson, "Line 2.*`Done.`"),
        ('```json\n{"a": 1}\n```', MalformedJson, "Line 1"),
        ("{'a': 1}", MalformedJson, "double quotes"),
        ('[{"a": 1, "a": 2}]', MalformedJson, "`a` twice"),
        ('{"data": [{"a": 1}], "data": [{"a": 2}]}', MalformedJson, "`data` twice"),
        ('{"a": "\\ud800"}', MalformedJson, "half of a character"),
        ('{"\\ud800": 1}', MalformedJson, "half of a character"),
        (lines_of("[" * 52 + "]" * 52), LimitExceeded, "50 deep"),
        (lines_of("[" * 10**5), LimitExceeded, "50 deep"),
        (json.dumps({str(key): 1 for key in range(2001)}), LimitExceeded, "2,001 columns"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_with_its_cause(read, content, refusal, message):
    with pytest.raises(refusal, match=message):
        read(content)


def test_an_object_keyed_by_data_is_kept_as_text(read):
    result = read(lines_of(*(f'{{"user{number}": 1}}' for number in range(300))))
    assert (result.values[-1], "200 different keys" in result.note) == ('{"user299":1}', True)


words = st.text('ab "\\\n{}[],é😀', max_size=6)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abA"), inner),
    max_leaves=6,
)


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.lists(st.fixed_dictionaries({"v": values}), min_size=1, max_size=5), st.integers(1, 9))
def test_where_blocks_end_makes_no_difference(read, records, size):
    content = json.dumps({"data": records}, indent=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_scanner, "_BLOCK_CHARACTERS", size)
        patch.setattr(json_records, "_BATCH_CHARACTERS", size)
        in_pieces = read(content)
        as_text = read(content, text_columns="v").values
    assert len(in_pieces.rows) == len(records)
    for text, record in zip(as_text, records, strict=True):
        value = record["v"]
        assert (text if value is None or isinstance(value, str) else json.loads(text)) == value
