"""What files mean, and what is said about faulty ones, with no server."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from core.resources.documents import File
from core.resources.faults import Report
from core.resources.schema import SCHEMA_FILE, schema_text
from core.resources.validation import validate
from tests.resources.files import as_files, pipeline_file

ROOT = Path(__file__).parent.parent.parent
HEAD = "kind: pipeline\nname: p\n"
STAGES = "stages:\n  - name: s\n    sql: SELECT 1\n"
SHOP = "kind: connection\nname: shop\nconnector: postgresql\nconfig:\n  host: db\n  database: d\n  user: u\n"
LAUGHS = "x-0: &a0 [a, a, a, a, a, a, a, a, a]\n" + "".join(
    f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 9)
)


def read(texts, **variables):
    report = Report(is_offline=True)
    return validate([File(**each) for each in as_files(texts)], variables, report), report


@pytest.mark.parametrize(
    ("text", "line", "saying"),
    [
        (HEAD + "name: q\n", 3, "given twice, first on line 2"),
        (HEAD + "stages:\n\t- name: s\n", 4, "spaces, not tabs"),
        (HEAD + 'description: "open\n' + STAGES, 3, "not YAML"),
        (HEAD + "description: {{ run.dt }}\n", 3, "quotes"),
        (HEAD + "description: *nothing\n", 3, "No anchor"),
        (HEAD + "description: !!python/name:os.getcwd\n", 3, "Tags are not read"),
        (HEAD + "description: é\x00\n", 3, "control character"),
        (HEAD + LAUGHS, 9, "50,000,000 characters"),
        (HEAD + "x-a: " + "[" * 100 + "]" * 100, 3, "levels deep"),
        (HEAD + STAGES.replace("stages", "stagse"), 3, "Did you mean `stages`?"),
        (
            HEAD + STAGES + "destination:\n  dataset: d\n  mode: upsrt\n",
            8,
            "Did you mean `upsert`?",
        ),
        (HEAD + STAGES + "sources: orders\n", 6, "must be a list"),
        (HEAD + STAGES.replace("SELECT 1", "|\n      SELECT 1,\n      FROM FROM"), 7, "syntax"),
        (HEAD + STAGES.replace("SELECT 1", "FROM nowhere"), 5, "Add that dataset to `sources`"),
        (HEAD + STAGES.replace("SELECT 1", "s.sql"), 5, "Write `sql_file`"),
        (HEAD + STAGES.replace("sql: SELECT 1", "sql_file: ../s.sql"), 5, "outside the workspace"),
        ("# one\nkind: pipline\n", 2, "Did you mean `pipeline`?"),
        ("- kind: pipeline\n", 1, "put `---` between"),
        (HEAD + STAGES + "---\n" + HEAD + STAGES, 8, "also defined at 0.yml:1"),
        (SHOP + "  prot: 1\n", 8, "Did you mean `port`?"),
        (SHOP.replace("postgresql", "postgres"), 3, "Did you mean `postgresql`?"),
        (SHOP.replace("user: u", "user: ${API_TOKEN}"), 7, "Put it in `password`"),
        (HEAD + STAGES + "sources: [orders]\n", 6, "Write `{dataset: ...}`"),
        ("kind:\xa0pipeline\nname: p\n", 2, "no-break space"),
        (HEAD + "destination:\n\xa0\xa0dataset: d\n", 4, "no-break space"),
        ("kind: sync\nname: s\ntables: [{name: t}]\n", 1, "Give a `connection`"),
    ],
)
def test_a_fault_has_its_line_and_a_suggestion(text, line, saying):
    [fault] = read([text])[1].faults
    assert (fault.path, fault.line) == ("0.yml", line)
    assert saying in str(fault)


@pytest.mark.parametrize(
    "word", ["no", "on", "010", "1.10", "2026-10-03", "1_000", "12:30", "1e3", "7", "true"]
)
def test_a_plain_word_stays_as_typed_where_text_is_wanted(word):
    found, report = read([f"{HEAD}{STAGES}description: {word}", f"{SHOP}  password: {word}"])
    assert not report.faults
    connection, pipeline = (each.definition for each in found)
    assert pipeline.description == connection.given_secrets["password"] == word


def test_anchors_merges_and_words_for_false():
    text = "x-quiet: &quiet {trigger_on_update: no, dataset: z}\nsources:\n- {<<: *quiet, dataset: a}\n"
    [found], _ = read([HEAD + STAGES + text])
    [source] = found.definition.sources
    assert (source.dataset, source.trigger_on_update) == ("a", False)


def test_a_fault_in_a_sql_file_is_at_its_line_there():
    text = HEAD + STAGES.replace("sql: SELECT 1", "sql_file: ../sql/s.sql")
    [fault] = read({"p/p.yml": text, "sql/s.sql": "-- one\nSELECT 1,\nFROM FROM"})[1].faults
    assert (fault.path, fault.line) == ("sql/s.sql", 3)
    [fault] = read({"p/p.yml": text, "sql/ss.sql": ""})[1].faults
    assert fault.hint == "Did you mean `../sql/ss.sql`?"


def test_files_are_checked_against_each_other():
    texts = [pipeline_file("a", "FROM b", ["b"]), pipeline_file("b", "FROM a", ["a"])]
    report = read([*texts, pipeline_file("c", dataset="a")])[1]
    assert {each.code for each in report.faults} == {"PIPELINE_CYCLE", "DATASET_HAS_PRODUCER"}
    assert [each.code for each in report.warnings] == ["NOT_IN_FILES"]


def test_variables_are_values_and_are_not_needed_offline():
    text = SHOP.replace("db", "${HOST}") + "  password: ${SECRET}$${x}\n  port: ${PORT}\n"
    [found], report = read([text], HOST="h", PORT="1", SECRET="a: b # ${HOST}")
    assert (found.definition.config["port"], report.warnings) == (1, [])
    assert found.definition.given_secrets == {"password": "a: b # ${HOST}${x}"}
    report = read([text])[1]
    assert (report.faults, [each.line for each in report.warnings]) == ([], [5, 8, 9])


@pytest.mark.parametrize(
    "line",
    [
        "password: [hunter2]",
        "password: 'hunter2",
        "pasword: hunter2",
        "password: !hunter2",
        "password: *hunter2",
    ],
)
def test_a_fault_does_not_quote_a_secret(line):
    [fault] = read([f"{SHOP}  {line}\n"])[1].faults
    assert "hunter2" not in str(fault)


def test_the_published_schema_is_current_and_knows_each_kind():
    published = (ROOT / "docs" / SCHEMA_FILE).read_text("utf-8")
    assert published == schema_text(), f"run: python -m core.resources.schema > docs/{SCHEMA_FILE}"
    jsonschema.Draft7Validator.check_schema(schema := json.loads(published))
    fits = jsonschema.Draft7Validator(schema).is_valid
    assert fits(yaml.safe_load(HEAD + STAGES.replace("sql:", "sql_file:")))
    assert fits(yaml.safe_load(SHOP + "  port: ${PORT}"))
    assert not fits(yaml.safe_load(SHOP + "  prot: 1"))
    assert not fits(yaml.safe_load(HEAD + STAGES + "sorces: []"))


def test_checking_files_loads_no_catalog():
    code = "import sys, core.resources.validation; from core.resources.formats import *; [*map(format_named, KINDS)]; print('sqlalchemy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"False"
