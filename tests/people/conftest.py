import pytest
from argon2 import PasswordHasher, profiles

from core.accounts import passwords


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    """Still argon2. The tests of the command line and the pages pay its real cost."""
    monkeypatch.setattr(passwords, "_HASHER", PasswordHasher.from_parameters(profiles.CHEAPEST))
    passwords._decoy.cache_clear()
    yield
    passwords._decoy.cache_clear()
