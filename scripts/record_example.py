"""Make a studio's runs the recorded example that an empty studio opens.

    python scripts/record_example.py FOLDER run-1 run-2 run-3 [--note TEXT]

Name a run of a good version, a later run of a faulty one on the same set, and an audit.
"""

import argparse
import sys
from pathlib import Path

from policy_generator.base.errors import InputError
from policy_studio.workflows.project.recording import SHIPPED, record
from policy_studio.workflows.project.studio import Studio

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "folder", type=Path, help="the folder of the studio.yaml that the runs were made with"
    )
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--note", default="", help="what the models' names do not tell of how it was made")
    given = parser.parse_args()
    try:
        record(Studio.open(given.folder), given.runs, note=given.note)
    except InputError as error:
        sys.exit(str(error))
    print(f"Recorded in {SHIPPED}.")
