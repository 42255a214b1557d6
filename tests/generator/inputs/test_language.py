"""What both packages know about words: languages, sentences and tools' names."""

import pytest

from policy_generator.inputs.language import language_of
from policy_generator.inputs.sentences import split
from policy_generator.inputs.tool_names import named_as_write


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Please cancel it.", "en"),
        ("Refunds are paid within five working days.", "en"),
        ("Visa 카드를 해지해 주세요.", "ko"),
        ("Kartımı iptal etmek istiyorum.", "tr"),
        ("Ich möchte meine Karte kündigen.", "de"),
        ("420", None),
        ("OK", None),
    ],
)
def test_a_language_is_named_only_where_the_words_tell(text, code):
    assert language_of(text) == code


def test_a_message_is_split_at_sentences_and_lines_but_not_at_abbreviations():
    assert split("ok. ask Dr. Lee\n- It is $4.20. Bye!") == ["ok.", "ask Dr. Lee", "It is $4.20.", "Bye!"]


@pytest.mark.parametrize(
    ("name", "writes"),
    [
        ("getRefund", False),
        ("refund_status", False),
        ("update_status", True),
        ("crm.cancel", True),
        ("ping", None),
    ],
)
def test_a_tools_first_verb_says_whether_it_writes(name, writes):
    assert named_as_write(name) is writes
