"""The recorded example."""

import pytest

from policy_generator.base.errors import InputError
from policy_studio.results.runs import Stamp
from policy_studio.workflows.labels import draws
from policy_studio.workflows.project import lookup
from policy_studio.workflows.project.recording import open_example, record


def test_a_recording_opens_apart_from_the_users_studio_and_without_its_labels(desk, tmp_path):
    on = desk.set(3)
    runs = [desk.run(on, "PPP"), desk.run(on, "PFF", "v2")]
    draws.label(desk.studio, draws.draw(desk.studio, runs[0], 3).cards[0].id, True)
    record(desk.studio, runs, tmp_path / "recorded", note="Scripted.")
    with pytest.raises(InputError, match="weak model"):
        weak = Stamp(name="small", settings={"capability": "weak"})
        record(desk.studio, [desk.run(on, "PPP", judge=weak)], tmp_path / "recorded")

    example = open_example(tmp_path / "home", tmp_path / "recorded")
    assert [run.id for run in lookup.list_runs(example.studio)] == ["run-2", "run-1"]
    assert example.models == {"small": ["simulated user"], "big": ["judge"]}
    assert example.note == "Scripted."
    assert (example.comparison.regressed, example.cause.count) == (("S-02", "S-03"), 2)
    assert draws.draw_of(example.studio, "run-1") is None
