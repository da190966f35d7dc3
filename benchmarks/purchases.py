"""Made-up purchases, as a shop would export them: ids, text, dates, money and a few notes."""

_GIVEN = ["Ana", "Ben", "Chloé", "Dev", "Eun-ji", "Femi", "Greta", "Hiro", "Inés", "Jon", "Kemal"]
_FAMILY = ["Adams", "Brandt", "Costa", "Diallo", "Evans", "Fujita", "García", "Haddad", "Müller"]
_COUNTRIES = ["US", "US", "US", "DE", "DE", "GB", "FR", "JP", "BR", "IN", "CA", "ES", "NL"]
_STATUSES = ["delivered", "delivered", "delivered", "shipped", "paid", "returned", "cancelled"]
_NOTES = ["Leave it at the door", "Gift, no invoice", 'Ring twice, ask for "Unit B"', "Call first"]


def purchases_sql(first: int, count: int) -> str:
    """Each row follows from its number alone. Every fifth or so has a note, half of them quoted."""
    return f"""
        SELECT range + 1 AS id, {_below(200_000, "customer")} + 1 AS customer_id,
               {_one_of(_GIVEN, "given")} || ' ' || {_one_of(_FAMILY, "family")} AS customer,
               {_one_of(_COUNTRIES, "country")} AS country,
               'SKU-' || (10000 + {_below(40_000, "product")}) AS product,
               {_one_of(_STATUSES, "status")} AS status,
               DATE '2023-01-01' + {_below(1096, "day")}::INTEGER AS ordered_on,
               ordered_on + to_seconds({_below(14 * 86_400, "update")}) AS updated_at,
               {_below(12, "quantity")} + 1 AS quantity,
               quantity * ({_below(25_000, "price")} + 99) * 0.01 AS amount,
               CASE WHEN {_below(5, "noted")} = 0
                    THEN {_one_of(_NOTES, "note")} || ' (ref ' || {_below(10**6, "ref")} || ')'
               END AS note
        FROM range({first}, {first + count})"""


def _below(limit: int, seed: str) -> str:
    return f"(hash(range || '{seed}') % {limit})::BIGINT"


def _one_of(choices: list[str], seed: str) -> str:
    return f"{choices}[{_below(len(choices), seed)} + 1]"
