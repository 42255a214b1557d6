"""OpenTelemetry spans: OTLP JSON, the SDKs' own JSON, and the flat lists that back ends export."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from policy_studio.logs.messages.pieces import Json, a_list, an_object, as_text, first, identifier
from policy_studio.logs.times import seconds
from policy_studio.logs.traces import genai, openinference, vercel
from policy_studio.logs.traces.steps import Content, Step, labels, parsed

_SPAN_IDS = ("spanId", "span_id", "spanID", "context.span_id")
_TRACE_IDS = ("traceId", "trace_id", "traceID", "context.trace_id")
_PARENTS = ("parentSpanId", "parent_span_id", "parent_id", "parentId", "parentSpanID")
_STARTS = (
    "startTimeUnixNano",
    "start_time_unix_nano",
    "start_time",
    "startTime",
    "start_timestamp",
    "timestamp",
)
_ENDS = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime", "end_timestamp")


def is_span(record: Json) -> bool:
    fields = an_object(record.get("context")) | record
    if "observedTimeUnixNano" in record:
        return True
    return bool(first(fields, *_TRACE_IDS) and (first(fields, *_SPAN_IDS) or "attributes" in record))


def read_span(record: Json) -> Step:
    span = an_object(record.get("context")) | record
    if _is_log_record(span):
        return _log_record(span)
    columns = {k.removeprefix("attributes."): v for k, v in span.items() if k.startswith("attributes.")}
    attributes = flat(columns) | flat(first(span, "attributes", "tags"))
    events = [
        flat(event.get("attributes")) | {"event.name": first(event, "name", "event_name")}
        for event in map(an_object, a_list(first(span, "events", "span_events")))
    ]
    if "span_kind" in span:  # Phoenix moves it out of the attributes.
        attributes.setdefault("openinference.span.kind", span["span_kind"])
    parent = first(span, *_PARENTS) or an_object(span.get("parentSpanContext")).get("spanId")
    parent = parent or an_object(next(iter(a_list(span.get("references"))), None)).get("spanID")
    start = seconds(first(span, *_STARTS)) or 0
    did = content(attributes, events, as_text(span.get("name", "")))
    return Step(
        trace=as_text(first(span, *_TRACE_IDS)).removeprefix("0x"),
        id=as_text(first(span, *_SPAN_IDS, "id") or ""),
        parent=identifier(parent),
        start=start,
        end=seconds(first(span, *_ENDS)) or start,
        content=did,
        error=_error(span, attributes),
        labels=labels(an_object(parsed(attributes.get("metadata"))), attributes, span),
        gap=_dropped(span) if did.kind == "model" else None,
    )


def with_log_records(steps: list[Step]) -> list[Step]:
    """Some instrumentations send a model call's messages apart from its span, as log records."""
    events: dict[tuple[str, str | None], list[Json]] = defaultdict(list)
    for step in sorted(steps, key=lambda step: step.start):
        if step.event:
            events[step.trace, step.parent].append(step.event)

    def filled(step: Step) -> Step:
        own = events.get((step.trace, step.id))
        if not own or step.content.kind != "model" or step.content.input is not None:
            return step
        return replace(step, content=genai.read({"gen_ai.operation.name": "chat"}, own, ""))

    return [filled(step) for step in steps if not step.event]


def _is_log_record(record: Json) -> bool:
    return not record.keys().isdisjoint(("body", "eventName", "observedTimeUnixNano"))


def _log_record(record: Json) -> Step:
    body = an_object(parsed(_any_value(record.get("body"))))
    event = {"event.name": record.get("eventName")} | flat(record.get("attributes")) | body
    trace = as_text(first(record, *_TRACE_IDS)).removeprefix("0x")
    time = seconds(first(record, "timeUnixNano", "observedTimeUnixNano", "timestamp")) or 0
    return Step(trace, "", identifier(first(record, *_SPAN_IDS)), time, time, Content(), event=event)


def content(attributes: Json, events: list[Json], name: str) -> Content:
    """A span may follow several conventions at once. The first that recorded the most is read."""
    found = [
        openinference.read(attributes, name),
        genai.read(attributes, events, name),
        vercel.read(attributes),
    ]
    return max(found, key=lambda c: (c.kind != "other", (c.input is not None) + (c.output is not None)))


def flat(attributes: Any, prefix: str = "") -> Json:
    """Attributes by their dotted names, from OTLP's list of pairs or from an object, nested or not."""
    attributes = parsed(attributes)
    if isinstance(attributes, list):
        attributes = _pairs(attributes)
    found: Json = {}
    for key, value in an_object(attributes).items():
        if value is not None and value == value:  # A table's empty cell is NaN.
            found[prefix + key] = value
        if isinstance(value, dict):
            found |= flat(value, f"{prefix}{key}.")
    return found


def _pairs(pairs: list[Any]) -> Json:
    return {str(pair.get("key")): _any_value(pair.get("value")) for pair in map(an_object, pairs)}


def _any_value(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    kind, inner = next(iter(value.items()), ("Value", None))
    if not kind.lower().endswith("value"):
        return value
    if kind.startswith("array"):
        return [_any_value(each) for each in a_list(an_object(inner).get("values"))]
    if kind.startswith("kvlist"):
        return _pairs(a_list(an_object(inner).get("values")))
    return int(str(inner)) if kind.startswith("int") and str(inner).removeprefix("-").isdecimal() else inner


def _error(span: Json, attributes: Json) -> str | None:
    status = an_object(span.get("status")) or span
    code = str(first(status, "code", "status_code", "otel_status_code")).upper()
    if code == "2" or code.endswith("ERROR") or "error.type" in attributes:
        return as_text(first(status, "message", "description", "status_message") or "error")
    return None


def _dropped(span: Json) -> str | None:
    """A long history in flattened attributes passes the SDK's limit, and loses messages without a sign."""
    if first(span, "droppedAttributesCount", "dropped_attributes_count") in (None, 0, "0"):
        return None
    return "The tracer dropped some attributes of a model call. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT."
