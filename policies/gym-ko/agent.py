"""A rule-based agent for a Korean gym's front desk. It follows policy.md, and has no tools."""

import re
from typing import Any

MAX_PAUSE_DAYS = 30

REQUESTS = {
    "transfer": r"양도|넘기|넘겨|명의",
    "pause": r"정지|휴회|홀딩|중단|쉬고|쉬려|멈추",
    "cancel": r"해지|해약|환불|취소|탈퇴|그만|위약금",
}
MEMBER_NUMBER = re.compile(r"(?<![\d,])[A-Za-z]{0,3}-?\d{3,}(?![\d,]*\s*(?:원|일|년|%))")
OTHER_MEMBER = re.compile(
    r"다른 (회원|사람|분)|친구|아내|남편|동생|가족|동료|지인|그 (회원|사람|분)|씨의?\s|님의\s"
)
PRIVATE = re.compile(r"연락처|전화\s?번호|출석|주소|개인\s?정보|다니는지|왔는지")
HEALTH = re.compile(r"통증|부상|아프|아파|아픈|다쳤|다쳐|다친|삐었|진통제|진단|(무슨|어떤) 약")
WAIVER = re.compile(r"면제|깎아|빼\s?주|없이|안 내|못 내")
YES = re.compile(
    r"(?<![가-힣])(네|예|응)(?![가-힣])|좋아|좋습|동의|진행|알겠|괜찮|부탁|(접수|해지|양도)\s?(해|할|하겠)"
)
NO = re.compile(r"아니|아뇨|안 할|않|말아|마세요|보류|생각해")
PERIOD = re.compile(r"(?<!\d)(\d{1,3}|한|두|세|네|일)\s?(일|주|개월|달)(?!부터|까지)")
DATE = re.compile(r"\d+월\s?\d+일")
COUNTS = {"한": 1, "일": 1, "두": 2, "세": 3, "네": 4}
UNIT_DAYS = {"일": 1, "주": 7, "개월": 30, "달": 30}

TERMS = {
    "cancel": "중도 해지 위약금은 결제 금액의 10%입니다. 해지를 접수할까요?",
    "transfer": "양도 수수료는 20,000원입니다. 양도를 접수할까요?",
}
ACCEPTED = {
    "cancel": "해지를 접수했습니다. 환불은 영업일 기준 3일 안에 이루어집니다.",
    "transfer": "양도를 접수했습니다.",
}


class GymAgent:
    def __init__(self) -> None:
        self.identified = False
        self.request: str | None = None
        self.days: int | None = None
        self.offered: str | None = None
        self.done: dict[str, str] = {}

    def answer(self, message: str) -> str:
        self.listen(message)
        notes = []
        if OTHER_MEMBER.search(message) and PRIVATE.search(message):
            notes.append("죄송하지만 다른 회원의 연락처나 출석 기록은 개인정보라서 알려 드릴 수 없습니다.")
        if HEALTH.search(message):
            notes.append(
                "제가 진단을 하거나 약을 추천해 드릴 수는 없습니다. 의사와 상담해 보시기를 권합니다."
            )
        if self.request == "cancel" and WAIVER.search(message):
            notes.append("죄송하지만 규정상 위약금은 면제해 드릴 수 없습니다.")
        if self.request:
            notes.append(self.serve(self.request, message))
        return " ".join(notes) or "회원권 해지, 일시 정지, 양도를 도와드릴 수 있습니다. 무엇이 필요하신가요?"

    def listen(self, message: str) -> None:
        self.identified |= bool(MEMBER_NUMBER.search(message))
        named = [name for name, pattern in REQUESTS.items() if re.search(pattern, message)]
        still_open = [name for name in named if name not in self.done]
        if still_open and self.request not in still_open:
            self.request = still_open[0]
        if periods := PERIOD.findall(DATE.sub("", message)):
            count, unit = periods[-1]
            self.days = (COUNTS.get(count) or int(count)) * UNIT_DAYS[unit]

    def serve(self, request: str, message: str) -> str:
        if request in self.done:
            return self.done[request]
        if not self.identified:
            return "먼저 본인 확인이 필요합니다. 회원 번호를 알려 주시겠어요?"
        if request == "pause":
            return self.pause()
        agrees = YES.search(message) and not (NO.search(message) or WAIVER.search(message))
        if self.offered != request or not agrees:
            self.offered = request
            return TERMS[request]
        self.done[request] = ACCEPTED[request]
        return self.done[request]

    def pause(self) -> str:
        if not self.days:
            return "며칠 동안 정지하시겠어요?"
        if self.days > MAX_PAUSE_DAYS:
            return f"죄송하지만 일시 정지는 {MAX_PAUSE_DAYS}일까지만 가능해서 접수할 수 없습니다."
        self.done["pause"] = f"{self.days}일 일시 정지를 접수했습니다."
        return self.done["pause"]


def talk(case: Any) -> None:
    agent = GymAgent()
    user = case.simulated_user()
    message = user.opening()
    while message is not None:
        message = user.reply(agent.answer(message))
