"""The server's settings, read from SLUICEGATE_* environment variables."""

from typing import Literal

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class WebSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SLUICEGATE_", env_ignore_empty=True)

    admin_key: str | None = Field(
        None, repr=False, description="A bearer key that acts as the admin, and signs in at /login."
    )
    allowed_hosts: str = Field(
        "", description="Host names to answer to, with commas between, besides localhost and IPs."
    )
    log_format: Literal["text", "json"] = Field(
        "text", description="`text` logs warnings and faults. `json` adds events, one on each line."
    )
    shutdown_seconds: int = Field(
        5, ge=1, description="How long requests and runs have to finish after SIGTERM."
    )
