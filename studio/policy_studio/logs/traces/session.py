"""The steps of a session as the conversation that its customer had.

Model calls are sorted into threads. In each trace one thread speaks to the customer. The others are
sub-agents, guards and graders: their words are left out, and the tools that they ran are kept.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, takewhile

from policy_generator.llm.model import Message
from policy_studio.logs.chat import Chat
from policy_studio.logs.messages.pieces import Call, NotRecordedError, Result, Words, as_text
from policy_studio.logs.traces.exchange import Exchange, messages_in, read_exchange
from policy_studio.logs.traces.steps import Step, parsed
from policy_studio.logs.traces.thread import Entry, Thread, by_agent, key_of
from policy_studio.logs.traces.tools import join_tools
from policy_studio.logs.traces.tree import Tree

NO_CONTENT = (
    "The trace was recorded without message content, so what was said is unknown. "
    "Turn on the tracer's capture of inputs and outputs."
)
_INNER_TALK = (
    "The words of sub-agents or side calls to a model are left out. The tools that they ran are kept."
)
_NO_MODEL = "A trace records no model call, so only its input, its output and its tool spans are read."
_QUOTE = 20
"""Shorter words may turn up in another prompt by chance."""


@dataclass(frozen=True)
class Session:
    messages: tuple[Message, ...] = ()
    gap: str | None = None
    warnings: tuple[str, ...] = ()


def read_session(steps: Sequence[Step]) -> Session | None:
    """None if no agent took part, as in the traces of a web server."""
    tree = Tree(steps)
    calls = tree.model_calls()
    outlines = tree.outlines()
    gap = next((step.gap for step in tree.steps if step.gap), None)
    if not (calls or outlines or gap or tree.tool_runs()):
        return None
    try:
        threads = _threads(tree, sorted(calls + outlines, key=lambda step: step.start))
        entries, left_out = _heard(tree, threads)
        messages = _messages(join_tools(entries, left_out, tree.tool_runs()))
    except NotRecordedError:
        return Session(gap=gap or NO_CONTENT)
    except (ValueError, RecursionError) as error:
        return Session(gap=f"The trace cannot be read whole: {error}")
    if not any(message.content and message.role in ("user", "assistant") for message in messages):
        gap = gap or NO_CONTENT
    warnings = [_INNER_TALK] * bool(left_out) + [_NO_MODEL] * bool(outlines)
    return Session(messages, gap, tuple(warnings))


def _threads(tree: Tree, calls: Sequence[Step]) -> dict[Step | None, list[Thread]]:
    """By the tool run that each took place in, or None."""
    threads: dict[Step | None, list[Thread]] = defaultdict(list)
    typed = _typed_by_customer(tree)
    for step in calls:
        exchange = _without_preamble(read_exchange(step), typed)
        peers = threads[tree.tool_above(step)]
        if not (thread := _continued(peers, exchange)):
            peers.append(thread := Thread())
        thread.add(exchange, tree.starts[step.trace])
        if step.content.kind != "model":  # Its answer came after the tools that ran inside it.
            for entry in takewhile(lambda e: by_agent(e.piece), reversed(thread.entries)):
                entry.time = max(entry.time, tree.ends[step.trace])
    return threads


def _continued(threads: list[Thread], exchange: Exchange) -> Thread | None:
    """The thread whose answers its history holds, or else the one with the same instructions."""
    pieces = [piece for message in exchange.asked for piece in message]
    own = {key_of(piece) for piece in pieces if not isinstance(piece, Result) and by_agent(piece)}
    answered = {piece.id for piece in pieces if isinstance(piece, Result) and piece.id}

    def closeness(thread: Thread) -> tuple[int, bool]:
        shared = len(own & thread.counts.keys()) + len(answered & thread.call_ids)
        return shared, exchange.instructions in thread.instructions

    closest = max(reversed(threads), key=closeness, default=None)
    return closest if closest and any(closeness(closest)) else None


def _typed_by_customer(tree: Tree) -> set[str]:
    """What the outermost spans show the customer saying."""
    typed: set[str] = set()
    for root in tree.roots():
        with suppress(ValueError):
            said = messages_in(root.content.input, "user") + messages_in(root.content.output, "assistant")
            typed |= {p.text for pieces in said for p in pieces if isinstance(p, Words) and p.role == "user"}
    return typed


def _without_preamble(exchange: Exchange, typed: set[str]) -> Exchange:
    """Instructions that are sent in the user's role, ahead of the customer's first words, are not theirs."""
    preamble: list[str] = []
    for piece, *others in exchange.asked:
        if others or not isinstance(piece, Words) or piece.role != "user":
            break
        if piece.text in typed:
            instructions = "\n".join(filter(None, [exchange.instructions, *preamble]))
            return replace(exchange, instructions=instructions, asked=exchange.asked[len(preamble) :])
        preamble.append(piece.text)
    return exchange


def _heard(tree: Tree, threads: dict[Step | None, list[Thread]]) -> tuple[list[Entry], list[Entry]]:
    """The entries of the threads that spoke to the customer, and those of the others."""
    # Where a whole agent is served as a tool, the outermost threads are inside that tool's run.
    outer = threads.get(None) or next(iter(threads.values()), [])
    outer = [thread for thread in outer if not any(_awaits(peer, thread) for peer in outer)]
    by_trace: dict[str, list[Thread]] = defaultdict(list)
    for thread in outer:
        for trace in thread.traces:
            by_trace[trace].append(thread)
    reviewers = [thread for thread in outer if _reviews(thread, outer)]
    spoke = [
        max(peers, key=lambda thread: _likeness(thread, tree.output(trace), thread in reviewers))
        for trace, peers in by_trace.items()
    ]
    main = [t for t in outer if t in spoke and (t not in reviewers or len(by_trace) == 1 or t is spoke[0])]
    entries = [entry for thread in main for entry in (*_instructions(thread), *thread.entries)]
    others = [
        e for peers in threads.values() for thread in peers if thread not in main for e in thread.entries
    ]
    return entries + list(_direct_answers(tree, entries)), others


def _said(thread: Thread) -> list[str]:
    return [entry.key[1] for entry in thread.entries if entry.key[0] == "assistant"]


def _awaits(caller: Thread, thread: Thread) -> bool:
    """Whether all of `thread` ran while a call was out, as a sub-agent does whose span lost its parent."""
    return bool(thread.times) and any(
        sent < thread.times[0] and thread.times[-1] < back for sent, back in caller.waits
    )


def _reviews(thread: Thread, peers: list[Thread]) -> bool:
    """Whether it opens by quoting what an earlier thread said, as a grader or a summariser does."""
    opening = next((entry.key[1] for entry in thread.entries if entry.key[0] == "user"), "")
    earlier = takewhile(lambda peer: peer is not thread, peers)
    return any(len(words) >= _QUOTE and words in opening for peer in earlier for words in _said(peer))


def _likeness(thread: Thread, output: str, reviews: bool) -> tuple[int, ...]:
    """How much it looks like the talk with the customer, the strongest sign first."""
    said = _said(thread)
    returned = any(as_text([words])[2:-2] in output for words in said if len(words) >= _QUOTE)
    return returned, not reviews, len(thread.entries), sum(map(len, said))


def _instructions(thread: Thread) -> list[Entry]:
    """Only the first: instructions that carry the time or retrieved text differ at every call."""
    text, time = next(iter(thread.instructions.items()))
    return [Entry(Words("system", text), ("system", text), "", time, object())] if text else []


def _direct_answers(tree: Tree, entries: list[Entry]) -> Iterator[Entry]:
    """The text that a trace returned when its model's last act was a call."""
    last = {entry.trace: entry for entry in entries}
    for root in tree.roots():
        text = root.content.output
        if (
            isinstance(text, str)
            and text.strip()
            and root.trace in last
            and last.pop(root.trace).key[0] != "assistant"
        ):
            words = Words("assistant", as_text(parsed(text)))
            yield Entry(words, key_of(words), root.trace, tree.ends[root.trace], object())


def _messages(entries: list[Entry]) -> tuple[Message, ...]:
    chat = Chat()
    for _, group in groupby(sorted(entries, key=lambda entry: entry.time), lambda entry: entry.message):
        together = list(group)
        stored = chat.add(entry.piece for entry in together)
        calls = [entry for entry in together if isinstance(entry.piece, Call)]
        for stored_id, entry in zip(stored, calls, strict=True):
            if entry.result is not None:
                chat.answer(stored_id, entry.result)
    return chat.messages()
