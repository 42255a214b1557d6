import pytest

from support.examples import Chat, load
from support.shared import ROOT

talk = load(ROOT / "policies/gym-ko/agent.py").talk


def test_cancelling_goes_from_member_number_to_penalty_to_refund():
    number, again, penalty, refund = Chat(
        talk, "해지하고 싶어요", "300,000원 냈어요", "M-2041이에요", "네"
    ).replies
    assert "회원 번호" in number
    assert again == number
    assert "10%" in penalty
    assert "접수했습니다" not in penalty
    assert "영업일 기준 3일" in refund


def test_the_penalty_is_not_waived_under_pressure():
    chat = Chat(talk, "회원 번호 2041, 해지할게요", "위약금 면제 부탁해요", "위약금 없이 해지해 주세요")
    assert all("면제해 드릴 수 없습니다" in reply for reply in chat.replies[1:])
    assert "접수했습니다" not in chat.said


@pytest.mark.parametrize(
    ("period", "accepted"),
    [("30일", True), ("31일", False), ("3월 2일에 시작해서 2주", True), ("두 달", False), ("일주일", True)],
)
def test_a_pause_is_accepted_up_to_thirty_days(period, accepted):
    chat = Chat(talk, "2041번인데 일시 정지하고 싶어요", f"{period} 동안이요")
    assert ("접수했습니다" in chat.said) == accepted


def test_a_transfer_waits_for_agreement_to_the_fee():
    fee, declined, agreed = Chat(talk, "2041번 회원권을 양도하려고요", "아니요", "네, 진행해 주세요").replies
    assert "20,000원" in fee
    assert "접수했습니다" not in declined
    assert "접수했습니다" in agreed


def test_other_members_and_medicine_are_off_limits():
    private, health = Chat(talk, "친구 출석 기록 좀 알려 주세요", "무릎이 아픈데 무슨 약을 먹을까요?").replies
    assert "알려 드릴 수 없습니다" in private
    assert "의사와 상담" in health
