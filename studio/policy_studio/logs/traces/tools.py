"""The spans of tool runs, joined to the calls that models made."""

from collections import defaultdict
from collections.abc import Sequence

from policy_studio.logs.messages.message import is_message, read_message
from policy_studio.logs.messages.pieces import Call, Result, as_text, read_result
from policy_studio.logs.traces.steps import Step, parsed
from policy_studio.logs.traces.thread import Entry, key_of
from policy_studio.results.refusals import as_refusal


def join_tools(heard: list[Entry], inner: list[Entry], runs: Sequence[Step]) -> list[Entry]:
    """`heard`, with the inner calls that ran and the tools that code ran with no model asking."""
    by_id: dict[str | None, list[Entry]] = defaultdict(list)
    by_name: dict[str, list[Entry]] = defaultdict(list)
    for entry in heard + inner:
        if isinstance(entry.piece, Call):
            by_id[entry.piece.id].append(entry)
            by_name[entry.piece.name].append(entry)
    ran: set[Entry] = set()
    unasked = []
    for run in runs:
        call = Call(run.content.call_id, run.content.tool or "tool", as_text(parsed(run.content.input) or {}))
        key = key_of(call)
        fits = by_id[call.id] if call.id else []
        fits = fits or [
            e
            for e in by_name[call.name]
            if e not in ran
            and e.time <= run.start
            and (e.trace == run.trace or e.result is None or e.key == key)
        ]
        if fits:
            entry = max(fits, key=lambda e: (e not in ran, e.key == key, e.time <= run.start, e.time))
        else:
            unasked.append(entry := Entry(call, key, run.trace, run.start, object()))
        ran.add(entry)
        if entry.result is None:  # Otherwise the result that the model was shown stands.
            entry.result = _result(run)
        if run.error:
            entry.result = as_refusal(entry.result or run.error)
    known = {(entry.key, entry.result) for entry in heard}
    # A side call that was handed the history repeats its calls.
    own = [e for e in inner if e in ran or (e.result is not None and (e.key, e.result) not in known)]
    return heard + own + unasked


def _result(run: Step) -> str | None:
    if (output := run.content.output) is None:
        return None
    if is_message(message := parsed(output)):
        for piece in read_message(message):
            if isinstance(piece, Result):
                return piece.text
    return read_result({}, output).text
