"""A strong model's set in the browser: made through a model server, read, and corrected."""

import json

from policy_studio.workflows.project import lookup
from support import courses


def test_a_playbook_is_generated_across_an_outage_read_and_corrected(desk):
    answer = courses.over_http()
    desk.configure(generator="small")
    desk.server.answer = lambda request: answer(request) if len(desk.server.requests) <= 2 else 500
    owner = desk.visit("/new-set")
    owner.type("Policy", courses.POLICY)
    spec = [{"name": tool.name, "parameters": tool.parameters} for tool in courses.TOOLS]
    owner.upload("Tool spec", "tools.json", json.dumps(spec).encode())
    owner.sees("4 tools")
    owner.press("Generate scenarios")
    owner.sees("This set is not ready")
    desk.server.answer, first = answer, desk.server.requests[:2]
    owner.press("Resume")
    owner.sees("Why this outcome is due")
    assert all(desk.server.requests.count(request) == 1 for request in first)
    made = lookup.find_set(desk.studio, owner.param("id"))
    assert made.scenarios[0].world.tables["students"][0]["student_id"] in owner.text()

    owner.follow("See the row")
    owner.sees(f"{made.strength.killed} of {made.strength.mutants} changes noticed")
    owner.follow("Withdraw")
    row = owner.page.get_by_role("row").filter(has_text="Less a fee.").inner_text()
    early = next(s for s in made.scenarios if s.basis[0].row == "early")
    assert "the price less a fee of 25 pounds" in row and early.id in row

    playbook = owner.download("Download").replace("says: Half.", "says: Half of the price comes back.")
    owner.dialog("Upload a corrected one")
    owner.upload("Playbook", "mine.yaml", b"requests: []")
    owner.sees("mine.yaml: ")
    owner.upload("Playbook", "corrected.yaml", playbook.encode())
    owner.sees("Revise the set")
    owner.press("Generate scenarios")
    owner.follow("What changed")
    owner.sees("+Half of the price comes back.")
    owner.sees("1 scenario changed, 0 added")
