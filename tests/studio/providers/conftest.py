import asyncio

import pytest

from support.services import KEY


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for service in ("OPENAI", "ANTHROPIC", "GOOGLE", "AZURE_OPENAI"):
        monkeypatch.setenv(f"{service}_API_KEY", KEY)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK", raising=False)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, noted and not taken."""
    noted, sleep = [], asyncio.sleep

    async def note(seconds):
        noted.extend([seconds] if seconds else [])
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", note)
    return noted
