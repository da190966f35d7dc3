import gzip
import random

import pytest
from pydantic import ValidationError

from core.datasets.readers.cells import MAX_ROW_CHARACTERS
from core.datasets.readers.column_profile import ColumnProfile
from core.datasets.readers.errors import EmptyFile, MalformedCsv, UnreadableFile
from core.datasets.readers.matching import MAX_COLUMNS
from core.datasets.readers.options import ReadOptions
from core.errors import InvalidArguments, LimitExceeded
from core.sql.errors import Cancelled
from core.sql.sandbox import Cancellation


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["Zoë", "Legislación", "€5 café", "Straße, Münster"])
def test_encodings_give_the_same_text(read, encoding, text):
    result = read(f'año,v\n1,"{text}"\n'.encode(encoding))
    assert (list(result.types), result.values) == (["año", "v"], [text])
    assert bool(result.notes) == (encoding == "cp1252")


@pytest.mark.parametrize("text", ["Éáú üüüümlaut!", "芬弟癌柑", "\x1b[32m✅\x1b[0m"])
def test_valid_utf8_is_utf8_however_odd_it_looks(read, text):
    assert read(f"v\n{text}\n").values == [text]


def test_cyrillic_is_recognised_and_other_code_pages_can_be_named(read):
    content = "Имя;Город\n" + "Иван;Москва\n"
    assert read(content.encode("cp1251")).values == ["Москва"]
    assert read("v\nŁódź\n".encode("cp1250"), encoding="cp1250").values == ["Łódź"]


@pytest.mark.parametrize(
    ("content", "options", "refusal", "message"),
    [
        (b"", {}, EmptyFile, "empty"),
        (b"\xef\xbb\xbf\n ,\n", {}, EmptyFile, "empty"),
        (b"PK\x03\x04\x14\x00", {}, UnreadableFile, "Excel"),
        (b"PAR1\x15\x00", {}, UnreadableFile, "Parquet"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0)[:-9], {}, UnreadableFile, "cut short"),
        (gzip.compress(gzip.compress(b"a", mtime=0), mtime=0), {}, UnreadableFile, "twice"),
        (b"%PDF-1.7", {}, UnreadableFile, "PDF"),
        (random.Random(1).randbytes(5000), {}, UnreadableFile, "not CSV text"),
        ("a,b\n".encode("utf-16-le"), {}, UnreadableFile, "UTF-16"),
        (b"a,b\n1,2\n", {"encoding": "utf-16"}, UnreadableFile, "utf-16"),
        (b"a,b\n1,2\n3,\xe9\n", {"encoding": "utf-8"}, UnreadableFile, "Line 3"),
        (b'a,b\n1,2\n3,"x\n4,y\n', {}, MalformedCsv, "line 3 has a quote that is never closed"),
        (b'a,b\n1,"x\n2,"y"\n', {}, MalformedCsv, "line 2 has a quote that is never closed"),
        (b'a,b\n1,"x" "y"\n', {}, MalformedCsv, "line 2 has text after a closing quote"),
        (b'a,b\n1,"x\ny"\n2,x,y\n3,z\n', {}, MalformedCsv, "Line 4 has 3 fields"),
        (b"a,b\n1,2,3\n4,5,6\n", {}, MalformedCsv, "Line 2 has 3 fields"),
        (b"a,b,c\n1,x,\n2,y,\n3,Doe, Al,\n", {}, MalformedCsv, "Line 4 has 4 fields"),
        (b"a,b\n1,2\n", {"header_line": 9}, InvalidArguments, "line 9"),
        (b"t\n\na,b\n1,2\n", {"last_line": 1}, InvalidArguments, "line 3"),
        (b"a,b\n1,2\n", {"text_columns": "c"}, InvalidArguments, "no column `c`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(read, content, options, refusal, message):
    with pytest.raises(refusal, match=message):
        read(content, **options)


def test_limits(read):
    with pytest.raises(LimitExceeded, match="2,001 columns"):
        read(",".join(f"c{number}" for number in range(MAX_COLUMNS + 1)))
    with pytest.raises(LimitExceeded, match="line 2"):
        read("a,b\n1," + "x" * MAX_ROW_CHARACTERS)
    longest = "界" * (MAX_ROW_CHARACTERS - 10)
    assert read(f"a,b\n1,{longest}\n").values == [longest]


def test_ignore_quotes(read):
    content = 'k\tv\n1\t"Big" box\n'
    assert read(content, ignore_quotes="true", delimiter="tab").values == ['"Big" box']


@pytest.mark.parametrize("delimiter", " \\:'§")
def test_any_delimiter_can_be_named(read, delimiter):
    assert read(f"a{delimiter}b\n1{delimiter}2\n", delimiter=delimiter).rows == [("1", "2")]


def test_options_arrive_as_form_text():
    options = ReadOptions(encoding="", header_line="3", text_columns='["a,b"]')
    assert (options.encoding, options.header_line, options.text_columns) == (None, 3, ("a,b",))


@pytest.mark.parametrize(
    "fields",
    [
        {"encoding": "hex"},
        {"delimiter": "ab"},
        {"date_order": "ydm"},
        {"renames": "qty"},
        {"renames": '{"a": " "}'},
        {"tab": "1"},
    ],
)
def test_bad_options_are_refused(fields):
    with pytest.raises(ValidationError):
        ReadOptions(**fields)


def test_gzip_is_unpacked_up_to_its_limit(read):
    content = b"a,b\n" + b"1,2\n" * 300_000
    assert read(gzip.compress(content[:12]) + gzip.compress(b"3,4\n")).values == ["2", "2", "4"]
    with pytest.raises(LimitExceeded, match="1 MB"):
        read(gzip.compress(content), unpacked_mb=1)


@pytest.mark.parametrize(
    "content", ["v\n" + "1\n" * 300_000, '{"v": 1}\n' * 100_000], ids=["csv", "json"]
)
def test_reading_stops_when_it_is_cancelled(read, monkeypatch, content):
    cancellation, batches = Cancellation(), []

    def add(*arguments):
        batches.append(arguments)
        cancellation.requested.set()

    monkeypatch.setattr(ColumnProfile, "add", add)
    with cancellation.applied(), pytest.raises(Cancelled):
        read(content)
    assert len(batches) <= 3
