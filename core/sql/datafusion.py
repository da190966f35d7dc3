"""DataFusion's function names that DuckDB lacks, as macros that give its result or an error.

A connection creates only the macros that its SQL calls, so none may call another: what they share
is put together here, as text.
"""

from core.sql.quoting import string

_MAX_ARRAY_ARGUMENTS = 16  # a macro cannot be variadic
_MAX_REGEX_GROUPS = 9
_DIFFERENT = "differs between DataFusion and DuckDB"

# DataFusion's date specifiers: those that DuckDB shares, and those that it spells another way.
_SHARED_SPECIFIERS = "-?[dmHIMSj]|[YbBhaApFTR%]"
_SPELLINGS = {
    "%F": "%Y-%m-%d",
    "%T": "%H:%M:%S",
    "%R": "%H:%M",
    "%D": "%m/%d/%y",
    "%f": "%n",
    "%.3f": ".%g",
    "%.6f": ".%f",
    "%.9f": ".%n",
    "%.f": ".%f",
    "%:z": "%z",
}


def _unless(condition: str, message: str, value: str) -> str:
    return f"CASE WHEN {condition} THEN error({string(message)}) ELSE {value} END"


def _with_format(function: str, value: str, specifiers: str) -> str:
    """Calls strftime or strptime, if `format` holds only shared specifiers and `specifiers`."""
    # The slice has no type until the macro is called, which puts off the check for a constant.
    spelled = "replace(format[1:], '%%', chr(1))"
    for theirs, ours in _SPELLINGS.items():
        spelled = f"replace({spelled}, '{theirs}', '{ours}')"
    return _unless(
        f"contains(regexp_replace(format, '%({_SHARED_SPECIFIERS}|{specifiers})', '', 'g'), '%')",
        f"A specifier in this format {_DIFFERENT}. Use {function} with DuckDB's specifiers.",
        f"{function}({value}, replace({spelled}, chr(1), '%%'))",
    )


_PARSED = _with_format("strptime", "value", r":?z|\.[36]?f") + "::TIMESTAMP"
_FORMATTED = _with_format("strftime", "value", r"[yDUWVGuwf]|\.[369]f")


def _from_moment(number: str, moment: str) -> list[str]:
    """Overloads for a number, and for all that denotes a moment, which is read in UTC."""
    return [
        f"(value BIGINT) AS {number.format('value')}",
        f"(value DOUBLE) AS {number.format('trunc(value)::BIGINT')}",
        f"(value VARCHAR) AS {moment.format('value::TIMESTAMPTZ::TIMESTAMP')}",
        *(
            f"(value {kind}) AS {moment.format('value::TIMESTAMP')}"
            for kind in ("DATE", "TIMESTAMP", "TIMESTAMPTZ")
        ),
        f"(value, format) AS {moment.format(_PARSED)}",
    ]


def _to_timestamp(microseconds: int) -> list[str]:
    return _from_moment(
        f"make_timestamp({{}} * {microseconds})",
        f"make_timestamp(epoch_us({{}}) // {microseconds} * {microseconds})",
    )


def _regex(value: str) -> list[str]:
    """Overloads with and without flags. `value` has {} in place of the pattern."""
    # These classes cover all of Unicode in DataFusion, and only ASCII in DuckDB.
    classes = {"wWbB": r"\pL\pM\p{Nd}", "dD": r"\p{Nd}", "sS": r"\pZ"}
    differs = " OR ".join(
        rf"regexp_matches(pattern, '\\[{escapes}]') AND strlen(value) > length(value) AND "
        rf"regexp_matches(regexp_replace(value, '[[:ascii:]]+', '', 'g'), '[{members}]')"
        for escapes, members in classes.items()
    )
    message = (
        rf"The meaning of \w, \d, \s and \b outside ASCII {_DIFFERENT}. "
        r"Write the class out, as in [\pL\pN_]."
    )
    plain, flagged = (
        _unless(differs, message, value.replace("{}", pattern))
        for pattern in ("pattern", "'(?' || flags || ')' || pattern")
    )
    return [
        f"(value, pattern) AS {plain}",
        f"(value, pattern, flags) AS {_unless('flags IS NULL', 'The flags are NULL.', flagged)}",
    ]


def _first_match() -> str:
    # Asking for a group that a pattern lacks is an error, so spare ones that never match are added.
    spare = "(x){0}" * _MAX_REGEX_GROUPS
    groups = ", ".join(
        f"regexp_extract_all(value, '(?:' || {{}} || '){spare}', {group})[1]"
        for group in range(1, _MAX_REGEX_GROUPS + 1)
    )

    def has_group(group: int) -> str:
        """A pattern has that group if a group placed after it gets a higher number."""
        empty = f"'(?:' || {{}} || '){{0}}(){spare}'"
        return " AND ".join(
            f"regexp_extract_all('', {empty}, {each})[1] IS NULL" for each in range(1, group + 1)
        )

    return _unless(
        f"{{}} IS NOT NULL AND {has_group(_MAX_REGEX_GROUPS + 1)}",
        f"regexp_match takes at most {_MAX_REGEX_GROUPS} groups. Use regexp_extract.",
        f"""CASE WHEN regexp_matches(value, {{}}) THEN if({has_group(1)},
            list_filter([{groups}], lambda part: part IS NOT NULL), [regexp_extract(value, {{}})]
        ) END""",
    )


def _distinct(items: str) -> str:
    """Unlike list_distinct, keeps the order and a NULL."""
    return f"list_filter({items}, lambda item, place: list_position({items}, item) = place)"


def _make_array(count: int) -> str:
    items = ", ".join(f"item{position}" for position in range(count))
    return f"({items}) AS [{items}]"


_WORDS = r"regexp_extract_all(value, '[\pL\pN]+|[^\pL\pN]+')"

# Space-separated names, and the overloads that they share.
_OVERLOADS: dict[str, list[str]] = {
    # NULLs and numbers
    "nvl": ["(value, fallback) AS coalesce(value, fallback)"],
    "nvl2": ["(value, present, absent) AS if(value IS NOT NULL, present, absent)"],
    "nanvl": ["(value, fallback) AS if(isnan(value::DOUBLE), fallback, value)::DOUBLE"],
    "iszero": ["(value) AS value = 0"],
    "signum": ["(value) AS if(isnan(value::DOUBLE), value, sign(value))::DOUBLE"],
    # Text
    "btrim": ["(value) AS trim(value, ' ')", "(value, characters) AS trim(value, characters)"],
    "initcap": [
        "(value) AS "
        + _unless(
            # DuckDB changes case one letter at a time, and these become several or need context.
            r"regexp_matches(value, '(^|[^\pL\pN])[ßŉǰΐΰև\x{FB00}-\x{FB17}]|[\pL\pN]İ')",
            f"The case of a letter in this text {_DIFFERENT}. Use upper and lower.",
            f"array_to_string([upper(word[1]) || lower(word[2:]) FOR word IN {_WORDS}], '')",
        )
    ],
    "find_in_set": [
        """(value, items) AS CASE WHEN value IS NOT NULL AND items IS NOT NULL
            THEN coalesce(list_position(string_split(items, ','), value), 0) END"""
    ],
    "substr_index substring_index": [
        """(value, separator, parts) AS CASE
            WHEN value IS NULL OR separator IS NULL OR parts IS NULL THEN NULL
            WHEN separator = '' OR parts = 0 THEN ''
            WHEN parts > 0 THEN array_to_string(string_split(value, separator)[:parts], separator)
            ELSE reverse(array_to_string(
                string_split(reverse(value), reverse(separator))[:-parts], reverse(separator)
            )) END"""
    ],
    "regexp_like": _regex("regexp_matches(value, {})"),
    "regexp_match": _regex(_first_match()),
    "regexp_count": _regex(
        _unless(
            "list_contains(regexp_extract_all(value, {}), '')",
            f"The count of a pattern that matches empty text {_DIFFERENT}. Use + in place of *.",
            "len(regexp_extract_all(value, {}))",
        )
    )[:1],  # its third argument is a position, not flags
    # Dates and times
    "to_char date_format": [f"(value, format) AS {_FORMATTED}"],
    "to_date": _from_moment("DATE '1970-01-01' + {}::INTEGER", "{}::DATE"),
    "to_unixtime": _from_moment("{}", "epoch_us({}) // 1000000"),
    "to_timestamp_seconds": _to_timestamp(1_000_000),
    "to_timestamp_millis": _to_timestamp(1_000),
    "to_timestamp_micros": _to_timestamp(1),
    "to_timestamp_nanos": [
        "(value BIGINT) AS make_timestamp_ns(value)",
        "(value VARCHAR) AS make_timestamp_ns(epoch_ns(value::TIMESTAMPTZ_NS))",
    ],
    "from_unixtime": ["(seconds BIGINT) AS make_timestamp(seconds * 1000000)"],
    "date_bin": [
        "(stride, value) AS time_bucket(stride::INTERVAL, value::TIMESTAMPTZ::TIMESTAMP, "
        "TIMESTAMP '1970-01-01')",
        "(stride, value, origin) AS "
        + _unless(
            "(year(stride::INTERVAL) <> 0 OR month(stride::INTERVAL) <> 0) "
            "AND origin::TIMESTAMPTZ <> date_trunc('month', origin::TIMESTAMPTZ)",
            "With a stride of months, the origin of date_bin must be the start of a month.",
            "time_bucket(stride::INTERVAL, value::TIMESTAMPTZ::TIMESTAMP, "
            "origin::TIMESTAMPTZ::TIMESTAMP)",
        ),
    ],
    # Arrays and structs
    "make_array make_list": [_make_array(count) for count in range(_MAX_ARRAY_ARGUMENTS + 1)],
    "get_field": ["(value, field) AS value[field]"],
    "array_element": ["(items, place) AS list_extract(items, place)"],
    "array_empty list_empty empty": ["(items) AS array_length(items) = 0"],
    "list_length": ["(items) AS array_length(items)"],
    "array_min": ["(items) AS list_min(items)"],
    "array_max": ["(items) AS list_max(items)"],
    "array_sum": ["(items) AS list_sum(items)::DOUBLE"],
    "array_avg": ["(items) AS list_avg(items)"],
    "array_any_value": ["(items) AS list_any_value(items)"],
    "array_compact list_compact": ["(items) AS list_filter(items, lambda item: item IS NOT NULL)"],
    "array_join list_join list_to_string": [
        # Other types are written differently as text: 1.0 is "1" in DataFusion.
        f"(items {kind}[], separator) AS CASE WHEN separator IS NOT NULL "
        "THEN array_to_string(list_filter(items, lambda item: item IS NOT NULL), separator) END"
        for kind in ("VARCHAR", "BIGINT")
    ],
    "array_positions list_positions": [
        """(items, value) AS list_filter(
            list_transform(items, lambda item, place: if(item IS DISTINCT FROM value, 0, place)),
            lambda place: place > 0)"""
    ],
    "array_remove list_remove": [
        """(items, value) AS CASE WHEN value IS NOT NULL THEN list_filter(
            items, lambda item, place: place IS DISTINCT FROM list_position(items, value)) END"""
    ],
    "array_remove_all list_remove_all": [
        """(items, value) AS CASE WHEN value IS NOT NULL
            THEN list_filter(items, lambda item: item IS DISTINCT FROM value) END"""
    ],
    "array_replace list_replace": [
        """(items, before, after) AS list_transform(
            items, lambda item, place: if(place = list_position(items, before), after, item))"""
    ],
    "array_replace_all list_replace_all": [
        """(items, before, after) AS list_transform(
            items, lambda item: if(item IS DISTINCT FROM before, item, after))"""
    ],
    "array_repeat list_repeat": ["(value, times) AS repeat([value], times)"],
    "array_union list_union": [f"(items, others) AS {_distinct('items || others')}"],
    "array_except list_except": [
        f"""(items, others) AS CASE WHEN others IS NOT NULL THEN list_filter(
            {_distinct("items")}, lambda item: list_position(others, item) IS NULL) END"""
    ],
    # Aggregates. An estimate cannot be reproduced, so these give the value that it estimates.
    "approx_distinct": ["(value) AS count(DISTINCT value)"],
    "approx_median": ["(value) AS median(value)"],
    "approx_percentile_cont": ["(value, fraction) AS quantile_cont(value, fraction)"],
    "var var_sample": ["(value) AS var_samp(value)"],
    "var_population": ["(value) AS var_pop(value)"],
    "covar": ["(y, x) AS covar_samp(y, x)"],
}

MACROS: dict[str, str] = {
    name: f"CREATE OR REPLACE TEMP MACRO {name}{', '.join(overloads)}"
    for names, overloads in _OVERLOADS.items()
    for name in names.split()
}
