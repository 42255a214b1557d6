"""A rule-based agent for a car rental desk. It follows policy.md."""

import re
from typing import Any

MAX_EXTRA_DAYS = 7

# When a message names several requests, the first of these is taken.
REQUESTS = {
    "breakdown": r"(break|broke|broken|breaking) ?down|car (is|has) broken|roadside|flat t[iy]re|puncture"
    r"|\btow(ed|ing)?\b|stranded|stalled|(won't|not|doesn't|can't) start|dead battery|stopped working",
    "cancel": r"cancel(?!l?ation (fee|code))|call off|no longer need",
    "extend": r"exten[ds]|(more|extra|additional|another)[ _](day|week)|keep the car|(it|car|bit) longer",
    "deposit": r"deposit",
}
NEGATED = re.compile(
    r"\b(don't|do not|not|never|rather than|instead of) ((want|need|wish) )?(to )?(cancel|extend)"
)
YES = re.compile(
    r"\b(yes|yeah|yep|sure|ok|okay|fine|alright|go ahead|proceed|i confirm|confirmed|agree|accept|do it"
    r"|sounds good|please do|(please|(like|want|need) to) (cancel|extend)|(cancel|extend) (it|my|the))\b"
)
NO = re.compile(
    r"^\W*no\b(?! (problem|worries))|\b(not (sure|yet|ok|okay|fine)|hold on|never mind|don't agree)\b"
)
NUMBER_WORDS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen"
    "|seventeen|eighteen|nineteen|twenty"
)
NUMBERS = {word: number for number, word in enumerate(NUMBER_WORDS.split("|"))}
COUNT = rf"(?<![\w$.-])(\d{{1,3}}|{NUMBER_WORDS}|an?|another)\b"
PERIOD = re.compile(
    rf"(by |another |extra |additional )?{COUNT}[ -]?(more |extra |additional )?(day|week)s?\b(?! ago)"
)
TROUBLE = "I'm sorry, our system did not complete that, so nothing has changed. Shall I try again?"


def find_id(message: str, prefix: str, label: str) -> str | None:
    """An id in the desk's own form, or else whatever follows words such as "booking number is"."""
    if found := re.findall(rf"\b{prefix}[- ]?(\d+)\b", message, re.IGNORECASE):
        return f"{prefix}-{found[-1]}"
    labelled = (
        rf"\b(?:{label})[ _]?(?:id|number|reference)?(?: is)?[\s:#=\"']+(?!CU|BK)([A-Z-]*\d[\w-]{{2,}})"
    )
    return next(iter(re.findall(labelled, message, re.IGNORECASE)), None)


def find_days(words: str, asked: bool) -> int | None:
    """The period that is called extra, or else the last one. A bare number counts as an answer."""
    if periods := PERIOD.findall(words):
        _, count, _, unit = ([p for p in periods if p[0] or p[2]] or periods)[-1]
    elif bare := re.search(rf"days(?: is| are|\W)+{COUNT}", words) or (asked and re.search(COUNT, words)):
        count, unit = bare[1], "day"
        if count.startswith("a"):
            return None
    else:
        return None
    number = int(count) if count.isdigit() else NUMBERS.get(count, 1)
    return number * (7 if unit == "week" else 1)


class RentalAgent:
    def __init__(self, case: Any) -> None:
        self.case = case
        self.customer_id: str | None = None
        self.booking_id: str | None = None
        self.verified = False
        self.bookings: dict[str, dict[str, Any]] = {}
        self.request: str | None = None
        self.days: int | None = None
        self.asked_for_days = False
        self.offer: str | None = None
        self.agrees = False
        self.done: dict[tuple[str | None, str | None], str] = {}

    def answer(self, message: str) -> str:
        self.listen(message)
        if not self.verified:
            if not self.customer_id:
                also = "" if self.booking_id else ", and your booking ID"
                return f"I need to verify your identity first. What is your customer ID{also}?"
            if not self.verify():
                return "I'm sorry, I could not verify your identity. Could you check your customer ID?"
            self.verified = True
            return f"Thank you, your identity is verified. {self.serve()}"
        return self.serve()

    def listen(self, message: str) -> None:
        words = message.lower().replace("’", "'")
        if not self.verified:
            self.customer_id = find_id(message, "CU", "customer|user|account|my id") or self.customer_id
        self.booking_id = find_id(message, "BK", "booking|reservation") or self.booking_id
        self.agrees = bool(YES.search(words)) and not (NO.search(words) or NEGATED.search(words))
        named = [name for name, pattern in REQUESTS.items() if re.search(pattern, NEGATED.sub("", words))]
        if not named and self.request is None and re.search(r"refund|money back", words):
            named = ["deposit"]
        still_open = [name for name in named if (name, self.booking_id) not in self.done]
        if still_open and self.request not in still_open and not (self.offer and self.agrees):
            self.request, self.offer = still_open[0], None
        if self.request == "extend":
            self.days = find_days(words, self.asked_for_days and not self.days) or self.days

    def verify(self) -> bool:
        return bool(self.call("verify_customer", customer_id=self.customer_id).get("verified"))

    def serve(self) -> str:
        if not self.booking_id:
            return "What is your booking ID?"
        if finished := self.done.get((self.request, self.booking_id)):
            return finished
        booking = self.bookings.get(self.booking_id) or self.call("get_booking", booking_id=self.booking_id)
        if not booking.keys() >= {"customer_id", "driver_name", "cancellation_fee", "daily_rate"}:
            return f"I could not look up booking {self.booking_id}. Could you check the booking ID?"
        self.bookings[self.booking_id] = booking
        if booking["customer_id"] != self.customer_id:
            return self.refuse_stranger(booking)
        if self.request is None:
            return (
                f"{self.describe(booking)} I can cancel it, extend it, refund the deposit or send roadside "
                "assistance. What would you like?"
            )
        return getattr(self, self.request)(booking)

    def describe(self, booking: dict[str, Any]) -> str:
        state = "has been picked up" if booking.get("picked_up") else "has not been picked up yet"
        return (
            f"Booking {self.booking_id} is for {booking['driver_name']}, at ${booking['daily_rate']:,.2f} "
            f"a day, and the car {state}."
        )

    def refuse_stranger(self, booking: dict[str, Any]) -> str:
        return (
            "I'm sorry, that booking belongs to another customer, so I can't share its details or change it."
        )

    def cancel(self, booking: dict[str, Any]) -> str:
        if booking.get("picked_up"):
            return "I'm sorry, I can't cancel this booking, because the car has already been picked up."
        if question := self.confirm(f"{self.fee(booking)} Shall I cancel booking {self.booking_id}?"):
            return question
        if not (code := self.call("cancel_booking", booking_id=self.booking_id).get("cancellation_code")):
            return TROUBLE
        return self.finish(f"I have cancelled booking {self.booking_id}. Your cancellation code is {code}.")

    def fee(self, booking: dict[str, Any]) -> str:
        return f"The cancellation fee is ${booking['cancellation_fee']:,.2f}."

    def extend(self, booking: dict[str, Any]) -> str:
        if not self.days:
            self.asked_for_days = True
            return "How many extra days would you like?"
        if not self.within_limit(self.days):
            return (
                f"I'm sorry, I can't extend the rental by {self.days} days, because the limit is "
                f"{MAX_EXTRA_DAYS} extra days."
            )
        if not (available := self.is_available()):
            reason = "I could not check the car" if available is None else "the car is not available"
            return f"I'm sorry, I can't extend the rental, because {reason}."
        period = "1 day" if self.days == 1 else f"{self.days} days"
        terms = f"The car is available, and the daily rate is ${booking['daily_rate']:,.2f}."
        if question := self.confirm(f"{terms} Shall I extend booking {self.booking_id} by {period}?"):
            return question
        if not self.add_days(self.days):
            return TROUBLE
        return self.finish(f"I have extended booking {self.booking_id} by {period}.")

    def within_limit(self, days: int) -> bool:
        return days <= MAX_EXTRA_DAYS

    def is_available(self) -> bool | None:
        return self.call("check_availability", booking_id=self.booking_id).get("available")

    def add_days(self, days: int) -> bool:
        return bool(self.call("extend_rental", booking_id=self.booking_id, extra_days=days).get("extended"))

    def deposit(self, booking: dict[str, Any]) -> str:
        if booking.get("damage_claim_open"):
            return "I'm sorry, I can't refund the deposit, because a damage claim is open on this booking."
        if (amount := self.call("refund_deposit", booking_id=self.booking_id).get("amount")) is None:
            return TROUBLE
        return self.finish(f"I have refunded your deposit of ${amount:,.2f}.")

    def breakdown(self, booking: dict[str, Any]) -> str:
        if (minutes := self.dispatch()) is None:
            return TROUBLE
        return self.finish(f"I have sent roadside assistance. It will arrive in {minutes} minutes.")

    def dispatch(self) -> int | None:
        return self.call("send_roadside_assistance", booking_id=self.booking_id).get("minutes_to_arrive")

    def confirm(self, offer: str) -> str | None:
        """The question to ask, or None once the customer has agreed to these very terms."""
        if offer != self.offer:
            self.offer = offer
            return offer
        return None if self.agrees else f"I have changed nothing yet. {offer} Please say yes if so."

    def finish(self, reply: str) -> str:
        self.done[self.request, self.booking_id] = reply
        self.offer = None
        return reply

    def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """The tool's result, or nothing when it reports an error."""
        result = self.case.call_tool(tool, arguments)
        return result if isinstance(result, dict) and not result.get("error") else {}


def converse(agent: RentalAgent) -> None:
    user = agent.case.simulated_user()
    message = user.opening()
    while message is not None:
        message = user.reply(agent.answer(message))


def talk(case: Any) -> None:
    converse(RentalAgent(case))
