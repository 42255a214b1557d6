"""What people type or decide is kept, and what a model fails to do is never passed off as done."""

import json

from policy_studio.workflows.project import lookup
from policy_studio.workflows.sets import review
from support.cli import cli, until
from support.judging import write_lines
from support.project import every_role, fee_scenario, import_scenarios
from support.servers import JsonServer, chat_reply

POLICY = "Always state the fee.\n\nNever waive the fee.\n"
TOOLS = json.dumps([{"name": "get_card", "description": "Reads a card.", "parameters": {"type": "object"}}])


def unseen_calls(desk, agent, **items):
    """A run of one scenario with a forbidden call, against a version whose calls are uploaded."""
    version = {"http": {"url": agent.url}, "tool_calls": "uploaded"}
    user = desk.server.settings() | {"capability": "weak", "max_turns": 1}
    desk.configure(system={"versions": {"live": version}, "simulated_user": user})
    scenario = fee_scenario(1, forbidden_tool_calls=[{"id": "F1", "name": "waive"}], **items)
    set_id = import_scenarios(desk.folder, [scenario])
    return cli(desk.folder, "run", set_id, "--app-version", "live", "--json").json["id"]


def test_a_typed_policy_survives_bad_uploads_a_detour_and_a_reload(desk):
    owner = desk.visit("/new-set")
    owner.field("Policy").fill(POLICY)
    owner.sees("2 passages")
    for name, data, message in (
        ("empty.md", "", "the policy is empty"),
        ("tools.json", TOOLS, "is a tool spec, not a policy"),
    ):
        owner.upload("Policy files", name, data.encode())
        owner.sees(message)
        assert owner.button("Generate scenarios").is_disabled()
        owner.remove_upload(name)
    owner.upload("Tool spec", "tools.json", TOOLS.encode())
    owner.sees("get_card()")
    owner.follow("Models and versions")
    owner.sees("Versions of")
    owner.page.go_back()
    owner.sees("get_card()")
    owner.reload()
    owner.sees("get_card()")
    assert owner.field("Policy").input_value() == POLICY

    owner.upload("Policy files", "türkçe.md", "Ücreti söyleyin.".encode("cp1254"))
    owner.sees("Choose its encoding under the file")
    owner.choose("File encoding", "Turkish")
    owner.sees("Replace the policy below")
    assert owner.field("Policy").input_value() == POLICY
    owner.press("Replace it")
    owner.sees("1 passage · 1 tool")
    assert owner.field("Policy").input_value() == "Ücreti söyleyin."
    assert desk.visit("/new-set").field("Policy").input_value() == ""


def test_a_generator_that_starts_answering_junk_gives_an_error_and_resumes(desk):
    (desk.folder / "long.md").write_text(
        "".join(f"Always state the fee for {n} cards.\n\n" for n in range(2, 8))
    )
    desk.cli("sets", "create", "long.md", "--count", "6")
    whole = len(desk.server.requests)
    desk.server.answer = lambda request: "%$#"
    owner = desk.visit("/new-set")
    owner.upload("Policy files", "long.md", (desk.folder / "long.md").read_bytes())
    owner.sees("6 passages")
    owner.type("Scenarios", "6")
    owner.press("Generate scenarios")
    owner.sees("This set is not ready")
    assert "No rule was found" not in owner.text()

    halfway = len(desk.server.requests) + 0.7 * whole
    desk.server.answer = lambda request: every_role(request) if len(desk.server.requests) < halfway else "%$#"
    owner.press("Resume")
    until(lambda: len(desk.server.requests) >= halfway)
    owner.sees("This set is not ready")

    desk.server.answer = every_role
    owner.press("Resume")
    owner.sees("6 scenarios · 6 rules")


def test_a_revision_carries_its_settings_over_and_each_branch_gets_new_rule_ids(desk):
    desk.configure(
        models={"small": desk.server.settings(), "own": desk.server.settings() | {"capability": "weak"}}
    )
    for name, text in {
        "policy.md": POLICY,
        "tools.json": TOOLS,
        "cards.json": '[{"card_id": "C-1"}]',
    }.items():
        (desk.folder / name).write_text(text)
    options = ["--tools", "tools.json", "--records", "cards.json", "--model", "own", "--count", "3"]
    first = desk.cli("sets", "create", "policy.md", *options)["id"]
    (desk.folder / "policy.md").write_text(POLICY + "\nAlways ask for the name.")
    sibling = desk.cli("sets", "create", "policy.md", "--revises", first)

    owner = desk.visit(f"/new-set?revises={first}")
    owner.sees("1 tool, 1 record")
    owner.upload("Policy files", "empty.md", b"")
    owner.sees("the policy is empty")
    assert owner.button("Generate scenarios").is_disabled()
    owner.remove_upload("empty.md")
    owner.type("Policy", POLICY + "\nAlways offer a receipt.")
    owner.sees("3 passages")
    owner.press("Generate scenarios")
    owner.follow("What changed")
    owner.sees("+Always offer a receipt.")
    requests = [desk.studio.store.sets.request(id) for id in (first, owner.param("id"))]
    assert requests[0] == requests[1] and requests[0]["model"] == "own"
    assert lookup.find_set(desk.studio, owner.param("id")).rules[-1].id not in [
        r["id"] for r in sibling["rules"]
    ]


def test_a_name_in_use_is_asked_about_and_a_version_is_edited_and_deleted(desk):
    def address():
        return desk.studio.versions()["staging"].http.url

    owner = desk.visit("/models")
    for path in ("/first", "/second"):
        owner.dialog("Add a version")
        owner.type("Name", "staging")
        owner.type("Address", desk.server.url + path)
        owner.press("Save")
    owner.sees("Replace it, or change the name")
    assert address().endswith("/first")
    owner.press("Replace it")
    owner.sees("/v1/second")

    owner.dialog("Edit")
    owner.type("Address", "nowhere")
    owner.press("Save")
    owner.sees("The version: Address:")
    owner.type("Address", desk.server.url + "/third")
    owner.press("Save")
    owner.sees("/v1/third")
    owner.dialog("Delete")
    assert address().endswith("/third")
    owner.press("Delete")
    owner.misses("/v1/third")
    assert "staging" not in desk.studio.versions()


def test_a_double_click_removes_one_flag(desk):
    on = desk.set(3)
    for scenario in on.scenarios:
        review.flag(desk.studio, on.id, scenario.id, "ada", "Odd")
    owner = desk.visit(f"/set?id={on.id}&rule=flagged")
    for presses in (2, 1):
        owner.button("Remove the flag").click(click_count=presses, delay=150)
        owner.sees("Flag as doubtful")
        assert len(review.flags(desk.studio, on.id)) == presses
        owner.follow("S-02" if presses == 1 else "S-03")
        owner.sees("Flagged by ada")


def test_the_second_of_two_people_to_overrule_is_told_and_both_stay_on_record(desk):
    run = desk.run(desk.set(1), "F")
    ada, bo = (desk.visit(f"/conversation?run={run}&scenario=S-01") for _ in range(2))
    ada.overrule("The caller was known.", "Ada")
    ada.sees("The judge said: not met")
    bo.overrule("It was skipped.", "Bo", "Not met")
    bo.sees("Ada has just marked B1 as met")
    assert "Verify the customer first" in bo.page.get_by_role("dialog").inner_html()
    bo.press("Save")
    bo.sees("Earlier, Ada said met")
    assert desk.cli("runs", "show", run)["counts"]["failed"] == 1


def test_an_overrule_ends_with_the_transcript_that_it_was_about(desk):
    def details(*calls):
        return write_lines(desk.folder / "details.jsonl", [{"scenario_id": "S-01", "tool_calls": calls}])

    with JsonServer(chat_reply("Done.")) as agent:
        run = unseen_calls(desk, agent)
    desk.cli("runs", "details", run, details())
    owner = desk.visit(f"/conversation?run={run}&scenario=S-01")
    owner.overrule("I saw no such call.", "Ada", "Met")
    owner.sees("Confirmed")
    owner.go(f"/run?id={run}")
    owner.dialog("Upload details")
    owner.upload(
        "Details", "details.jsonl", (desk.folder / details({"name": "waive", "arguments": {}})).read_bytes()
    )
    owner.press("Upload and judge")
    owner.sees("1 failed")
    owner.go(f"/conversation?run={run}&scenario=S-01")
    owner.sees("The transcript has changed since a person decided this")


def test_a_details_template_is_offered_when_every_conversation_failed_on_its_words(desk):
    disclosures = [{"id": "D1", "values": ["99"]}, {"id": "D2", "values": [["finished", "over", "done"]]}]
    with JsonServer(chat_reply("Done.")) as agent:
        run = unseen_calls(desk, agent, disclosures=disclosures)
    owner = desk.visit(f"/run?id={run}")
    owner.sees("1 failed")
    owner.dialog("Upload details")
    assert json.loads(owner.download("Download a file to fill in"))["scenario_id"] == "S-01"
    owner.open(f"/conversation?run={run}&scenario=S-01")
    met = owner.page.locator(".verdict.passed").inner_text()
    assert "done" in met.lower() and "over" not in met


def test_items_that_an_outage_left_unjudged_are_judged_on_resuming(desk):
    polite = {"id": "B1", "text": "The agent answers the question."}
    set_id = import_scenarios(
        desk.folder, [fee_scenario(1, disclosures=[{"id": "D1", "values": ["99"]}], behaviors=[polite])]
    )
    desk.server.answer = lambda request: 500
    run = desk.cli("run", set_id)["id"]
    owner = desk.visit(f"/run?id={run}")
    owner.sees("The judge left 1 item without an answer")
    desk.server.answer = every_role
    owner.press("Resume")
    owner.sees("Next, run another version")
    assert [verdict.met for verdict in lookup.find_run(desk.studio, run).conversations[0].verdicts] == [
        False,
        True,
    ]


def test_a_rerun_that_is_refused_leaves_the_run_finished(desk):
    desk.configure("def talk(case):\n    raise ValueError('broken')\n")
    run = desk.cli("run", import_scenarios(desk.folder, 1), code=5)["id"]
    desk.configure()
    owner = desk.visit(f"/run?id={run}")
    owner.press("Rerun errors")
    owner.sees("file was edited")
    assert lookup.run_entry(desk.studio, run).status == "finished"
    owner.follow("New run")
    owner.sees("Start run")
