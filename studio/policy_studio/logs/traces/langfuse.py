"""Langfuse: a downloaded trace, a trace from its API, and rows of traces or observations."""

from collections.abc import Iterator
from dataclasses import replace

from policy_studio.logs.messages.pieces import Json, a_list, an_object, as_text, first, identifier
from policy_studio.logs.times import seconds
from policy_studio.logs.traces import otel
from policy_studio.logs.traces.steps import Content, Step, labels, parsed

_ONLY_IDS = "The export names this trace's observations and leaves them out. Export the observations too."


def is_record(record: Json) -> bool:
    return "observations" in record or _is_observation(record) or _is_trace(record)


def read_record(record: Json) -> Iterator[Step]:
    if _is_observation(record):
        yield _observation(record, as_text(first(record, "traceId", "trace_id")))
        return
    trace = an_object(record.get("trace")) or record
    observations = a_list(record.get("observations") or trace.get("observations"))
    whole = [each for each in observations if isinstance(each, dict)]
    trace_id = as_text(trace.get("id") or next((each.get("traceId") for each in whole), ""))
    start = seconds(trace.get("timestamp")) or 0
    yield Step(
        trace=trace_id,
        id=f"trace {trace_id}",
        parent=None,
        start=start,
        end=start,
        content=Content("other", parsed(trace.get("input")), parsed(trace.get("output"))),
        labels=labels(an_object(parsed(trace.get("metadata"))), trace),
        gap=_ONLY_IDS if len(whole) < len(observations) else None,
    )
    yield from (_observation(each, trace_id) for each in whole)


def _is_trace(record: Json) -> bool:
    fields = an_object(record.get("trace")) or record
    return {"id", "timestamp"} <= fields.keys() and bool(
        fields.keys() & {"projectId", "project_id", "htmlPath", "bookmarked"}
    )


def _is_observation(record: Json) -> bool:
    keys = record.keys()
    placed = keys & {"parentObservationId", "parent_observation_id"} or record.get("type") in (
        "GENERATION",
        "SPAN",
        "TOOL",
    )
    return bool(placed and first(record, "traceId", "trace_id"))


def _observation(fields: Json, trace_id: str) -> Step:
    metadata = an_object(parsed(fields.get("metadata")))
    attributes = otel.flat(metadata.get("attributes"))
    start = seconds(first(fields, "startTime", "start_time")) or 0
    failed = fields.get("level") == "ERROR"
    return Step(
        trace=trace_id,
        id=as_text(fields.get("id", "")),
        parent=as_text(first(fields, "parentObservationId", "parent_observation_id") or f"trace {trace_id}"),
        start=start,
        end=seconds(first(fields, "endTime", "end_time")) or start,
        content=_content(fields, attributes),
        error=as_text(first(fields, "statusMessage", "status_message") or "error") if failed else None,
        labels=labels(attributes, metadata, fields),
    )


def _content(fields: Json, attributes: Json) -> Content:
    """An observation that came in through OpenTelemetry keeps its attributes, which say more."""
    name, kind = as_text(fields.get("name") or ""), str(fields.get("type")).upper()
    span = otel.content(attributes, [], name)
    if span.kind == "model" and span.input is not None and span.output is not None:
        return span
    asked, answer = parsed(fields.get("input")), parsed(fields.get("output"))
    answers_call = an_object(answer).get("tool_call_id") if an_object(answer).get("type") == "tool" else None
    if span.kind == "tool" or kind == "TOOL" or answers_call:
        tool = span.tool or name.removeprefix("running tool: ").removeprefix("execute_tool ")
        return Content("tool", asked, answer, tool=tool, call_id=span.call_id or identifier(answers_call))
    is_chat = kind == "GENERATION" and "embed" not in f"{name} {fields.get('model')}".lower()
    return replace(span, kind="model" if is_chat else "other", input=asked, output=answer)
