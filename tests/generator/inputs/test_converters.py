"""Policies in Word, PDF and HTML, as LibreOffice saves them, and in several files."""

import io
import re
import shutil
import subprocess
import zipfile
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image
from pypdfium2 import PdfDocument

from policy_generator.base.errors import InputError
from policy_generator.inputs.converters.files import policy_text
from policy_generator.inputs.policy import file_at, parse_policy, sentences
from support.cli import cli, cli_json
from support.shared import shared

OWN = """# Card fees

Tell the customer the fee before you act. A long sentence, which has to wrap when it is set on a page and \
goes on about a pre-paid card, an `annual_fee` and the office that the customer must write to, stays whole.

## What can be refunded

✅ Refund these:

1. A fee charged twice.
    - Within 30 days, in full.
    - Later, by half.
2. A fee on a closed card.

❌ Never refund interest.

| Card | Fee | Waived when |
|---|---|---|
| Basic | $25 | The customer has held the card for five years or more and has never paid late, not even once |
| Gold | $95 | Never |

### Çağrı merkezi

Müşteriye iade süresini söyleyin.
"""
LOCK = (
    '{"EncryptFile":{"type":"boolean","value":"true"},"DocumentOpenPassword":{"type":"string","value":"x"}}'
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder with each policy in each form."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    folder = tmp_path_factory.mktemp("documents")

    def save(form, files, *options, to="."):
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", *options, "--convert-to", form, "--outdir", to, *files]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    policies = {"own": OWN}
    with suppress(pytest.skip.Exception):
        policies |= {name: source(name) for name in ("retail", "returns")}
    for name, text in policies.items():
        html = MarkdownIt("commonmark", {"html": False}).enable("table").render(text)
        page = f'<!doctype html><meta charset="utf-8"><body>{html.replace("<table>", "<table border=1>")}'
        (folder / f"{name}.htm").write_text(page)
    save("docx:MS Word 2007 XML", [f"{name}.htm" for name in policies], "--infilter=HTML (StarWriter)")
    for form in ("pdf", "html"):
        save(form, [f"{name}.docx" for name in policies])
    save(f"pdf:writer_pdf_Export:{LOCK}", ["own.docx"], to="locked")
    return folder


def source(name):
    return OWN if name == "own" else shared(f"data/policies/{name}/policy.md").read_text()


def converted(path):
    return policy_text([(path.name, path.read_bytes())])


def from_html(body):
    return policy_text([("page.html", body.encode())]).removeprefix("[File: page.html]\n\n").strip()


def letters(text):
    return "".join(re.findall(r"[\w✅❌]", re.sub(r"^\s*\d+\.\s", "", text)))


def outline(passages):
    kinds = Counter(p.kind for p in passages if p.kind in ("list_item", "table_header", "table_row"))
    return kinds, [[letters(title) for title in p.headings] for p in passages if p.kind == "heading"]


@pytest.mark.parametrize("form", ["docx", "pdf", "html"])
@pytest.mark.parametrize("name", ["own", "retail", "returns"])
def test_a_saved_policy_keeps_every_sentence_and_its_headings_lists_and_tables(saved, name, form):
    written = parse_policy(source(name), name)
    _, *read = parse_policy(converted(saved / f"{name}.{form}"), name)
    texts = [letters(passage.text) for passage in read]
    pieces = [piece.text for passage in written for piece in sentences(passage)]
    assert [piece for piece in pieces if not any(letters(piece) in text for text in texts)] == []
    assert outline(read) == outline(written)
    leads = [[letters(p.lead) for p in each if p.kind == "list_item"] for each in (read, written)]
    assert all(found.endswith(lead) for found, lead in zip(*leads, strict=True))


def test_several_files_make_one_policy_that_names_each(saved, tmp_path):
    (tmp_path / "extra.md").write_text("---\nowner: legal\n---\nNever quote a rival.\n\n```\nunclosed")
    passages = cli_json(tmp_path, "inspect", "extra.md", saved / "own.docx")["passages"]
    rival, interest = (next(p for p in passages if word in p["text"]) for word in ("rival", "interest"))
    assert (rival["file"], rival["lines"], rival["headings"]) == ("extra.md", [6, 6], [])
    assert (interest["file"], interest["headings"]) == ("own.docx", ["Card fees", "What can be refunded"])


def test_files_of_one_name_are_told_apart_by_their_folders():
    text = policy_text(
        [("/ci/eu/policy.md", b"Refund in euros."), ("/ci/us/policy.md", b"Refund in dollars.")]
    )
    line = text.split("\n").index("Refund in dollars.") + 1
    assert (file_at(text, 3), file_at(text, line)) == ("eu/policy.md", "us/policy.md")
    assert policy_text([("policy.md", b"Refund in euros.\r\n")]) == "Refund in euros.\n"


def test_a_page_is_read_as_a_reader_sees_it():
    page = """<title>Wiki</title><style>p {}</style><nav>Home</nav><table><tr><td><h1>Fees</h1>
    <p>Charge <del>$20</del>
    $25.<p>See <a href="https://example.com/fees">the list</a>.<ul><li>One<li>Two</li><ul><li>Under two</ul>
    </ul>
    <table><tr><th>Card<th>Use<th>Fee<tr><td rowspan=2>Gold<td>Home<td>$1 | $2<tr><td colspan=2>Free</table>
    </table><script>alert(1)</script>"""
    assert from_html(page).split("\n") == [
        *("# Fees", "", "Charge $25.", "", "See the list (https://example.com/fees).", ""),
        *("- One", "- Two", "  - Under two", ""),
        *("| Card | Use | Fee |", "| --- | --- | --- |", "| Gold | Home | $1 \\| $2 |", "| Gold | Free |  |"),
    ]


def test_a_page_is_read_in_the_encoding_that_it_declares():
    page = '<html><meta http-equiv=Content-Type content="text/html; charset=windows-1252"><p>It’s €5.'
    for data in (page.encode("cp1252"), page.encode(), page.encode("utf-16")):
        assert "It’s €5." in policy_text([("word.htm", data)])


def pdf_of(*pages):
    """Pages taken from PDFs, where None is a scan."""
    joined, out = PdfDocument.new(), io.BytesIO()
    Image.new("L", (200, 280), 200).save(scan := io.BytesIO(), "PDF")
    for page in pages:
        joined.import_pages(PdfDocument(page or scan.getvalue()))
    joined.save(out)
    return out.getvalue()


def test_a_document_that_cannot_be_read_is_refused_with_its_cause(saved, tmp_path):
    word, pdf = (saved / "own.docx").read_bytes(), (saved / "own.pdf").read_bytes()
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 60_000_000)
    for name, data, told in [
        ("scan.pdf", pdf_of(None, None), "this PDF is scanned"),
        ("part.pdf", pdf_of(pdf, None, pdf), "page 2 of this PDF is scanned"),
        ("locked.pdf", (saved / "locked/own.pdf").read_bytes(), "locked with a password"),
        ("cut.pdf", pdf[:2000], "damaged, or not a PDF"),
        ("cut.docx", word[:2000], "damaged, or not a Word document"),
        ("locked.docx", b"\xd0\xcf\x11\xe0" + bytes(600), "locked with a password"),
        ("bomb.docx", bomb.getvalue(), "unpacks to more than"),
        ("deep.html", b"<div>" * 2000 + b"Hi", "nested too deeply"),
        ("long.html", b"<ol>" + b"<li>Hi" * 2001, "limit of 2,000 rows"),
        ("pictures.html", b"<img src=policy.png>", "holds no text"),
    ]:
        with pytest.raises(InputError, match=f"^{name}: .*{told}"):
            policy_text([(name, data)])
    assert "first page is a picture" in policy_text([("cover.pdf", pdf_of(None, pdf))])
    refused = cli(tmp_path, "sets", "create", saved / "own.docx", saved / "locked/own.pdf")
    assert (refused.code, "password" in refused.stderr, list(tmp_path.iterdir())) == (2, True, [])


_MARKUP = [
    "<table>",
    "<tr>",
    "<td rowspan=3>",
    "<th colspan=0>",
    "</table>",
    "<ul>",
    "<ol start=²>",
    "<li>",
    "<h2>",
]
_MARKDOWN = [
    "# ",
    "- ",
    "1. ",
    "\n",
    "\n\n",
    "    ",
    "> ",
    "| a | b |\n|-|-|\n",
    "```",
    "---",
    "[File: a]\n",
    "•",
]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*_MARKUP, "<pre>", "<br>", "<a href>", "word "]), max_size=25))
@example(["<ol start=²>", "<li>", "word "])
def test_no_markup_loses_a_word(parts):
    assert from_html("".join(["<p>Hi</p>", *parts])).count("word") >= parts.count("word ")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*_MARKDOWN, "<b>", "Say so. "]) | st.text(max_size=3), max_size=25))
def test_every_line_of_any_policy_is_in_one_passage(parts):
    text = "".join([*parts, "end"]).replace("\r", "").replace("\ufeff", "")
    lines = text.split("\n")
    passages = parse_policy(text, "policy.md")
    covered = [n for p in passages for n in range(p.lines[0], p.lines[1] + 1) if lines[n - 1].strip()]
    assert covered == [n for n, line in enumerate(lines, 1) if line.strip()]
    assert all(p.text == "\n".join(lines[p.lines[0] - 1 : p.lines[1]]) for p in passages)
