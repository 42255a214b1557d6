"""The process that `launch` starts. Arguments: a job, a set or run, and studio.yaml if there is one."""

import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from policy_generator.base.errors import InputError
from policy_studio.workflows.jobs.signals import interrupt_when_told_to_stop
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.rejudge import judge_stored
from policy_studio.workflows.runs.start import resume_run
from policy_studio.workflows.sets.create import generate_set

_JOBS: dict[str, Callable[[Studio, str], object]] = {
    "generate": generate_set,
    "run": resume_run,
    "judge": judge_stored,
}


def main(job: str, id: str, config: str | None = None) -> None:
    interrupt_when_told_to_stop()
    studio = Studio.open(Path(config) if config else None)
    work = studio.store.sets if job == "generate" else studio.store.runs
    try:
        _JOBS[job](studio, id)
    except InputError as error:
        work.refuse(id, str(error))
    except Exception as error:
        traceback.print_exception(error)
        work.give_up(id, f"Its process crashed: {error!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # A hung agent's threads must not keep an unseen process alive.
