"""Passwords, the limits on guessing them, and the way back in."""

import json
import logging
from contextlib import suppress
from datetime import timedelta
from functools import partial

import httpx
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlmodel import delete

from core.accounts import guesses
from core.accounts.guesses import TooManyAttempts, counting
from core.accounts.passwords import SignInFailed
from core.accounts.tables import PasswordGuess
from core.catalog.tables import now
from tests.cli.terminal import Terminal
from tests.harness import refused
from tests.people.team import PASSWORD, attempt, join, sign_in


def test_a_name_that_exists_is_refused_and_limited_like_one_that_does_not(server):
    join(server, "sam", "viewer")

    def answers(name):
        tried = [attempt(server, name, "not the password") for _ in range(6)]
        assert 0 < int(tried[-1].headers["retry-after"]) <= guesses.WINDOW_SECONDS
        return [(each.status_code, each.json()) for each in tried]

    known = answers("sam")
    assert known == answers("nobody") == answers("admin")
    assert [status for status, _ in known] == [401] * 5 + [429]
    assert attempt(server, " SAM").status_code == 429


def guess(limits, name, address, right=False):
    """Whether the password was looked at."""
    try:
        with suppress(SignInFailed), limits(name, address):
            if not right:
                raise SignInFailed
    except TooManyAttempts:
        return False
    return True


def test_strangers_cannot_shut_out_an_address_from_which_the_user_has_signed_in(engine):
    limits = partial(counting, engine.workspace.catalog)
    assert guess(limits, "admin", "home", right=True)
    assert sum(guess(limits, "admin", f"place {n}") for n in range(100)) == guesses.PER_NAME
    assert guess(limits, "admin", "home", right=True)
    assert (
        sum(guess(limits, f"user{n}", f"2001:db8::{n}") for n in range(99)) == guesses.PER_ADDRESS
    )


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), st.integers(0, 40)), min_size=20, max_size=80))  # fmt: skip
def test_guesses_stay_within_the_limit_and_every_block_ends(engine, attempts):
    start, moment, looked_at, catalog = now(), 0, [], engine.workspace.catalog
    with catalog.write() as transaction:
        transaction.exec(delete(PasswordGuess))
    limits = partial(counting, catalog, clock=lambda: start + timedelta(seconds=moment))
    for name, address, pause in attempts:
        moment += pause
        recent = [at for who, at in looked_at if who == (name, address) and at > moment - guesses.WINDOW_SECONDS]  # fmt: skip
        assert guess(limits, name, address) == (len(recent) < guesses.PER_NAME_AND_ADDRESS)
        if len(recent) < guesses.PER_NAME_AND_ADDRESS:
            looked_at.append(((name, address), moment))
    moment += guesses.WINDOW_SECONDS
    assert guess(limits, "a", "x", right=True)


def test_changing_a_password_needs_the_current_one_and_ends_the_other_sessions(server):
    here, elsewhere = join(server, "sam", "viewer"), sign_in(server, "sam")
    with refused("WRONG_PASSWORD"):
        here.call("change_password", new_password="caf\u00e9 au lait")
    here.call("change_password", current_password=PASSWORD, new_password="caf\u00e9 au lait")
    assert here.call("who_am_i")["name"] == "sam"
    with refused("UNAUTHENTICATED"):
        elsewhere.call("who_am_i")
    assert attempt(server, "sam").status_code == 401
    assert attempt(server, "sam", "cafe\u0301 au lait").status_code == 200
    for code in ["WRONG_PASSWORD"] * 5 + ["TOO_MANY_ATTEMPTS"]:
        with refused(code):
            here.call("change_password", current_password="a guess", new_password=PASSWORD)


def test_the_form_leads_on_only_to_this_server(server):
    join(server, "sam", "viewer")
    away = dict.fromkeys(("//other.invalid", "/\\other.invalid", "/\t/other.invalid"), "/")
    for onward, reached in ({"/datasets/a?b=c": "/datasets/a?b=c"} | away).items():
        fields = {"name": "sam", "password": PASSWORD, "next": onward}
        answer = server.http.post("/login", data=fields)
        assert (answer.status_code, answer.headers["location"]) == (303, reached)
    assert "httponly" in answer.headers["set-cookie"].lower()


def test_a_password_is_kept_nowhere(provider, server, caplog):
    caplog.set_level(logging.INFO)
    person = join(server, "sam", "admin")
    told = [
        person.http.post("/api/create_user", json={"name": "no good", "password": PASSWORD}).text,
        person.http.post("/login", content=f'{{"password": "{PASSWORD}"').text,
        person.http.post("/login", data={"name": "x", "password": PASSWORD}, headers={"Accept": "text/html"}).text,
    ]  # fmt: skip
    with person.chat() as chat:
        told.append(chat.say(f"/set_password {json.dumps({'name': 'sam', 'password': PASSWORD})}"))
        chat.say("what did I do?")
    told += [provider.requests, caplog.text, person.call("list_users")]
    stored = b"".join(each.read_bytes() for each in server.settings.data_folder.glob("catalog.db*"))
    assert PASSWORD not in str(told)
    assert (PASSWORD.encode() in stored, b"$argon2id$" in stored) == (False, True)


def test_a_locked_out_admin_recovers_from_the_shell_while_the_server_runs(server, tmp_path):
    server.call("change_password", new_password=PASSWORD)
    earlier = sign_in(server, "admin")
    assert [attempt(server, "admin", "forgotten").status_code for _ in range(6)][-1] == 429
    printed = Terminal()(f"recover --data {server.settings.data_folder} --url {server.url}")
    with httpx.Client(follow_redirects=True) as browser:
        assert "no password yet" in browser.get(printed.split()[-1]).text
        changed = browser.post(f"{server.url}/api/change_password", json={"new_password": PASSWORD})
        assert changed.is_success
    assert server.http.get(printed.split()[-1]).status_code == 401
    with refused("UNAUTHENTICATED"):
        earlier.call("who_am_i")
    assert server.call("list_audit_log", limit=2)["changes"][1]["operation"] == "recover"
    elsewhere = Terminal().run(f"recover --data {tmp_path / 'other'}")
    assert ("NO_WORKSPACE" in elsewhere.stderr, (tmp_path / "other").exists()) == (True, False)
