"""Agents' keys."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlmodel import Session, col, select

from core.accounts.credentials import issue
from core.catalog.database import Transaction
from core.catalog.tables import Credential, CredentialKind, Role, User
from core.errors import NameTaken, Refusal
from core.events import Topic
from core.names import Nothing, Strict
from core.operations.definition import Context, change, read
from core.operations.plan import Done, Effect, Plan, Preview


class KeyNotFound(Refusal):
    """No key has that name."""

    status = 404


class KeyName(Strict):
    name: str = Field(min_length=1, max_length=100)


class KeyRequest(KeyName):
    scope: Literal["read", "write"]


class NewKey(BaseModel):
    key: str = Field(description="Shown this once.")


class CreateKey(Effect, frozen=True):
    request: KeyRequest
    user_id: int

    def apply(self, transaction: Transaction) -> NewKey:
        name, kind = self.request.name, CredentialKind(self.request.scope)
        if _find_key(transaction, name):
            raise NameTaken(f"There is already a key `{name}`.")
        return NewKey(key=issue(transaction, kind, self.user_id, name=name))


@change(chat=False, agents=False, role=Role.ADMIN)
def create_key(context: Context, arguments: KeyRequest) -> Plan[CreateKey]:
    """Make a key for an agent. A `write` key deploys without a card: treat it as a deploy
    credential."""
    return Plan[CreateKey](
        preview=Preview(summary=f"Create the {arguments.scope} key `{arguments.name}`"),
        effect=CreateKey(request=arguments, user_id=context.caller.user_id),
    )


class RevokeKey(Effect, frozen=True):
    name: str

    def apply(self, transaction: Transaction) -> Done:
        if not (key := _find_key(transaction, self.name)):
            raise KeyNotFound(f"There is no key `{self.name}`.")
        transaction.delete(key)
        transaction.announce(Topic.CREDENTIALS_ENDED)
        return Done()


@change(chat=False, agents=False, role=Role.ADMIN)
def revoke_key(context: Context, arguments: KeyName) -> Plan[RevokeKey]:
    """Revoke a key. It stops working at once."""
    preview = Preview(summary=f"Revoke the key `{arguments.name}`")
    return Plan[RevokeKey](preview=preview, effect=RevokeKey(name=arguments.name))


class Key(BaseModel):
    name: str
    scope: str
    user: str = Field(description="Who made it. It can do no more than they can.")
    created_at: datetime


class KeyList(BaseModel):
    keys: list[Key]


@read(chat=False, agents=False, role=Role.ADMIN)
def list_keys(context: Context, arguments: Nothing) -> KeyList:
    """The keys, without their secrets."""
    with context.workspace.catalog.read() as session:
        named = select(Credential, User.name).join(User).where(col(Credential.name).is_not(None))
        keys = session.exec(named.order_by(col(Credential.created_at)))
        return KeyList(keys=[Key(**vars(key), scope=key.kind, user=user) for key, user in keys])


def _find_key(session: Session, name: str) -> Credential | None:
    return session.exec(select(Credential).where(Credential.name == name)).first()
