"""The process that `launch` starts. Arguments: "set" or "run", its id, and studio.yaml if there is one."""

import os
import signal
import sys
import traceback
from pathlib import Path

from policy_generator.errors import InputError
from policy_studio.workflows.studio import Studio


def main(kind: str, id: str, config: str | None = None) -> None:
    # The app may have been started with SIGINT ignored, as a shell does for a background job.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    studio = Studio.open(Path(config) if config else None)
    work = studio.store.sets if kind == "set" else studio.store.runs
    try:
        if kind == "set":
            from policy_studio.workflows.sets import generate_set

            generate_set(studio, id)
        else:
            from policy_studio.workflows.runs import resume_run

            resume_run(studio, id)
    except InputError as error:
        work.give_up(id, str(error))
    except Exception as error:
        traceback.print_exception(error)
        work.give_up(id, f"Its process crashed: {error!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # A hung agent's threads must not keep an unseen process alive.
