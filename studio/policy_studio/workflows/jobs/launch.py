"""Long work for the browser: stored at once, then done by a process that outlives the tab and the app."""

import subprocess
import sys
import threading
from pathlib import Path

from policy_studio.providers.connect import connect
from policy_studio.store.work import Work
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.plan import RunRequest, plan_run
from policy_studio.workflows.sets.create import SetPlan, store_plan

_ONE_AT_A_TIME = ("launch", 60)
"""A lock and how long to wait for it, so that the second of two clicks finds what the first one started."""


def launch_set(studio: Studio, plan: SetPlan) -> str:
    """The id of the set that is being generated from `plan`."""
    sets = studio.store.sets
    inputs = {"name", "policy", "tools", "revises"}
    asked = (plan.request.model_dump(mode="json"), plan.draft.model_dump(include=inputs))
    with studio.store.locks.holding(*_ONE_AT_A_TIME):
        for id in (entry.id for entry in sets.entries(studio.application) if entry.status == "generating"):
            if (sets.request(id), sets.get(id).model_dump(include=inputs)) == asked:
                return id
        return _spawn(studio, sets, store_plan(studio, plan), "generate")


def launch_run(studio: Studio, set_id: str, request: RunRequest) -> str:
    """The id of the run that is doing what `request` asks. The user's code is not imported here."""
    runs = studio.store.runs
    draft, request = plan_run(studio, set_id, request)
    connect(
        studio.model("simulated_user", request.user_model)
    )  # A missing key is reported before there is a run.
    connect(studio.model("judge", request.judge_model))
    asked = request.model_dump(mode="json")
    with studio.store.locks.holding(*_ONE_AT_A_TIME):
        for entry in runs.entries(studio.application, set_id):
            if entry.status == "running" and runs.request(entry.id) == asked:
                return entry.id
        return _spawn(studio, runs, runs.create(draft, asked), "run")


def relaunch_set(studio: Studio, set_id: str, max_cost: float | None = None) -> None:
    """Resume a set that ended in an error."""
    sets = studio.store.sets
    with studio.store.locks.holding(*_ONE_AT_A_TIME):
        if sets.get(set_id, scenarios=False).status == "error":
            if max_cost:
                sets.set_cap(set_id, max_cost)
            sets.launch(set_id)
            _spawn(studio, sets, set_id, "generate")


def relaunch_run(studio: Studio, run_id: str, max_cost: float | None = None) -> None:
    """Resume a run that nobody is working on, and run its errors again."""
    runs = studio.store.runs
    with studio.store.locks.holding(*_ONE_AT_A_TIME):
        run = runs.entry(run_id)
        undone = run.status == "stopped" or run.by_status.keys() & {"error", "judging"}
        if run.status != "running" and (undone or studio.store.conversations.partly_judged(run_id)):
            if max_cost:
                runs.set_cap(run_id, max_cost)
            runs.launch(run_id)
            _spawn(studio, runs, run_id, "run")


def launch_judging(studio: Studio, run_id: str) -> None:
    """Judge the run's conversations that wait for it. Nothing is played, and no error is run again."""
    runs = studio.store.runs
    with studio.store.locks.holding(*_ONE_AT_A_TIME):
        run = runs.entry(run_id)
        if run.status != "running" and "judging" in run.by_status:
            runs.launch(run_id)
            _spawn(studio, runs, run_id, "judge")


def _spawn(studio: Studio, work: Work, id: str, job: str) -> str:
    log = studio.home / "logs" / f"{id}.log"
    config = [str(studio.config.path)] if studio.config.path.exists() else []
    try:
        log.parent.mkdir(exist_ok=True)
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", f"{__package__}.background", job, id, *config],
                cwd=studio.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
    except OSError as error:
        work.give_up(id, f"Its process could not be started: {error}.")
    else:
        threading.Thread(target=_reap, args=(process, work, id, log), daemon=True).start()
    return id


def _reap(process: subprocess.Popen[bytes], work: Work, id: str, log: Path) -> None:
    """Record the cause when the process dies without having recorded one."""
    if code := process.wait():
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        work.give_up(
            id, f"Its process {how}." + (f" What it printed is in {log}." if log.stat().st_size else "")
        )
