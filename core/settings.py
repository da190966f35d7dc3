"""The engine's settings, read from SLUICEGATE_* environment variables."""

from pathlib import Path

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class EngineSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SLUICEGATE_", env_ignore_empty=True, hide_input_in_errors=True
    )

    data: Path = Field(Path("sluicegate-data"), description="The workspace's folder.")
    catalog_url: SecretStr | None = Field(
        None, description="A `postgresql://` URL, for a catalog that several servers share."
    )
    storage_url: str | None = Field(
        None,
        pattern=r"^s3://[\w.-]+(/[\w.=+-]+)*/?$",
        description="An `s3://bucket/prefix` URL, where the datasets' files are then kept.",
    )
    cluster: str | None = Field(
        None, description="The address of a Dask scheduler, whose workers then execute runs."
    )
    lease_seconds: float = Field(
        15, ge=1, le=3600, description="How long a server may stall before others take its work."
    )
    memory_mb: int | None = Field(
        None, ge=256, description="Memory for all SQL together. By default, 80% of the machine's."
    )
    query_seconds: float = Field(30, gt=0, description="Time limit of a query or a preview.")
    run_seconds: float = Field(
        3600, gt=0, description="Time limit of an app, and of each statement of a run or an upload."
    )
    outage_seconds: float = Field(
        900, ge=0, description="How long a run or a watched file waits for an outage to end."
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

    @field_validator("catalog_url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("postgresql://", "postgres://")):
            raise ValueError("it must begin with postgresql://")
        if url and not _is_well_formed(url.get_secret_value()):
            raise ValueError(
                "write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                "with %40 for an @ in the password"
            )
        return url

    @property
    def data_folder(self) -> Path:
        return self.data.expanduser().resolve()

    @property
    def readable_folders(self) -> list[Path]:
        named = (each.strip() for each in self.allowed_folders.split(","))
        return [Path(each).expanduser().resolve() for each in named if each]


def _is_well_formed(url: str) -> bool:
    """A bare @ would make the password's end a part of the host, which errors then quote."""
    from sqlalchemy import make_url  # here, so that `validate` need not load it
    from sqlalchemy.exc import ArgumentError

    try:
        return "@" not in (make_url(url).host or "")
    except (ValueError, ArgumentError):
        return False
