"""The label sheet: written for a spreadsheet, and read as a spreadsheet or a script saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from policy_generator.base.documents import MB
from policy_generator.base.errors import InputError
from policy_generator.scenario import Persona
from policy_studio.results.conversation import Ending
from policy_studio.results.transcript import Said
from policy_studio.workflows.reports.spreadsheet import write_csv

MAX_SHEET_MB = 20
HEADER_WITHIN = 50
QUESTION = (
    "Could a real customer have written the user's side, and ended there, in that way? Answer yes or no."
)
ENDINGS: dict[Ending | None, str] = {
    "goal_reached": "The user stopped, having got what they came for.",
    "user_left": "The user left without what they came for.",
    "turn_limit": "The user was still talking when the limit on messages was reached.",
    "system_ended": "The agent ended the conversation.",
    "unanswered": "The agent did not answer the user's last message.",
    None: "The conversation stops here.",
}
ID = "conversation_id"
COLUMNS = (ID, "persona", "conversation", "ending", "question", "passed", "labelled_by", "note")
# Excel writes TRUE and FALSE in its own language.
YES = ("yes", "y", "true", "t", "1", "1.0", "1,0", "pass", "예", "네", "참", "evet", "doğru")
NO = ("no", "n", "false", "f", "0", "0.0", "0,0", "fail", "아니오", "아니요", "거짓", "hayir", "yanliş")
ANSWERS = dict.fromkeys(YES, True) | dict.fromkeys(NO, False)


@dataclass(frozen=True)
class Card:
    """All that a labeller sees of a conversation. It holds no verdict, item, tool call or other label."""

    id: str
    persona: Persona
    situation: str | None
    said: tuple[Said, ...]
    ended: Ending | None

    @property
    def ending(self) -> str:
        return ENDINGS[self.ended]

    @property
    def brief(self) -> str:
        """What the simulated user was told."""
        parts = {
            "Who": self.persona.description,
            "Goal": self.persona.goal,
            "Knows": ", ".join(f"{name} = {value}" for name, value in self.persona.facts.items()),
            "Pushes back with": " / ".join(self.persona.pushback),
            "Situation": self.situation,
        }
        return "\n".join(_line(name, text) for name, text in parts.items() if text)


@dataclass(frozen=True)
class Row:
    where: str
    id: str
    realistic: bool | None
    """None for a row left blank."""
    labelled_by: str
    note: str


def write_sheet(cards: Iterable[Card]) -> bytes:
    def transcript(card: Card) -> str:
        return "\n".join(_line(said.speaker.title(), said.text) for said in card.said)

    return write_csv(COLUMNS, ((c.id, c.brief, transcript(c), c.ending, QUESTION, "", "", "") for c in cards))


def read_sheet(text: str, name: str) -> Iterator[Row]:
    """Rows are numbered as a spreadsheet numbers them."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_SHEET_MB * MB))
    lines = io.StringIO(text)
    number, delimiter, header = _find_header(lines, name)
    try:
        for cells in csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True):
            number += 1
            where = f"{name}, row {number}"
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f'{where}: has more cells than the header. Quote any text that holds "{delimiter}".'
                )
            row = {column: cell.strip() for column, cell in zip(header, cells, strict=False)}
            id, answer = row.get(ID, ""), row.get("passed", "")
            # A footer, or the header of a second sheet pasted below, is nobody's answer.
            if (answer or _plain(id).startswith("draw-")) and _column(id) != ID:
                yield Row(
                    where, _plain(id), _answer(answer, where), row.get("labelled_by", ""), row.get("note", "")
                )
    except csv.Error as error:
        raise InputError(f"{name}, row {number + 1}: not valid CSV ({error}). Check its quotes.") from None


def _find_header(lines: io.StringIO, name: str) -> tuple[int, str, list[str]]:
    """Read up to the header, past any title. The separator is whichever splits it into the known columns."""
    for number in range(1, HEADER_WITHIN + 1):
        line = lines.readline()
        for delimiter in ",;\t|":
            header = [_column(cell) for cell in line.split(delimiter)]
            if ID in header and "passed" in header:
                for column in (ID, "passed", "labelled_by"):
                    if header.count(column) > 1:
                        raise InputError(f'{name}, row {number}: two columns are named "{column}". Keep one.')
                return number, delimiter, header
    raise InputError(
        f'{name}: no header row names the columns "{ID}" and "passed". '
        "Fill in a sheet from `policy-studio labels export`, and save it as CSV."
    )


def _column(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", _plain(cell))).replace("labeled", "labelled")


def _answer(cell: str, where: str) -> bool | None:
    if not cell:
        return None
    if (answer := ANSWERS.get(_plain(cell).rstrip("."))) is None:
        raise InputError(
            f'{where}: "{cell[:40]}" in "passed" is not an answer. Write yes or no, or leave it blank.'
        )
    return answer


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("İ", "i").casefold().replace("ı", "i").strip()


def _line(speaker: str, text: str) -> str:
    """Later lines are marked, so that a message cannot pose as the other speaker's."""
    return f"{speaker}: " + "\n  | ".join(text.strip().splitlines())
