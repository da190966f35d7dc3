"""The engine's settings, read from SLUICEGATE_* environment variables."""

from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class EngineSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SLUICEGATE_", env_ignore_empty=True)

    data: Path = Field(Path("sluicegate-data"), description="The workspace's folder.")
    memory_mb: int | None = Field(
        None, ge=256, description="Memory for all SQL together. By default, 80% of the machine's."
    )
    query_seconds: float = Field(30, gt=0, description="Time limit of a query or a preview.")
    run_seconds: float = Field(
        3600, gt=0, description="Time limit of each statement of a run, a dry run or an upload."
    )
    parallel_runs: int = Field(3, ge=1, description="How many pipelines may run at once.")
    upload_mb: int = Field(10_000, ge=1, description="The largest file that can be uploaded.")
