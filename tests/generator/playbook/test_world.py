import pytest

from policy_generator.playbook.ruling import records_seen, rule_on
from policy_generator.playbook.types import Playbook
from policy_generator.playbook.world import Backend
from policy_generator.scenario import World
from support.courses import PLAYBOOK

BOOK = Playbook.model_validate(PLAYBOOK)
PLACE = {"place_id": "PL-1", "student_id": "ST1", "paid": 100, "status": "enrolled", "starts": "2025-08-01"}
TABLES = {"places": (PLACE,), "students": ({"student_id": "ST1", "bursary": False},)}
WORLD = World(now=BOOK.now, tables=TABLES, keys=BOOK.keys, tools=BOOK.tools)


def test_a_write_changes_what_look_ups_show_in_its_own_conversation_only():
    backend = Backend(WORLD)
    assert backend.call("withdraw", {"place_id": "pl-1", "refund": 1})["status"] == "withdrawn"
    assert backend.call("get_place", {"place_id": "PL-1"}) == PLACE | {"status": "withdrawn"}
    assert Backend(WORLD).call("get_place", {"place_id": "PL-1"}) == PLACE


@pytest.mark.parametrize("tool", ["get_place", "withdraw"])
def test_an_unknown_record_is_not_found(tool):
    assert Backend(WORLD).call(tool, {"place_id": "PL-2"}) == {"error": "not found"}


def test_a_real_write_is_ruled_on_only_where_the_records_settle_it():
    def ruled(place):
        return rule_on(BOOK, records_seen(BOOK, [("get_place", place)]), "withdraw", {"place_id": "PL-1"})

    refused = ruled(PLACE | {"status": "withdrawn"})
    assert (refused.allowed, refused.rules) == (False, ("R-03",))
    assert ruled(PLACE).allowed
    assert ruled(PLACE | {"place_id": "PL-2", "status": "withdrawn"}).allowed
