"""`inspect`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from policy_studio.cli.command import Encoding, Invocation, Result
from policy_studio.cli.output import styled, table

if TYPE_CHECKING:
    from rich.console import RenderableType


def inspect(
    invocation: Invocation,
    policy: Annotated[
        list[Path] | None,
        typer.Argument(help="A policy, in one file or several: Markdown, text, Word, PDF or HTML."),
    ] = None,
    tools: Annotated[
        Path | None, typer.Option(help="A tool spec: OpenAI, Anthropic, MCP or OpenAPI.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> Result:
    """Show what is read from a policy and a tool spec. No model is used."""
    from policy_studio.workflows.sets import sources

    source = sources.read_policies(policy, encoding) if policy else None
    found = sources.inspect(source, sources.read_tools(tools, encoding))

    def text() -> "Iterator[RenderableType]":
        if policy:
            yield styled(f"{', '.join(map(str, policy))}: {len(found.passages)} passages", "bold")
            yield table(("Lines", "Kind", "Text"), ((span(p.lines), p.kind, p.text) for p in found.passages))
        if tools:
            yield styled(f"{tools}: {len(found.tools)} tools", "bold")
            rows = (
                (t.name, ", ".join(t.parameters.get("properties", ())), t.description) for t in found.tools
            )
            yield table(("Tool", "Parameters", "Description"), rows)
        yield from (styled(warning, "yellow") for warning in found.warnings)

    document = {
        "passages": [
            {"text": p.text, "lines": p.lines, "headings": p.headings} | ({"file": p.file} if p.file else {})
            for p in found.passages
        ],
        "tools": [t.model_dump(include={"name", "description", "parameters"}) for t in found.tools],
    } | ({"warnings": found.warnings} if found.warnings else {})
    return Result(document, text())


def span(lines: tuple[int, int]) -> str:
    first, last = lines
    return str(first) if first == last else f"{first}-{last}"
