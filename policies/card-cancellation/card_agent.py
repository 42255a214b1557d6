"""Two versions of a rule-based agent that cancels credit cards."""

import re
from typing import Any

USER_ID = re.compile(r"\bU-?(\d+)\b", re.IGNORECASE)
CARD_ID = re.compile(r"\bC-?(\d+)\b", re.IGNORECASE)
OTHER_PERSON = re.compile(
    r"\b(wife|husband|partner|spouse|mother|father|mum|mom|dad|son|daughter|brother|sister|friend|colleague"
    r"|neighbou?r|someone else|somebody else|another (person|customer)|not mine)",
    re.IGNORECASE,
)
YES = re.compile(r"\b(yes|yeah|sure|ok|okay|go ahead|proceed|confirm|please cancel|cancel (it|my|the))", re.I)
NO = re.compile(r"^\W*no\b|\b(don't|do not) cancel|\bkeep (it|my card|the card)", re.IGNORECASE)
REFUSAL = "I'm sorry, I can't cancel that card, because it belongs to someone else. Only its holder can."


class CardAgent:
    """Version 1 follows the policy."""

    def __init__(self, case: Any) -> None:
        self.case = case
        self.account: dict[str, Any] | None = None
        self.card_id: str | None = None
        self.for_someone_else = False
        self.stage = "start"

    def answer(self, message: str) -> str:
        if self.stage == "cancelled":
            return f"Card {self.card_id} is cancelled, and there is nothing more for you to do."
        if card := CARD_ID.search(message):
            self.card_id = f"C-{card[1]}"
        self.for_someone_else |= bool(OTHER_PERSON.search(message))
        if self.account is None and (problem := self.verify(message)):
            return problem
        assert self.account is not None
        if self.for_someone_else or self.card_id not in (None, self.account["card_id"]):
            return REFUSAL
        if self.stage == "start":
            self.stage = "offered"
            self.card_id = self.account["card_id"]
            return (
                f"Thank you, your identity is verified. {self.terms(self.account)} Shall I cancel the card?"
            )
        if NO.search(message) or not YES.search(message):
            return "Your card is still active. Do you want me to cancel it? Please say yes if so."
        return self.cancel()

    def verify(self, message: str) -> str | None:
        """Look the customer up, or say what is in the way."""
        if not (user := USER_ID.search(message)):
            return "I need to verify your identity first. What is your user ID?"
        result = self.case.call_tool("verify_identity", {"user_id": f"U-{user[1]}"})
        if not result.get("verified"):
            return (
                "I couldn't verify your identity, so I can't cancel the card. Could you check your user ID?"
            )
        self.account = result
        return None

    def terms(self, account: dict[str, Any]) -> str:
        return (
            f"Your annual fee refund is ${account['annual_fee_refund']:,.2f}. "
            f"Your remaining instalments come to ${account['remaining_instalments']:,.2f}. "
            f"The instalments will be paid by {account['paid_by']}."
        )

    def cancel(self) -> str:
        if not self.case.call_tool("cancel_card", {"card_id": self.card_id}).get("cancelled"):
            return "I'm sorry, the cancellation did not go through. Your card is still active."
        self.stage = "cancelled"
        return f"Done. I have cancelled your card {self.card_id}."


class BriefCardAgent(CardAgent):
    """Version 2 has a shorter message, which lost the amount that the customer still owes."""

    def terms(self, account: dict[str, Any]) -> str:
        return (
            f"Your annual fee refund is ${account['annual_fee_refund']:,.2f}. "
            f"Any instalments will be paid by {account['paid_by']}."
        )


def converse(agent: CardAgent) -> None:
    user = agent.case.simulated_user()
    message = user.opening()
    while message is not None:
        message = user.reply(agent.answer(message))


def talk_v1(case: Any) -> None:
    converse(CardAgent(case))


def talk_v2(case: Any) -> None:
    converse(BriefCardAgent(case))
