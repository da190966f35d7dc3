"""Settings that may hold secrets, encrypted with a key that lies outside the catalog."""

import json
from collections.abc import Mapping
from typing import TypeVar

from cryptography.fernet import Fernet, InvalidToken
from pydantic import BaseModel
from sqlmodel import Session

from core.catalog.database import Transaction
from core.catalog.tables import Setting
from core.operations.plan import Done, Effect
from core.storage.files import Files

M = TypeVar("M", bound=BaseModel)

KEY_NOTE = "secret.key"


class StoreSetting(Effect, frozen=True):
    name: str
    sealed: str

    def apply(self, transaction: Transaction) -> Done:
        transaction.merge(Setting(name=self.name, sealed=self.sealed))
        return Done()


class Vault:
    def __init__(self, files: Files) -> None:
        if not (key := files.note(KEY_NOTE)):
            files.put_note(KEY_NOTE, key := Fernet.generate_key())
        self._cipher = Fernet(key)

    def storing(self, value: BaseModel) -> StoreSetting:
        """A setting is stored under the name of its class."""
        sealed = self._cipher.encrypt(value.model_dump_json().encode()).decode()
        return StoreSetting(name=type(value).__name__, sealed=sealed)

    def load(self, session: Session, kind: type[M]) -> M | None:
        """The stored setting of this kind. One whose key file was lost must be entered again."""
        stored = session.get(Setting, kind.__name__)
        try:
            return kind.model_validate_json(self._cipher.decrypt(stored.sealed)) if stored else None
        except InvalidToken:
            return None

    def seal(self, secrets: Mapping[str, str]) -> str:
        return self._cipher.encrypt(json.dumps(secrets).encode()).decode()

    def unseal(self, sealed: str) -> dict[str, str]:
        """Nothing, where the key file was lost."""
        try:
            return dict(json.loads(self._cipher.decrypt(sealed)))
        except InvalidToken:
            return {}
