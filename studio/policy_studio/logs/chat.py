"""A list of logged messages, in any form that we read, as the one form that the studio keeps."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Function, FunctionCall, Message
from policy_studio.logs.messages import responses
from policy_studio.logs.messages.message import read_message
from policy_studio.logs.messages.pieces import Call, Piece, Result, Role, Words, as_text, read_call

__all__ = ["MAX_MESSAGES", "Chat", "as_text", "read_function", "read_messages"]

MAX_MESSAGES = 2000


def read_messages(logged: object, where: str) -> tuple[Message, ...]:
    if not isinstance(logged, list) or not logged:
        raise InputError(f'{where}: "messages" must be a list with at least one message. Add the chat.')
    if len(logged) > MAX_MESSAGES:
        raise InputError(f"{where}: more than the limit of {MAX_MESSAGES:,} messages. Split the chat.")
    chat = Chat()
    for number, message in enumerate(logged, 1):
        try:
            chat.add(read_message(message), continues=responses.is_item(message))
        except ValueError as error:
            raise InputError(f"{where}, message {number}: {error}") from None
        except RecursionError:
            raise InputError(f"{where}, message {number}: nested too deeply. Flatten it.") from None
    return chat.messages()


def read_function(call: object) -> Function:
    found = read_call(call)
    return Function(name=found.name, arguments=found.arguments)


@dataclass
class _Draft:
    role: Role
    texts: list[str] = field(default_factory=list)
    calls: list[FunctionCall] = field(default_factory=list)
    answers: str | None = None


class Chat:
    """Gathers pieces into messages, and gives each result to its call."""

    def __init__(self) -> None:
        self._drafts: list[_Draft] = []
        self._waiting: dict[str, tuple[int, Call]] = {}
        """By the id that each is stored under, with the number of the first call that was sent with it."""
        self._batch: _Draft | None = None
        """The agent's message that takes further calls: no result has come since it began."""
        self._calls = 0

    def add(self, pieces: Iterable[Piece], *, continues: bool = False) -> list[str]:
        """The pieces of one message, or with `continues` more of the agent's last. Gives its calls' ids."""
        ids = []
        if not continues:
            self._batch = None
        speaking: _Draft | None = None
        for piece in pieces:
            if isinstance(piece, Words):
                # Words that follow a call start a new message, since order decides `before`.
                if speaking is None or speaking.calls or speaking is not self._drafts[-1]:
                    speaking = self._begin(piece.role)
                speaking.texts.append(piece.text)
            elif isinstance(piece, Call):
                ids.append(self._call(piece))
            else:
                self.answer(self._call_answered(piece), piece.text)
        return ids

    def answer(self, call_id: str, text: str) -> None:
        del self._waiting[call_id]
        draft = self._begin("tool")
        draft.texts, draft.answers = [text], call_id

    def messages(self) -> tuple[Message, ...]:
        return tuple(
            Message(
                role=draft.role,
                content="\n".join(draft.texts) or ("" if draft.role == "tool" else None),
                tool_calls=tuple(draft.calls),
                tool_call_id=draft.answers,
            )
            for draft in self._drafts
        )

    def _begin(self, role: Role) -> _Draft:
        self._drafts.append(draft := _Draft(role))
        if role != "assistant":
            self._batch = None
        elif not (self._batch and self._batch.calls):
            self._batch = draft
        return draft

    def _call(self, call: Call) -> str:
        self._calls += 1
        if self._calls > MAX_MESSAGES:
            raise ValueError(f"more than the limit of {MAX_MESSAGES:,} tool calls. Split the chat.")
        batch = self._batch or self._begin("assistant")
        stored_id = call.id or f"unnamed-{self._calls}"
        while stored_id in self._waiting:
            stored_id += f"-{self._calls}"
        self._waiting[stored_id] = (self._calls - len(batch.calls), call)
        function = Function(name=call.name, arguments=call.arguments)
        batch.calls.append(FunctionCall(id=stored_id, function=function))
        return stored_id

    def _call_answered(self, result: Result) -> str:
        """Where ids leave a choice, the tool's name decides, then the latest message, then its order."""
        fits = {
            stored_id: (call.id == result.id, call.name == result.name, sent)
            for stored_id, (sent, call) in self._waiting.items()
            if None in (call.id, result.id) or call.id == result.id
        }
        if not fits:
            raise ValueError(
                "this tool result answers no call, so a call is missing from the log. "
                'Add it to the "tool_calls" of the agent\'s message before it.'
            )
        return max(fits, key=fits.__getitem__)
