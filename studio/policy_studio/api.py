"""Policy Studio from Python. Each method does what its command does, and returns its JSON typed."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Self

from policy_generator.base.documents import DEFAULT_ENCODING
from policy_generator.base.errors import InputError, validated
from policy_generator.inputs.records import MAX_RECORDS_MB
from policy_generator.playbook.file import MAX_PLAYBOOK_MB
from policy_studio.evidence.comparison import Comparison
from policy_studio.evidence.gate import Gate
from policy_studio.logs.files import Log
from policy_studio.workflows.audits.plan import AuditRequest, plan_audit, store_audit
from policy_studio.workflows.git.run_folder import import_run
from policy_studio.workflows.project import lookup, studio
from policy_studio.workflows.release.compare import compare
from policy_studio.workflows.release.gate import gate
from policy_studio.workflows.release.requirements import load_run
from policy_studio.workflows.reports.documents import (
    RunResult,
    SetResult,
    conversation_results,
    run_heading,
    set_result,
)
from policy_studio.workflows.runs.plan import RunRequest
from policy_studio.workflows.runs.start import resume_run, start_run
from policy_studio.workflows.runs.tags import run_named
from policy_studio.workflows.sets.create import generate_set, plan_set, store_plan
from policy_studio.workflows.sets.imports import import_path
from policy_studio.workflows.sets.sources import Source, read_policies, read_policy, read_tools

__all__ = ["Comparison", "Gate", "InputError", "RunResult", "SetResult", "Studio"]

File = str | PathLike[str]


class Studio:
    """Bad input raises InputError. Work that stops short is returned, with its `status` and the cause.

    Wherever a run is named, KEY=VALUE means the newest finished run with that tag.
    """

    def __init__(self, opened: studio.Studio) -> None:
        self._studio = opened

    @classmethod
    def open(cls, config: File | None = None, *, app: str | None = None) -> Self:
        """`config` is a studio.yaml or its folder. By default, the working directory."""
        return cls(studio.Studio.open(_path(config), app))

    def create_set(
        self,
        policy: File | Sequence[File],
        tools: File | None = None,
        *,
        records: File | None = None,
        playbook: File | None = None,
        count: int | None = None,
        now: str | None = None,
        revises: str | None = None,
        model: str | None = None,
        name: str | None = None,
        max_cost: float | None = None,
        encoding: str = DEFAULT_ENCODING,
    ) -> SetResult:
        plan = plan_set(
            self._studio,
            read_policies([Path(file) for file in _several(policy)], encoding),
            read_tools(_path(tools), encoding),
            Source.read(Path(records), MAX_RECORDS_MB, encoding) if records else None,
            playbook=Source.read(Path(playbook), MAX_PLAYBOOK_MB, encoding) if playbook else None,
            count=count,
            now=now,
            revises=revises,
            model=model,
            name=name,
            max_cost=max_cost,
        )
        return self.resume_set(store_plan(self._studio, plan))

    def resume_set(self, set_id: str, *, max_cost: float | None = None) -> SetResult:
        _apart(
            lambda: generate_set(self._studio, set_id, max_cost=max_cost),
            lambda: lookup.cancel_set(self._studio, set_id),
        )
        return self.get_set(set_id)

    def import_set(self, path: File, tools: File | None = None, *, revises: str | None = None) -> SetResult:
        """From a file of scenarios, or from an exported folder."""
        return self.get_set(import_path(self._studio, Path(path), _path(tools), revises=revises).id)

    def get_set(self, set_id: str) -> SetResult:
        return set_result(self._studio, set_id)

    def run(
        self,
        set_id: str,
        version: str | None = None,
        *,
        scenarios: Sequence[str] = (),
        rules: Sequence[str] = (),
        replicates: int | None = None,
        concurrency: int | None = None,
        user_model: str | None = None,
        judge_model: str | None = None,
        audit: bool | None = None,
        tags: Mapping[str, str] | None = None,
        max_cost: float | None = None,
    ) -> RunResult:
        asked = {
            "version": version,
            "scenarios": scenarios,
            "rules": rules,
            "replicates": replicates,
            "concurrency": concurrency,
            "user_model": user_model,
            "judge_model": judge_model,
            "audit": audit,
            "tags": tags or {},
            "max_cost": max_cost,
        }
        request = validated(RunRequest, asked, "The run")
        stored: list[str] = []
        _apart(
            lambda: start_run(self._studio, set_id, request, on_stored=stored.append),
            lambda: lookup.cancel_run(self._studio, stored[0]) if stored else None,
        )
        return self.get_run(stored[0])

    def resume_run(self, run: str, *, max_cost: float | None = None) -> RunResult:
        run_id = run_named(self._studio, run)
        _apart(
            lambda: resume_run(self._studio, run_id, max_cost=max_cost),
            lambda: lookup.cancel_run(self._studio, run_id),
        )
        return self.get_run(run_id)

    def import_run(self, folder: File) -> RunResult:
        """From a folder that `runs export` wrote."""
        return self.get_run(import_run(self._studio, Path(folder)).run_id)

    def get_run(self, run: str) -> RunResult:
        found, simulation_set = load_run(self._studio, run_named(self._studio, run))
        conversations = tuple(conversation_results(self._studio, found))
        return run_heading(self._studio, found, simulation_set).model_copy(
            update={"conversations": conversations}
        )

    def audit(
        self,
        log: File,
        set_id: str | None = None,
        *,
        policy: File | None = None,
        tools: File | None = None,
        sample: int | None = None,
        now: str | None = None,
        judge_model: str | None = None,
        tags: Mapping[str, str] | None = None,
        max_cost: float | None = None,
        encoding: str = DEFAULT_ENCODING,
    ) -> RunResult:
        asked = {
            "sample": sample,
            "now": now,
            "judge_model": judge_model,
            "tags": tags or {},
            "max_cost": max_cost,
        }
        stored: list[str] = []

        def store() -> None:
            plan = plan_audit(
                self._studio,
                Log.at(Path(log), encoding),
                validated(AuditRequest, asked, "The audit"),
                set_id=set_id,
                policy=read_policy(_path(policy), encoding),
                tools=read_tools(_path(tools), encoding),
            )
            stored.append(store_audit(self._studio, plan))

        _apart(store, lambda: None)
        return self.resume_run(stored[0])

    def compare(self, baseline: str, candidate: str) -> Comparison:
        return compare(self._studio, run_named(self._studio, baseline), run_named(self._studio, candidate))

    def gate(self, run: str, baseline: str | None = None) -> Gate:
        return gate(
            self._studio, run_named(self._studio, run), baseline and run_named(self._studio, baseline)
        )


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def _several(files: File | Sequence[File]) -> Sequence[File]:
    return [files] if isinstance(files, str | PathLike) else files


def _apart(work: Callable[[], object], cancel: Callable[[], object]) -> None:
    """The work starts an event loop. A notebook's thread has one already, so there it gets a thread."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as pool:
            try:
                pool.submit(work).result()
            except KeyboardInterrupt:
                cancel()
                raise
        return
    work()
