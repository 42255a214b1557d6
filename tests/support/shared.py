"""Public data and tools, which live beside the checkout."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"


def shared(relative):
    if not (path := SHARED / relative).exists():
        pytest.skip(f"../shared/{relative} is absent")
    return path
