"""What everyone can do with their own account."""

from pydantic import Field, SecretStr

from core.accounts.guesses import counting
from core.accounts.passwords import MAX_PASSWORD, NewPassword, matches
from core.accounts.users import Account, SetPassword, plan_password
from core.catalog.tables import Role, User
from core.errors import Refusal
from core.names import Nothing, Strict
from core.operations.definition import Context, change, read
from core.operations.plan import Plan


class WrongPassword(Refusal):
    """That is not your current password."""

    status = 403


def _own(context: Context) -> User:
    with context.workspace.catalog.read() as session:
        return session.get_one(User, context.caller.user_id)


@read(chat=False, agents=True)
def who_am_i(context: Context, arguments: Nothing) -> Account:
    """The name and the role that you act with."""
    return Account.of(_own(context)).model_copy(update={"name": context.caller.name})


class PasswordChange(Strict):
    current_password: SecretStr = Field(
        SecretStr(""), max_length=MAX_PASSWORD, description="Leave it out if you have none yet."
    )
    new_password: NewPassword


@change(chat=False, agents=False, role=Role.VIEWER)
def change_password(context: Context, arguments: PasswordChange) -> Plan[SetPassword]:
    """Change your own password. Your other sessions end."""
    user = _own(context)
    if user.password_hash:
        with counting(context.workspace.catalog, user.name, f"signed in as {user.name}"):
            if not matches(user.password_hash, arguments.current_password):
                raise WrongPassword
    return plan_password(context, user.name, arguments.new_password)
