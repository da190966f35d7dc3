"""Which model the assistant uses. Nothing is sent to one that nobody chose."""

import os

from pydantic import BaseModel, Field

from assistant.settings import AssistantSettings
from core.catalog.tables import Role
from core.errors import Refusal
from core.names import Nothing, Strict
from core.operations.definition import Context, change, read
from core.operations.plan import Plan, Preview
from core.vault import StoreSetting
from core.workspace import Workspace

_PROVIDERS = (
    ("Anthropic", "anthropic/claude-sonnet-5", "ANTHROPIC_API_KEY"),
    ("OpenAI", "openai/gpt-5.5", "OPENAI_API_KEY"),
    ("Google Gemini", "gemini/gemini-flash-latest", "GEMINI_API_KEY"),
    ("Ollama, on this machine", "ollama_chat/qwen3", None),
)


class ModelSetByEnvironment(Refusal):
    """SLUICEGATE_MODEL names the model, so it cannot be changed while the server runs."""

    status = 409


class ModelChoice(Strict):
    model: str = Field(max_length=200, description="A litellm model name, or empty for none.")
    api_key: str | None = Field(None, repr=False, description="If not in the environment.")
    api_base: str | None = Field(None, description="The endpoint, if not the provider's.")


def chosen_model(workspace: Workspace, settings: AssistantSettings) -> ModelChoice | None:
    if settings.model:
        return ModelChoice(model=settings.model, api_base=settings.model_api_base)
    stored = stored_choice(workspace)
    return stored if stored and stored.model else None


def stored_choice(workspace: Workspace) -> ModelChoice | None:
    with workspace.catalog.read() as session:
        return workspace.vault.load(session, ModelChoice)


class Offer(BaseModel):
    provider: str
    model: str
    key_variable: str | None
    needs_key: bool


class ModelStatus(BaseModel):
    model: str | None
    set_by_environment: bool
    offers: list[Offer]


@read(chat=False, agents=False)
def get_model(context: Context, arguments: Nothing) -> ModelStatus:
    """The assistant's model, and the providers on offer. It contacts none of them."""
    settings = AssistantSettings()
    choice = chosen_model(context.workspace, settings)
    offers = [
        Offer(
            provider=name, model=model, key_variable=key, needs_key=bool(key and not os.getenv(key))
        )
        for name, model, key in _PROVIDERS
    ]
    return ModelStatus(
        model=choice.model if choice else None,
        set_by_environment=bool(settings.model),
        offers=offers,
    )


@change(chat=False, agents=False, role=Role.ADMIN)
def set_model(context: Context, arguments: ModelChoice) -> Plan[StoreSetting]:
    """Choose the model. It will be sent messages, schemas and sample rows. A key is stored
    encrypted, and is never shown again."""
    if AssistantSettings().model:
        raise ModelSetByEnvironment
    return Plan[StoreSetting](
        preview=Preview(summary=f"Use the model `{arguments.model or 'none'}`"),
        effect=context.workspace.vault.storing(arguments),
    )
