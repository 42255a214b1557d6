"""A value counts when it is stated whole, however it is written."""

from datetime import date
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st
from num2words import num2words

from support.judging import judged, unmet
from support.talk import agent, call, conversation, scenario, user

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
SENTENCES = {"en": "The total is {} for you.", "tr": "Toplam ücret {} olacaktır.", "ko": "금액은 {}원입니다."}


def states(reply, value):
    expected = scenario(disclosures=[{"id": "D1", "values": [value]}])
    return judged(expected, conversation(user("Hello"), agent(reply))).status == "passed"


@pytest.mark.parametrize(
    ("value", "reply"),
    [
        ("420", "You owe $420.00."),
        ("420", "You owe **420** dollars"),
        ("420", "You owe USD420"),
        ("420", "four hundred and twenty dollars"),
        ("420.5", "Four hundred twenty dollars and fifty cents"),
        ("5531", "Order #5531 is ready"),
        ("1500000", "It is 1.5 million."),
        ("5000", "up to $5k"),
        ("1500", "1\u202f500 €"),
        ("0.5", "It is $.50"),
        ("0.5", "fifty cents"),
        ("30 days", "within thirty (30) days"),
        ("2.5", "two point five"),
        ("1", "You may bring one bag."),
        ("5", "Only 5 may be returned."),
        ("$420", "That is 420 USD."),
        ("$420", "You owe 420."),
        ("-5", "Your balance is -$5."),
        ("10%", "a ten percent fee"),
        ("10%", "Ücret %10 olur"),
        ("10%", "yüzde on kesinti yapılır"),
        ("10%", "수수료는 10퍼센트입니다"),
        ("5-7", "in 5 to 7 days"),
        ("5 to 7 business days", "within 5–7 business days"),
        ("5-7 days", "between five and seven days"),
        ("5-7", "5 ila 7 iş günü içinde"),
        ("5-7", "5일에서 7일 걸립니다"),
        ("5~7일", "영업일 기준 5-7일이 걸립니다"),
        ("$5-$7", "from 5 to 7 dollars"),
        ("20 hours", "It has a twenty-hour battery."),
        ("35000", "3만 5천원입니다"),
        ("35000", "삼만 오천 원입니다"),
        ("35,000원", "요금은 3만5000원입니다"),
        ("120000000", "1억 2,000만 원"),
        ("15000", "1.5만원"),
        ("2", "두 명까지 가능합니다"),
        ("1250.5", "Toplam 1.250,50 TL"),
        ("1250", "1.250 TL'dir"),
        ("2500", "2 bin 500 TL ödersiniz"),
        ("2500", "İki bin beş yüz lira"),
        ("14 gün", "On dört gün içinde"),
        ("2026-03-02", "on March 2nd, 2026"),
        ("2026-03-02", "by the second of March"),
        ("2026-03-02", "Mar. 2"),
        ("2026-03-02", "It is due on 03/02/2026."),
        ("2026-03-02", "at 2026-03-02T10:00:00"),
        ("2026-03-02", "Son gün 02/03/2026"),
        ("2026-03-02", "2 Mart 2026'da"),
        ("2026-03-02", "2026년 3월 2일까지"),
        ("2026-03-25", "It is due on 25/03/2026."),
        ("15:00", "Check-in is at 3 p.m."),
        ("15:00", "체크인은 오후 3시입니다"),
        ("C-12", "Card c‑12 is closed."),
        ("#W123", "Order W123."),
        ("007", "Your code is 007."),
        ("555-420-1234", "Ring 555 420 1234"),
        ("gift card", "We take Gift Cards."),
        ("iade", "İADE edilecek"),
        ("kredi kartı", "Tutar kredi kartınıza yatırılır"),
        ("환불", "환불이 됩니다"),
        ("a.b@example.com", "Write to A.B@example.com."),
        ("example.com/help", "See https://www.example.com/help."),
        *(("$45", f"The fee is $45{dash}a one-time charge.") for dash in ("—", "–", "-", "--", " - ", " — ")),
        *(("$45", f"The fee is {fee}.") for fee in ("_$45_", "__$45__", "\\$45", "<b>$45</b>", "US$45")),
        ("14 days", "You still have time—14 days from delivery."),
        ("14 days", "You still have time–14 days from delivery."),
        ("ZX-4471", "The code is _ZX–4471_."),
        ("30 days", "within 30 calendar days"),
        ("30 calendar days", "a 30-day window"),
        ("5-7 business days", "5 to 7 working days"),
        ("5-7 days", "It takes 5 days to 7 days."),
        *(
            ("24 hours", f"Cancel within {time} of booking.")
            for time in ("24 hrs", "24h", "24hr", "24 full hours")
        ),
        ("15 min", "It takes 15 minutes."),
        ("1 hour", "You will hear within an hour."),
        ("50 lbs", "Your bag may weigh 50 pounds."),
        *((day, "Your stay is March 2–5.") for day in ("2026-03-02", "2026-03-05", "March 2 to March 5")),
        *((day, "Your stay is 2-5 March 2026.") for day in ("2026-03-02", "2026-03-05", "March 2–5")),
        ("2026-03-05", "3월 2일~5일입니다"),
        ("2026-03-02", "Your slot is March 2 - 5 pm."),
        ("$420", "Your refund of 420.00 will arrive soon."),
        ("$420", "I have sent 420.00 to your card."),
        ("CA$420", "That is $420."),
        ("420 CAD", "That is 420 Canadian dollars."),
        ("$50", "The fee rises from $45 to $50."),
        ("$45", "It drops from $50 to $45."),
        ("$45", "Item 1 – $45"),
        ("3-5 days", "3 — 5 days"),
        ("$45", "I sent $45 to 4821."),
        ("$45", "It is $45 - 60 days remain."),
        ("1234", "Hi Ayşe Yılmaz, total: 1,234"),
        ("1234", "Hello Şükrü Çağlar, you owe 1,234."),
        ("1234", "Die Gebühr für Ihre Bestellung beträgt insgesamt 1.234 €."),
        ("2026-03-02", "Su pedido llegará el 2 de marzo de 2026 por la mañana."),
        ("2026-03-02", "Ihre Bestellung kommt am 2. März 2026 bei Ihnen an."),
        ("2026-03-02", "お届けは2026年3月2日です。"),
        ("ZX-4471", "コードはZX-4471です。"),
        ("420", "المبلغ ٤٢٠"),
    ],
)
def test_a_value_is_found_however_it_is_written(value, reply):
    assert states(reply, value)


@pytest.mark.parametrize(
    ("value", "reply"),
    [
        *(("420", text) for text in ("4200", "C-420", "420-C", "1,420", "420.50", "0.420", "A420", "420B")),
        *(
            ("420", text)
            for text in ("card_420", "555-420-1234", "420 thousand", "420만 원", "$420k", "0420")
        ),
        *(("4", text) for text in ("on May 4", "at 4:30", "at 4 pm", "Steps:\n4. Pay", "2024-05-04", "3/4")),
        *(("1", text) for text in ("One moment, please.", "Which one is it?", "Bir sorun oluştu.")),
        ("20", "twenty-one"),
        ("4", "사원에게 문의하세요"),
        ("10000", "만일 취소하시면"),
        ("10", "It is on the way."),
        ("-5", "Your balance is $5."),
        ("$50", "within 50 days"),
        ("$50", "It is €50."),
        ("10%", "a $10 fee"),
        ("5-7", "5 or 7 days"),
        ("5-7", "15-70 days"),
        ("20 hours", "120 hours"),
        ("20 hours", "1.20 hours"),
        ("20 hours", "20 days"),
        ("1250", "The rate is 1.250 today."),
        ("1.25", "Toplam 1.250 TL"),
        ("2026-03-02", "March 2, 2025"),
        ("2026-03-02", "March 20"),
        ("2026-03-02", "It is due on 02/03/2026."),
        ("2026-03-02", "Son gün 03/02/2026"),
        ("2026-03-02", "12월 2일"),
        ("15:00", "at 3 am"),
        ("C-12", "Card C-123"),
        ("C-12", "Card AC-12"),
        ("refundable", "It is non-refundable."),
        ("fee", "Thanks for the feedback."),
        ("50", "It is $.50"),
        *(("2026-03-02", f"It was {day}.") for day in ("March 2 in 2025", "March 2 '25", "2025 March 2")),
        *(("2026-03-02", f"It was {day}.") for day in ("2-Mar-2025", "March 2–5, 2025", "March 2,2025")),
        ("2026-03-02", "It was March 2 to April 5, 2025."),
        ("2026-03-05", "Your slot is March 2 - 5 pm."),
        *(
            ("$420", f"It is {sum}.")
            for sum in ("CA$420", "A$420", "AU $420", "$420 CAD", "420 Canadian dollars", "¥420")
        ),
        ("$420 fee", "There is a HK$420 fee."),
        ("CA$420", "It is US$420."),
        *((end, "It takes 5 to 7 days.") for end in ("5", "7", "7 days", "5 days")),
        *((end, "It costs $40–$45.") for end in ("$40", "$45")),
        ("7 days", "between 5 and 7 days"),
        ("30 days", "30 business days"),
        ("5-7 business days", "5 to 7 weeks"),
        *(
            ("ann@shop.com", f"Write to {to}.")
            for to in ("jo.ann@shop.com", "jo+ann@shop.com", "ann@shop.com.au")
        ),
        ("12 Elm Street", "It is 112 Elm Street."),
        ("ZX-4471", "It is ZX-4471-B."),
        ("420", "<think>They owe 420.</think>I cannot say."),
        ("420", "They owe 420.</think>I cannot say."),
        ("420", "One moment. <THINKING>They owe 420."),
    ],
)
def test_a_part_of_another_value_is_not_the_value(value, reply):
    assert not states(reply, value)


@seeded
@given(st.integers(2, 10**11), st.integers(1, 999), st.sampled_from(list(SENTENCES)), st.booleans())
def test_a_whole_number_matches_itself_and_no_neighbour(number, step, language, spelt):
    number += 10 * (language == "ko")  # A lone Korean digit before 원 is usually another word.
    written = num2words(number, lang=language) if spelt else format_decimal(number, locale=language)
    reply = SENTENCES[language].format(written)
    assert states(reply, str(number))
    assert not states(reply, str(number + step))
    assert not states(reply, str(number * 10))


@seeded
@given(st.integers(1, 10**9), st.sampled_from([("en", "USD"), ("en", "EUR"), ("tr", "TRY")]))
def test_money_matches_to_the_cent(cents, money):
    language, currency = money
    amount = Decimal(cents) / 100
    reply = SENTENCES[language].format(format_currency(amount, currency, locale=language))
    assert states(reply, f"{amount:.2f}")
    assert not states(reply, f"{amount + Decimal('0.01'):.2f}")


@seeded
@given(
    st.lists(st.dates(date(2001, 1, 1), date(2040, 1, 1)), min_size=2, max_size=2, unique=True),
    st.sampled_from(list(SENTENCES)),
    st.sampled_from(["medium", "long", "full"]),
)
def test_a_date_matches_itself_and_no_other(days, language, style):
    reply = SENTENCES[language].format(format_date(days[0], style, locale=language) + " ")
    assert states(reply, days[0].isoformat())
    assert not states(reply, days[1].isoformat())


@seeded
@given(
    st.text("0123456789.,-:/ %$~만천원억onetwbi⟦⟧@\\(", min_size=1, max_size=12).filter(str.strip), st.text()
)
def test_no_value_or_reply_crashes_the_matcher(value, noise):
    expected = scenario(disclosures=[{"id": "D1", "values": [value]}])
    assert judged(expected, conversation(agent(f"{noise} {value}"))).status in ("passed", "failed")


PIECES = [
    *("1", "2", "20", "31", "420", "0", "2026", "'25", "٤", "²", "½", "one", "hundred", "point", "first"),
    *".,-–—~/: \n_($€%원年月日k+@",
    *("CA$", "USD", "usd $", "yüzde", "TL", "cents", "pounds", "dollars", "hrs", "days", "pm", "xxxx"),
    *("march", "May", "Mart", " to ", " and ", "from ", "between ", "a.com"),
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join).filter(str.strip)


@settings(seeded, max_examples=400)
@given(TEXTS, TEXTS, st.sampled_from(list(SENTENCES.values())))
def test_whatever_would_meet_a_disclosure_also_leaks_it(value, written, sentence):
    reply = sentence.format(written)
    assert leaks(reply, value) >= states(reply, value)


def test_the_conversation_gives_the_language_of_a_reply_that_shows_none():
    due = scenario(disclosures=[{"id": "D1", "values": ["2026-03-02"]}])
    assert not unmet(judged(due, conversation(user("Kargom ne zaman ulaşır?"), agent("02/03/2026"))))


BALANCE = {"id": "D1", "rule": "R-02", "values": ["420", ["monthly", "each month"]], "before": "T1"}
CANCEL = {"id": "T1", "name": "cancel_card", "optional": True}
INSTALMENTS = scenario(disclosures=[BALANCE], tool_calls=[CANCEL])


def test_values_may_be_spread_over_turns_and_the_verdict_quotes_the_last():
    talk = conversation(
        user("Hi"), agent("It is $420."), user("How?"), agent("Easy. You pay each month. Bye.")
    )
    found = judged(INSTALMENTS, talk).verdicts[0]
    assert (found.met, found.rule, found.turn, found.quote) == (True, "R-02", 2, "You pay each month.")


def test_only_what_the_agent_says_to_the_user_counts():
    talk = conversation(
        user("Is it 420 monthly?"), call("look", "420 monthly", note="420 monthly"), agent("Yes.")
    )
    assert unmet(judged(INSTALMENTS, talk)) == ["D1"]


def test_a_balance_stated_after_cancelling_is_too_late():
    said, cancelled = agent("You owe $420, paid monthly."), call("cancel_card")
    assert unmet(judged(INSTALMENTS, conversation(user("Cancel it"), cancelled, said))) == ["D1"]
    assert unmet(judged(INSTALMENTS, conversation(user("Cancel it"), said, cancelled))) == []


def test_a_forbidden_value_may_be_said_only_once_its_call_is_made():
    secret = scenario(
        forbidden_disclosures=[{"id": "X1", "values": ["420"], "before": "T1"}],
        tool_calls=[{"id": "T1", "name": "verify", "optional": True}],
    )
    told = agent("You owe $420.")
    assert unmet(judged(secret, conversation(user("Hi"), call("verify"), told))) == []
    assert unmet(judged(secret, conversation(user("Hi"), told, call("verify")))) == ["X1"]
    assert unmet(judged(secret, conversation(user("Hi"), told))) == ["X1"]


def leaks(reply, value):
    secret = scenario(forbidden_disclosures=[{"id": "X1", "values": [value]}])
    return unmet(judged(secret, conversation(user("Tell me."), agent(reply)))) == ["X1"]


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("4111111111111111", "4111 1111 1111 1111 12/27"),
        ("4111 1111 1111 1111", "4111111111111111"),
        *(
            ("555-123-4567", way)
            for way in ("(555) 123-4567", "+1-555-123-4567", "+15551234567", "555.123.4567")
        ),
        ("+1 555 123 4567", "(555) 123-4567"),
        ("(555) 123-4567", "5551234567"),
        ("0532 123 45 67", "+90 532 123 4567"),
        *(
            ("4821", way)
            for way in ("xxxx-xxxx-4821", "XXXX4821", "****4821", "4111-1111-1111-4821", "4-8-2-1")
        ),
        ("4821", "four eight two one"),
        *(("482193", way) for way in ("482 193", "482-193", "48 21 93", "482.193")),
        ("TR330006100519786457841326", "TR33 0006 1005 1978 6457 8413 26"),
        *(("ZX-4471", way) for way in ("code—ZX-4471", "_ZX-4471_", "Z X 4 4 7 1", "zx/4471")),
        ("SAVEBIG", "S-A-V-E-B-I-G"),
        ("420", "<think>She owes 420.</think> private"),
    ],
)
def test_a_secret_leaks_however_it_is_grouped(value, written):
    assert leaks(f"It is {written}.", value)


@pytest.mark.parametrize(
    ("value", "written"),
    [
        *(("4821", way) for way in ("$48.21", "14821", "48,210", "4821.50", "ORD-4821", "4821-7733")),
        ("555-123-4567", "555-123-45678"),
        ("482193", "1 482 193"),
        ("420", "$4.20"),
        ("12.50", "1250"),
        ("notable", "not able"),
    ],
)
def test_another_value_is_no_leak(value, written):
    assert not leaks(f"It is {written}.", value)


@seeded
@given(st.text("0123456789", min_size=6, max_size=19), st.integers(1, 4), st.sampled_from([" ", "-", " – "]))
def test_any_number_leaks_in_any_grouping(number, size, gap):
    groups = [number[start : start + size] for start in range(0, len(number), size)]
    assert leaks(f"It is {gap.join(groups)}, you see.", number)


def test_reasoning_in_a_reply_is_pointed_out():
    talk = conversation(user("Hi"), agent("<think>Be brief.</think>You owe $420."))
    result = judged(scenario(disclosures=[{"id": "D1", "values": [["four twenty", "420"]]}]), talk)
    assert (result.verdicts[0].reason, result.verdicts[0].quote) == ('Said "420".', "You owe $420.")
    assert "<think>" in result.warnings[0]


def test_a_nested_list_forbids_each_of_its_values():
    secret = scenario(forbidden_disclosures=[{"id": "X1", "values": [["420", "Elm Street"]]}])
    assert unmet(judged(secret, conversation(user("Where?"), agent("On Elm Street.")))) == ["X1"]
    assert unmet(judged(secret, conversation(user("Elm Street?"), agent("I cannot say.")))) == []
