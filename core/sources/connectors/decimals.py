"""The type of a decimal column whose declared size DuckDB does not have."""

import re

MAX_DIGITS = 38
# Roomy, so that later values seldom need another type. The second holds a quotient.
_USUAL_SCALES = (9, 20)


def decimal_for(whole_digits: int, scale: int, declared_scale: int | None = None) -> str:
    """For values with up to these digits before and after the point."""
    usual = _USUAL_SCALES if declared_scale is None else (declared_scale, *_USUAL_SCALES)
    fitting = (each for each in (*usual, scale) if scale <= each <= MAX_DIGITS - whole_digits)
    return next((f"DECIMAL({MAX_DIGITS},{each})" for each in fitting), "VARCHAR")


def exact_decimal(text: str, kind: str, source_type: str) -> str:
    """DuckDB SQL for the text as that DECIMAL, or NULL where a cast would round it."""
    scale, value = int(re.findall(r"\d+", kind)[1]), f"TRY_CAST({text} AS {kind})"
    if f",{scale})" in source_type:
        return value
    return rf"CASE WHEN NOT regexp_matches({text}, '\.\d{{{scale}}}0*[1-9]') THEN {value} END"
