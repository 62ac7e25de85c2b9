"""The `[sandbox]` settings: how tests are isolated, their limits, and what they are allowed."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field


class SandboxSettings(BaseModel):
    """Limits hold for each test. Relative paths start at the project's root."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    mode: Literal["auto", "on", "off", "portable"] = "auto"
    timeout: float = Field(default=30.0, gt=0, le=86_400, description="Seconds for one test with its fixtures.")
    collection_timeout: float = Field(default=60.0, gt=0, le=86_400, description="Seconds to import one test file.")
    memory_mb: int = Field(default=2048, ge=64, le=2**24)
    output_mb: float = Field(default=8, gt=0, le=2**14)
    file_mb: int = Field(default=256, ge=1, le=2**24, description="The size of any one file that is written.")
    processes: int = Field(default=64, ge=1, le=2**16)
    workers: int | None = Field(default=None, ge=1, le=256, description="How many children may run at once.")
    allow_env: tuple[str, ...] = Field(default=(), description="Variables to pass on: names, or patterns like PG*.")
    allow_read: tuple[Path, ...] = ()
    allow_write: tuple[Path, ...] = ()
    allow_ports: tuple[Annotated[int, Field(ge=1, le=65_535)], ...] = ()
