"""The assistant's settings, read from SLUICEGATE_* environment variables."""

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class AssistantSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SLUICEGATE_", env_ignore_empty=True)

    model: str | None = Field(None, description="A litellm model name. It overrides the page's.")
    model_api_base: str | None = Field(None, description="Its endpoint, if not the provider's.")
    model_seconds: float = Field(120, gt=0, description="How long the model may stay silent.")
    max_steps: int = Field(20, ge=1, description="How many times one turn may call the model.")
    turn_tokens: int = Field(
        1_000_000, ge=1, description="A turn ends once it has used this many tokens, in and out."
    )
    turn_cost: float = Field(
        2, gt=0, description="A turn ends once it has cost this many US dollars."
    )
    context_tokens: int = Field(
        80_000, ge=1000, description="About how much history is sent before it is compacted."
    )
