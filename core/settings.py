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
        3600, gt=0, description="Time limit of an app, and of each statement of a run or an upload."
    )
    parallel_runs: int = Field(3, ge=1, description="How many pipelines may run at once.")
    parallel_apps: int = Field(2, ge=1, description="How many apps may run at once.")
    upload_mb: int = Field(10_000, ge=1, description="The largest file that can be uploaded.")
    unpacked_mb: int = Field(
        50_000, ge=1, description="The most that a gzip or Excel file may unpack to."
    )
    history_days: float = Field(
        14,
        gt=0,
        le=36_500,
        description="How long a replaced version, or a deleted dataset, is kept.",
    )
    allowed_folders: str = Field(
        "",
        description="The folders, with commas between, in which files may be registered or "
        "watched.",
    )
    webhook_rate: int = Field(
        10_000, ge=1, description="How many requests a second each webhook takes."
    )

    @property
    def data_folder(self) -> Path:
        return self.data.expanduser().resolve()

    @property
    def readable_folders(self) -> list[Path]:
        named = (each.strip() for each in self.allowed_folders.split(","))
        return [Path(each).expanduser().resolve() for each in named if each]
