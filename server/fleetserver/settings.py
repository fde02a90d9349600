"""The service's settings. Each also comes from the environment, as `FLEETGP_` and its name in capitals."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, FilePath, PositiveFloat, PositiveInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from fleetclient.admin.messages import DATA_DIR, TOKEN_FILE
from fleetclient.wire import REQUESTS_PER_SECOND, new_token

DATABASE_FILE = "fleetgp.db"


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FLEETGP_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    data_dir: Path = DATA_DIR
    admin_token: Annotated[SecretStr, Field(min_length=1)] | None = None
    metrics_token: Annotated[SecretStr, Field(min_length=1)] | None = None
    database_url: SecretStr | None = None
    dask_scheduler: str | None = None
    tls_certificate: FilePath | None = None
    tls_key: FilePath | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    workers: PositiveInt = Field(default_factory=_cores)
    run_jobs: bool = True
    auto_refit: bool = True
    refit_interval: PositiveFloat = 900.0
    refit_growth: PositiveFloat = 0.2
    refit_pause: float = Field(default=5.0, ge=0)
    keep_versions: PositiveInt = 10
    lease: float = Field(default=15.0, ge=1)

    requests_per_second: PositiveFloat = REQUESTS_PER_SECOND
    cache_megabytes: PositiveInt = 512

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.tls_key and not self.tls_certificate:
            raise ValueError("a TLS key needs its certificate")
        return self

    def private_directory(self) -> Path:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.data_dir

    def private_file(self, name: str) -> Path:
        """A file in the data directory that exists, and that only its owner can read."""
        path = self.private_directory() / name
        if not path.exists():  # closing a file would drop this process's SQLite locks on it
            path.touch(mode=0o600)
        return path

    @property
    def database(self) -> str | Path:
        return self.database_url.get_secret_value() if self.database_url else self.private_file(DATABASE_FILE)

    def load_admin_token(self) -> str:
        """The token that was set, or else the data directory's, which is made on first use."""
        if self.admin_token:
            return self.admin_token.get_secret_value().strip()
        path = self.private_file(TOKEN_FILE)
        if not path.read_text().strip():
            with path.open("a") as file:  # of two processes that start together, the first line wins
                file.write(f"{new_token()}\n")
        return path.read_text().split()[0]
