"""The base of every value that is passed around or stored."""

import hashlib
import json

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_jsonable_python


class Frozen(BaseModel):
    """Immutable, and strict about keys: a misspelt key that was ignored could drop a check."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


def digest(*parts: object) -> str:
    """A short fingerprint of JSON-like values. Fields at their default are left out: adding one is safe."""
    plain = [
        p.model_dump(mode="json", exclude_defaults=True) if isinstance(p, BaseModel) else p for p in parts
    ]
    return hashlib.sha256(json.dumps(to_jsonable_python(plain), sort_keys=True).encode()).hexdigest()[:16]
