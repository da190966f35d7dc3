"""Adding users, changing what they may do, and removing them."""

from pydantic import BaseModel, Field
from sqlmodel import Session, col, delete, select

from core.accounts.credentials import end_sessions
from core.accounts.lookup import ADMIN, UserName, find_user, require_user
from core.accounts.passwords import NewPassword, hashed
from core.catalog.database import Transaction
from core.catalog.tables import (
    Conversation,
    ConversationEntry,
    Credential,
    DatasetReader,
    Proposal,
    Role,
    User,
)
from core.errors import InvalidArguments, NameTaken, Refusal
from core.events import Topic
from core.names import Nothing, Strict
from core.operations.definition import Context, change, read
from core.operations.plan import Done, Effect, Plan, Preview

_OTHER_ACTORS = ("assistant", "sluicegate")  # as the audit log names them


class AdminStays(Refusal):
    """The user `admin` stays an admin and cannot be removed, so that there always is one."""

    status = 409


class UserNamed(Strict):
    name: UserName


class Account(BaseModel):
    name: str
    role: Role
    enabled: bool
    has_password: bool

    @classmethod
    def of(cls, user: User) -> "Account":
        return cls(**vars(user), has_password=user.password_hash is not None)


class UserList(BaseModel):
    users: list[Account]


@read(chat=False, agents=False, role=Role.ADMIN)
def list_users(context: Context, arguments: Nothing) -> UserList:
    """The users and their roles."""
    with context.workspace.catalog.read() as session:
        return UserList(users=list(map(Account.of, session.exec(select(User).order_by(User.name)))))


class NewUser(UserNamed):
    role: Role = Role.VIEWER
    password: NewPassword


class CreateUser(Effect, frozen=True):
    name: str
    role: Role
    password_hash: str = Field(repr=False)

    def apply(self, transaction: Transaction) -> Account:
        if self.name in _OTHER_ACTORS:
            raise NameTaken(f"The name `{self.name}` is reserved.")
        if find_user(transaction, self.name):
            raise NameTaken(f"There is already a user `{self.name}`.")
        transaction.add(user := User(**self.model_dump()))
        return Account.of(user)


@change(chat=False, agents=False, role=Role.ADMIN)
def create_user(context: Context, arguments: NewUser) -> Plan[CreateUser]:
    """Add a user, with a first password that they can change."""
    name, role = arguments.name, arguments.role
    return Plan[CreateUser](
        preview=Preview(summary=f"Create the user `{name}`, with the role {role}"),
        effect=CreateUser(name=name, role=role, password_hash=hashed(arguments.password)),
    )


class UserChange(UserNamed):
    role: Role | None = None
    enabled: bool | None = Field(
        None, description="False ends their sessions and stops their keys."
    )


class UpdateUser(Effect, frozen=True):
    wanted: UserChange

    def apply(self, transaction: Transaction) -> Account:
        role, enabled = self.wanted.role, self.wanted.enabled
        takes_away = role not in (None, Role.ADMIN) or enabled is False
        user = (_removable if takes_away else require_user)(transaction, self.wanted.name)
        user.role = role or user.role
        user.enabled = user.enabled if enabled is None else enabled
        if not user.enabled:
            end_sessions(transaction, user.id)
        return Account.of(user)


@change(chat=False, agents=False, role=Role.ADMIN)
def update_user(context: Context, arguments: UserChange) -> Plan[UpdateUser]:
    """Change a user's role, or disable or enable them. It holds at once, also for their keys and
    their waiting cards."""
    said = [f"role {arguments.role}"] if arguments.role else []
    if arguments.enabled is not None:
        said.append("enabled" if arguments.enabled else "disabled")
    if not said:
        raise InvalidArguments("Give `role` or `enabled`.")
    preview = Preview(summary=f"Change the user `{arguments.name}`: {', '.join(said)}")
    return Plan[UpdateUser](preview=preview, effect=UpdateUser(wanted=arguments))


class DeleteUser(Effect, frozen=True):
    name: str

    def apply(self, transaction: Transaction) -> Done:
        user = _removable(transaction, self.name)
        theirs = select(Conversation.id).where(Conversation.owner_id == user.id)
        for statement in (
            delete(Proposal).where(col(Proposal.conversation_id).in_(theirs)),
            delete(ConversationEntry).where(col(ConversationEntry.conversation_id).in_(theirs)),
            delete(Conversation).where(col(Conversation.owner_id) == user.id),
            delete(DatasetReader).where(col(DatasetReader.user_id) == user.id),
            delete(Credential).where(col(Credential.user_id) == user.id),
        ):
            transaction.exec(statement)
        transaction.delete(user)
        transaction.announce(Topic.CREDENTIALS_ENDED)
        return Done()


@change(chat=False, agents=False, role=Role.ADMIN)
def delete_user(context: Context, arguments: UserNamed) -> Plan[DeleteUser]:
    """Delete a user, with their conversations and the keys they made. What they built stays."""
    preview = Preview(summary=f"Delete the user `{arguments.name}`", destructive=True)
    return Plan[DeleteUser](preview=preview, effect=DeleteUser(name=arguments.name))


def _removable(session: Session, name: str) -> User:
    if name == ADMIN:
        raise AdminStays
    return require_user(session, name)


class PasswordReset(UserNamed):
    password: NewPassword


class SetPassword(Effect, frozen=True):
    name: str
    password_hash: str = Field(repr=False)
    kept_session: str | None = Field(repr=False)

    def apply(self, transaction: Transaction) -> Done:
        user = require_user(transaction, self.name)
        user.password_hash = self.password_hash
        end_sessions(transaction, user.id, besides=self.kept_session)
        return Done()


def plan_password(context: Context, name: str, password: NewPassword) -> Plan[SetPassword]:
    effect = SetPassword(
        name=name, password_hash=hashed(password), kept_session=context.caller.session
    )
    return Plan[SetPassword](
        preview=Preview(summary=f"Set the password of `{name}`"), effect=effect
    )


@change(chat=False, agents=False, role=Role.ADMIN)
def set_password(context: Context, arguments: PasswordReset) -> Plan[SetPassword]:
    """Give a user a new password, and sign them out."""
    return plan_password(context, arguments.name, arguments.password)
