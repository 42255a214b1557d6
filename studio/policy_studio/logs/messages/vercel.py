"""The parts of the Vercel AI SDK's model messages and UI messages, from version 4 on."""

from typing import Any

from policy_studio.logs.messages.pieces import Json, Piece, an_object, read_call, read_result

_UNSPOKEN = ("step-start", "source", "source-url", "source-document", "redacted-reasoning", "reasoning-file")
_FAILED_OUTPUTS = ("error-text", "error-json", "execution-denied")


def part(block: Json) -> list[Piece] | None:
    kind = str(block.get("type"))
    if kind in _UNSPOKEN or kind.startswith(("data-", "tool-approval-")):
        return []
    if kind == "tool-call":
        return [read_call({"input": {}} | block)]
    if kind == "tool-result":
        return [_result(block)]
    if kind == "tool-error":
        return [read_result(block, block.get("error"), failed=True)]
    if kind == "tool-invocation":
        return invocation(an_object(block.get("toolInvocation")))
    if kind == "dynamic-tool" or kind.startswith("tool-"):
        named = {"toolName": kind.removeprefix("tool-"), "input": block.get("rawInput", {})}
        return invocation(named | block)
    return None


def invocation(block: Json) -> list[Piece]:
    """A call that carries its own result, if it has one yet."""
    call = read_call(block)
    if block.get("state") in ("output-error", "output-denied"):
        return [call, read_result(block, block.get("errorText", "denied"), failed=True)]
    if block.keys() & {"output", "result"}:
        return [call, read_result(block, block.get("output", block.get("result")))]
    return [call]


def steps(blocks: list[Any]) -> list[list[Any]]:
    """The parts or invocations of a UI message, by the model call that made them. Unmarked, each is alone."""
    marked = any(an_object(block).get("type") == "step-start" for block in blocks)
    found: list[list[Any]] = []
    for block in blocks:
        fields = an_object(block)
        last = an_object(found[-1][-1]).get("step") if found else None
        same = (
            fields.get("type") != "step-start" if marked else last is not None and fields.get("step") == last
        )
        if found and same:
            found[-1].append(block)
        else:
            found.append([block])
    return found


def _result(block: Json) -> Piece:
    output = block.get("output", block.get("result"))
    kind = an_object(output).get("type")
    if "output" in block and kind in ("text", "json", "content", *_FAILED_OUTPUTS):
        value = an_object(output).get("value", an_object(output).get("reason"))
        return read_result(block, value, failed=kind in _FAILED_OUTPUTS)
    return read_result(block, output)
