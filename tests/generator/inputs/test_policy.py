import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policy_generator.base.documents import MB
from policy_generator.base.errors import InputError
from policy_generator.inputs.policy import MAX_POLICY_MB, parse_policy, sentences
from support.shared import ROOT, shared


def read(text):
    return parse_policy(text, "policy.md")


def pieces(text):
    return [piece.text for passage in read(text) for piece in sentences(passage)]


def leads(text):
    return {passage.text.strip(): passage.lead for passage in read(text)}


def assert_nothing_is_lost(text):
    lines = text.split("\n")
    claimed = []
    for passage in read(text):
        first, last = passage.lines
        assert passage.text == "\n".join(lines[first - 1 : last])
        claimed += range(first, last + 1)
        rest = passage.text
        for piece in sentences(passage):
            assert 0 < len(piece.text) <= 600
            assert piece.text in "\n".join(lines[piece.lines[0] - 1 : piece.lines[1]])
            assert piece.text.count("\n") == piece.lines[1] - piece.lines[0]
            skipped, found, rest = rest.partition(piece.text)
            assert found
            assert not re.search(r"[^\W\d_]{2}", skipped)
        assert not re.search(r"[^\W\d_]{2}", rest)
    assert [n for n in claimed if lines[n - 1].strip()] == [
        n for n, line in enumerate(lines, 1) if line.strip()
    ]


def test_every_public_and_example_policy_loads_whole():
    paths = [*shared("data/policies").glob("*/policy.md"), *ROOT.glob("policies/*/policy.md")]
    assert len(paths) >= 10
    for path in paths:
        assert_nothing_is_lost(path.read_text(encoding="utf-8"))


STARTS = ["", "", "- ", "  - ", "1. ", "> ", "# ", "    ", "\t", "• ", "- - ", "> - ", "\u00a0"]
BODIES = [
    "",
    "",
    "Say so. Then stop.",
    "and wait",
    "Fees:",
    "---",
    "===",
    "```",
    "| aa | bb |",
    "|-|-|",
    "<rules>",
]
BODIES += [
    "<!-- note",
    "<h2>Fees</h2>",
    "[aa]: http://x",
    "name: yy",
    "{{end}}",
    "word " * 150,
    "안내합니다.",
    "\x0c",
]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(STARTS), st.sampled_from(BODIES)), max_size=12))
def test_no_mix_of_markdown_loses_or_repeats_a_line(lines):
    assert_nothing_is_lost("\n".join([*map("".join, lines), "End"]))


def test_nesting_past_the_parser_s_depth_loses_nothing():
    assert_nothing_is_lost("".join(f"{'  ' * depth}- level {depth}\n" for depth in range(120)))


def test_passages_have_their_kind_lines_and_headings():
    text = "---\nowner: care\n---\n# Fees\nBe kind.\n## Late\n- Waive one.\n\n```\nx\n```\n***\n"
    text += "# Other\n<p>Hi</p>"
    assert [(p.kind, p.lines, p.headings) for p in read(text)] == [
        ("front_matter", (1, 3), ()),
        ("heading", (4, 4), ("Fees",)),
        ("paragraph", (5, 5), ("Fees",)),
        ("heading", (6, 6), ("Fees", "Late")),
        ("list_item", (7, 7), ("Fees", "Late")),
        ("code", (9, 11), ("Fees", "Late")),
        ("divider", (12, 12), ("Fees", "Late")),
        ("heading", (13, 13), ("Other",)),
        ("html", (14, 14), ("Other",)),
    ]


def test_a_nested_item_is_led_by_its_introduction_and_parents():
    found = leads("Be brief. Never refund:\n\n- Food\n  - unless spoilt\n- Gift cards\n\nThank them.")
    assert found["- unless spoilt"] == "Never refund:\nFood"
    assert found["- Gift cards"] == "Never refund:"
    assert found["Thank them."] == ""


def test_a_finished_paragraph_does_not_lead_the_next_list():
    assert leads("Never give discounts.\n\n- Greet them")["- Greet them"] == ""


def test_a_label_straight_after_a_list_leads_the_next_items():
    found = leads("Allowed:\n- Refunds\nForbidden:\n- Discounts")
    assert found == {"Allowed:": "", "- Refunds": "Allowed:", "Forbidden:": "", "- Discounts": "Forbidden:"}


def test_a_list_ends_with_the_tag_around_it():
    assert leads("<a>\nNever:\n- Swear\n</a>\n\n<b>\n- Smile\n</b>")["- Smile"] == ""


def test_a_row_is_one_piece_led_by_its_header():
    text = "| Fare | Fee |\n|---|---|\n| Basic. Cheap. | $199 |"
    assert [(p.kind, p.lead) for p in read(text)] == [("table_header", ""), ("table_row", "| Fare | Fee |")]
    assert pieces(text)[-1] == "| Basic. Cheap. | $199 |"


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("<rules>\n# Fees\n- Waive one\n</rules>", ["html", "heading", "list_item", "html"]),
        ("#\u00a0Fees\n-\u00a0Waive one", ["heading", "list_item"]),
        ("FEES\n\n    Waive one.", ["paragraph", "paragraph"]),
        ("Rules:\n• Waive one\n• Charge two", ["paragraph", "list_item", "list_item"]),
        ("---\nWaive one.\n---", ["divider", "paragraph", "divider"]),
    ],
)
def test_prose_is_not_mistaken_for_markup(text, kinds):
    assert [passage.kind for passage in read(text)] == kinds


@pytest.mark.parametrize(
    "expected",
    [
        ["Ask for ID, e.g. Passport No. 5.", "The fee is 3.5%.", "Is it paid?", "Ask Dr. Lee."],
        ["Say 'PLEASE WAIT. THANK YOU.' to them.", 'Say "Bye."', "Stop."],
        ["**Listen first.**", "Then greet {{.name}}."],
        ["수수료는 3.5%입니다.", "먼저 안내하세요!"],
        ["Ücret 3. gün alınır, örn. 50 TL.", "İade yapılmaz."],
        ["The limit is 30.", "Refuse more."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    assert pieces("1. " + " ".join(expected)) == expected


def test_wrapped_lines_stay_together_and_separate_lines_do_not():
    wrapped = "Refund the fee to any customer who holds a card that was issued in\nCanada, and tell\nthem so."
    (passage,) = read(f"{wrapped}\nTrigger: a greeting\nAnswer: hello")
    assert [(piece.text, piece.lines) for piece in sentences(passage)] == [
        (wrapped, (1, 3)),
        ("Trigger: a greeting", (4, 4)),
        ("Answer: hello", (5, 5)),
    ]


@pytest.mark.parametrize("text", ["refund it, " * 300, "가" * 2000])
def test_an_endless_sentence_is_cut_and_kept(text):
    assert max(map(len, pieces(text))) <= 600
    assert "".join(pieces(text)).replace(" ", "") == text.replace(" ", "")


def test_a_file_saved_on_windows_reads_the_same():
    assert read("\ufeff# Fees\r\n\r\n- Waive one\r\n") == read("# Fees\n\n- Waive one\n")


@pytest.mark.parametrize("text", ["", " \n\t\n", "---\n"])
def test_an_empty_policy_is_refused(text):
    with pytest.raises(InputError, match=r"policy\.md: the policy is empty"):
        read(text)


def test_a_policy_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit of 2 MB"):
        read("x" * (MAX_POLICY_MB * MB + 1))
