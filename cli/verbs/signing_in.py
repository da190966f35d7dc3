"""Choosing a server, and signing in to it."""

import ipaddress
import os
import sys
from contextlib import suppress
from typing import Annotated
from urllib.parse import unquote, urlsplit

import typer

from cli.client import saved
from cli.client.asking import ask_unseen
from cli.client.errors import Refused
from cli.client.output import note
from cli.client.server import SIGN_IN, Server, normal_address
from cli.client.session import Session, from_environment


def connect(
    session: Session,
    url: Annotated[str, typer.Argument(help="Its address, or the sign-in link that it printed.")],
) -> None:
    """Choose the server for this workspace."""
    address, is_link, link_token = url.partition("/login?token=")
    server = Server(normal_address(address))
    server.request("GET", "/healthz")
    if is_link:
        _warn_if_exposed(server)
        saved.save_token(server.url, server.redeem(unquote(link_token.partition("&")[0])))
    saved.save_address(session.workspace, server.url)
    session.report(
        {"url": server.url}, f"Connected to {server.url}{', and signed in' if is_link else ''}."
    )
    if session.server.url != server.url:
        note(f"SLUICEGATE_URL is set, so commands still go to {session.server.url}.")
    elif not session.server.key:
        note(f"You are not signed in. {SIGN_IN}")


def login(
    session: Session, name: Annotated[str, typer.Argument(help="Your user name.")] = "admin"
) -> None:
    """Sign in. The password is asked for, or read from stdin or SLUICEGATE_PASSWORD."""
    server, has_key = Server(session.server.url), from_environment("SLUICEGATE_KEY")
    server.request("GET", "/healthz")  # before anyone types a password for nothing
    _warn_if_exposed(server)
    password = os.environ.get("SLUICEGATE_PASSWORD") or _piped_password(session)
    if not password and has_key and not sys.stdin.isatty():
        whoami(session)
    else:
        password = password or _typed_password(name, server)
        token = server.post("/login", {"name": name, "password": password})["token"]
        saved.save_token(server.url, token)
        session.report({"url": server.url, "name": name}, f"Signed in to {server.url} as {name}.")
    if has_key:
        note("SLUICEGATE_KEY is set, so commands use that key.")


def logout(session: Session) -> None:
    """End the saved session, here and on the server."""
    url = session.server.url
    if token := saved.token_for(url):
        saved.forget_token(url)
        try:
            Server(url, token).post("/logout", {})
        except Refused as refusal:
            if refusal.code != "UNAUTHENTICATED":  # which says that it had already ended
                hint = "The session is forgotten here, but lasts on the server until it expires."
                raise Refused(refusal.code, refusal.message, hint) from refusal
    session.report({"url": url}, f"Signed out of {url}." if token else f"Not signed in to {url}.")


def whoami(session: Session) -> None:
    """Show which server commands go to, and as whom."""
    found = {"url": session.server.url} | session.call("who_am_i")
    session.report(found, "Signed in to {url} as {name}, with the role {role}.".format_map(found))


def _piped_password(session: Session) -> str | None:
    if session.script:
        return session.script.answer()
    return None if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")


def _typed_password(name: str, server: Server) -> str:
    if not (sys.stdin.isatty() or sys.stderr.isatty()):
        hint = "Send it on stdin, in a script on the line after `login`, or in SLUICEGATE_PASSWORD."
        raise Refused("UNAUTHENTICATED", "No password was given.", hint)
    return ask_unseen(f"Password for {name} at {server.url}:")


def _warn_if_exposed(server: Server) -> None:
    url = urlsplit(server.url)
    is_local = url.hostname == "localhost"
    with suppress(ValueError):
        is_local = ipaddress.ip_address(url.hostname or "").is_loopback
    if url.scheme == "http" and not is_local:
        note("This address is not https, so others on the network can read what you send.")
