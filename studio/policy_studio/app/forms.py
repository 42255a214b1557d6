"""Forms that lose nothing: drafts that outlive the tab, uploads in their own encodings, and asking first."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, TypeVar

import streamlit as st

from policy_generator.base.documents import decode
from policy_studio.app import session
from policy_studio.app.views import show
from policy_studio.workflows.project import drafts
from policy_studio.workflows.sets.sources import Source

T = TypeVar("T")
File = tuple[str, bytes]
ENCODINGS = {
    "utf-16": "UTF-16",
    "cp1252": "Western (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1254": "Turkish (Windows-1254)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Chinese (GB 18030)",
    "cp949": "Korean (CP949)",
}
_DOCUMENTS = (b"%PDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Draft:
    """One visitor's form. Each change is stored at once, and `start` fills what they have not touched."""

    def __init__(self, form: str, start: Mapping[str, Any] | None = None) -> None:
        self._place = (st.session_state["studio"], session.owner(), form)
        self._form = form
        self._start = dict(start or {})
        self._saved = drafts.load_draft(*self._place)
        self.refused = False
        """Whether an upload that could not be used is still in the form."""

    def __getitem__(self, name: str) -> Any:
        """A callback may run before the field's own, so what its widget holds comes first."""
        return st.session_state.get(self._key(name), (self._start | self._saved).get(name))

    @property
    def changed(self) -> bool:
        return any(value != self._start.get(name) and value != "" for name, value in self._saved.items())

    def field(self, widget: Callable[..., T], label: str, name: str, *arguments: Any, **more: Any) -> T:
        key = self._key(name)
        offered = widget not in (st.selectbox, st.radio) or self[name] in arguments[0]
        if key not in st.session_state and name in self._start | self._saved and offered:
            st.session_state[key] = self[name]
        if widget is st.text_input:
            more["live"] = "500ms"
        return widget(label, *arguments, key=key, on_change=self._changed, args=(name, key), **more)

    def file(self, label: str, name: str, max_mb: int, check: Callable[[Source], object]) -> Source | None:
        """An upload that passes `check` joins the draft, in place of the uploader, until it is removed."""

        def accept(files: list[File]) -> None:
            self.keep(name, files[0], max_mb, check)
            self.taken(name)

        if not (kept := self.kept(label, name)):
            self.upload(label, name, max_mb, accept)
        return kept

    def keep(self, name: str, file: File, max_mb: int, check: Callable[[Source], object]) -> None:
        check(source := Source.uploaded(*file, max_mb))
        self.set({name: asdict(source)})

    def kept(self, label: str, name: str) -> Source | None:
        """The file that the draft holds, shown with a way to remove it."""
        if not (kept := self[name]):
            return None
        with st.container(horizontal=True, vertical_alignment="center", border=True, key=f"card {name}"):
            show("parts.kept", label, kept["name"])
            st.button("Remove", f"remove {name}", on_click=self.set, args=({name: None},), type="tertiary")
        return Source(**kept)

    def upload(
        self,
        label: str,
        name: str,
        max_mb: int,
        accept: Callable[[list[File]], object],
        several: bool = False,
    ) -> None:
        """`accept` ends in `taken`. Until then the files stay in sight, and the form counts as refused."""
        key = self._key(f"{name} upload {st.session_state.get(self._key(f'{name} uploads'), 0)}")
        with st.container(gap="xsmall"), session.explained():
            self.refused |= bool(st.session_state.get(key))
            if files := upload(label, key, max_mb, several=several):
                accept(files)

    def taken(self, name: str) -> None:
        """Empty an uploader. Streamlit does that only for one with a new key."""
        uploads = self._key(f"{name} uploads")
        st.session_state[uploads] = st.session_state.get(uploads, 0) + 1
        st.rerun()

    def set(self, values: Mapping[str, Any]) -> None:
        drafts.save_draft(*self._place, values)
        self._saved |= values
        self._redraw(*values)

    def discard(self) -> None:
        drafts.discard_draft(*self._place)
        self._saved = {}
        self._redraw("")

    def _changed(self, name: str, key: str) -> None:
        # A field that lost the focus as the form was sent must not bring the draft back.
        if key == self._key(name) and key in st.session_state:
            drafts.save_draft(*self._place, {name: st.session_state[key]})

    def _redraw(self, *names: str) -> None:
        """Widgets with new keys take their values afresh. An empty name stands for them all."""
        rounds = st.session_state.setdefault("rounds", {})
        for name in names:
            rounds[self._form, name] = rounds.get((self._form, name), 0) + 1

    def _key(self, name: str) -> str:
        rounds = st.session_state.get("rounds", {})
        return f"{self._form} {name} {rounds.get((self._form, ''), 0)} {rounds.get((self._form, name), 0)}"


def upload(label: str, key: str, max_mb: int, *, several: bool = False) -> list[File]:
    """Each file's name and bytes. Text that is not UTF-8 is offered encodings, and comes back as UTF-8."""
    given = st.file_uploader(label, accept_multiple_files=several, key=key, max_upload_size=max_mb)
    chosen = []
    for file in given if isinstance(given, list) else [given] if given else []:
        data, encoding = file.getvalue(), None
        if not data.startswith(_DOCUMENTS) and not _is_utf8(data):
            show("parts.note", f"{file.name} is not in UTF-8.")
            encoding = st.selectbox("File encoding", ENCODINGS, None, ENCODINGS.__getitem__, key=file.file_id)
        chosen.append((file.name, data, encoding))
    return [(name, decode(data, name, code).encode() if code else data) for name, data, code in chosen]


def _is_utf8(data: bytes) -> bool:
    try:
        return "\0" not in data.decode()
    except UnicodeError:
        return False


def known_name() -> str:
    """The name that goes on a label, a flag or an overrule. A signed-in person cannot choose another."""
    return session.identity() or (Draft("visitor")["name"] or "").strip()


def ask_name() -> str:
    return (
        session.identity() or Draft("visitor").field(st.text_input, "Your name", "name", max_chars=80).strip()
    )


@st.dialog("Are you sure?")
def confirm(question: str, yes: str, act: Callable[[], object]) -> None:
    show("parts.text", question)
    with st.container(horizontal=True):
        agreed, declined = st.button(yes, type="primary"), st.button("Keep it")
    if declined:
        st.rerun()
    if agreed:
        with session.explained():
            act()
            st.rerun()


def offer_discard(draft: Draft) -> None:
    if draft.changed and st.button("Discard the draft", type="tertiary", icon=":material/delete:"):
        confirm("What you have typed and uploaded in this form will be gone.", "Discard", draft.discard)
