"""The base of every validated record: configs, settings and checkpoint headers."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

SchemaT = TypeVar("SchemaT", bound="Schema")


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls: type[SchemaT], values: Any) -> SchemaT:
        """Validates, and reports all faults on one line."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = (
                (
                    ".".join(map(str, fault["loc"])),
                    "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"],
                )
                for fault in error.errors()
            )
            raise ValueError("; ".join(f"{key}: {why}" if key else why for key, why in faults)) from None
