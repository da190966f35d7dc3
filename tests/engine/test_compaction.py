import math
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.datasets import compactor
from core.datasets.compaction import GROWTH, tiered_groups
from core.datasets.lookup import layout_of, require_dataset
from core.datasets.table import DataFile, Write
from core.datasets.versions import Action, publish
from core.operations.basis import Stale
from core.runs import runner
from tests.engine.upkeep import append, compact_by_itself, dataset_of, files_of, numbers
from tests.harness import eventually, pipeline

NEW_ROWS = [{"dataset": "t", "only_new_rows": True}]


def file(name, rows):
    return DataFile(name=name, rows=rows, size=rows, partition="{}", schema_digest="", ranges={})


@settings(max_examples=20)
@given(st.lists(st.sampled_from([1, 1, 1, 7, 300]), min_size=1, max_size=30), st.integers(1, 40))
def test_a_row_is_rewritten_a_few_times_and_few_files_are_left(sizes, between_passes):
    files, rewrites = [], {}
    for number in range(1500):
        files.append(file(str(number), sizes[number % len(sizes)]))
        for group in list(tiered_groups(files)) if number % between_passes == 0 else ():
            at = files.index(group[0])
            assert files[at : at + len(group)] == list(group)
            whole = file(f"{group[0].name}+", sum(each.rows for each in group))
            rewrites[whole.name] = 1 + max(rewrites.get(each.name, 0) for each in group)
            files[at : at + len(group)] = [whole]
    assert max(rewrites.values()) <= math.log(sum(each.rows for each in files), GROWTH)
    assert len(files) < 100


def test_it_starts_by_itself_only_once_a_dataset_has_many_versions(engine, monkeypatch):
    monkeypatch.setattr(compactor, "PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(compactor, "FIRST_VERSION", 15)
    append(engine, *range(14), to="young")
    append(engine, *range(14))
    engine.deploy(pipeline("copy", "FROM t", ["t"]))
    append(engine, 14)
    eventually(lambda: len(files_of(engine, "t")) == 1)
    engine.settle()
    assert numbers(engine) == list(range(15))
    assert len(engine.runs("copy")) == 2
    assert dataset_of(engine, "young").version == 14


def test_rows_keep_their_place_among_those_that_came_before_and_meanwhile(engine, monkeypatch):
    engine.upload("t", "n\n" + "".join(f"{n}\n" for n in range(500)))
    append(engine, *range(500, 510))
    merged = compactor.merged

    def write_meanwhile(*arguments):
        append(engine, 510)
        return merged(*arguments)

    monkeypatch.setattr(compactor, "merged", write_meanwhile)
    assert compact_by_itself(engine, "t")
    assert [each.rows for each in files_of(engine, "t")] == [500, 10, 1]
    assert numbers(engine) == list(range(511))
    engine.restart()
    assert numbers(engine) == list(range(511))


def test_a_partition_of_nulls_stays_one_and_is_still_found(engine):
    for n in range(10):
        engine.upload("t", f"day,n\n,{n}\n1,{n}\n", mode="append", partition_by="day")
    before = {each.partition for each in files_of(engine, "t")}
    compact_by_itself(engine, "t")
    assert sorted(each.partition for each in files_of(engine, "t")) == sorted(before)
    for where in ("day IS NULL", "day = 1"):
        assert engine.rows(f"SELECT n FROM t WHERE {where}") == [[n] for n in range(10)]


@pytest.mark.parametrize("mode", ["overwrite", "replace"])
def test_it_gives_way_to_a_write_that_replaced_its_files(engine, monkeypatch, mode):
    append(engine, *range(10))
    merged = compactor.merged

    def write_meanwhile(*arguments):
        engine.upload("t", "n\n7\n" if mode == "overwrite" else "n,m\n7,8\n", mode=mode)
        return merged(*arguments)

    monkeypatch.setattr(compactor, "merged", write_meanwhile)
    assert not compact_by_itself(engine, "t")
    assert (numbers(engine), len(engine.files())) == ([7], 11)


def test_a_write_that_was_merged_with_files_since_compacted_is_refused(engine):
    append(engine, *range(10))
    write = Write(layout_of(dataset_of(engine, "t")), files_of(engine, "t")[:1])
    compact_by_itself(engine, "t")
    with pytest.raises(Stale), engine.workspace.catalog.write() as transaction:
        publish(transaction, require_dataset(transaction, "t"), write, Action.UPSERT)
    assert engine.call("get_dataset", name="t")["rows"] == 10


def test_a_run_is_set_back_at_most_once(engine, monkeypatch):
    append(engine, 0)
    engine.deploy(pipeline("log", "FROM t", NEW_ROWS, mode="append"))
    for n in range(1, 10):
        append(engine, n)
        engine.settle()
    execute, attempts = runner.Runner._execute, []

    def look_then_execute(self, claim, *rest):
        with engine.workspace.catalog.read() as session:
            attempts.append(compactor._would_set_back_a_run(session, claim.pinned.destination))
        compact_by_itself(engine, "log")
        return execute(self, claim, *rest)

    monkeypatch.setattr(compactor, "_CHEAP_TO_REPEAT", timedelta(hours=1))
    monkeypatch.setattr(runner.Runner, "_execute", look_then_execute)
    append(engine, 10)
    engine.settle()
    assert attempts == [False, True]
    assert numbers(engine, "log") == list(range(11))


def test_a_card_survives_a_compaction_and_not_a_write(provider, server):
    append(server, *range(10))
    for _ in range(2):
        provider.will_call("restore_version", name="t", version=4)
        provider.will_reply("Noted.")
    with server.chat() as chat:
        card = chat.say("Go back.").one("proposal")
        assert card["preview"]["difference"]["rows_removed"] == card["preview"]["rows_removed"] == 6
        compact_by_itself(server, "t")
        assert chat.confirm(card).one("decision")["result"]["version"] == 12
        assert numbers(server) == [0, 1, 2, 3]
        card = chat.say("Again.").one("proposal")
        append(server, 4)
        assert chat.confirm(card).one("decision")["state"] == "stale"


def test_every_row_arrives_once_while_source_and_destination_are_compacted(server, monkeypatch):
    monkeypatch.setattr(compactor, "PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(compactor, "FIRST_VERSION", 1)
    append(server, 0)
    server.deploy(pipeline("log", "FROM t", NEW_ROWS, mode="append"))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda n: append(server, n), range(1, 50)))
    server.settle()
    assert {run["state"] for run in server.runs("log")} == {"Completed"}
    assert numbers(server, "log") == numbers(server)
    assert sorted(numbers(server)) == list(range(50))
    eventually(lambda: len(files_of(server, "t")) < 50)
