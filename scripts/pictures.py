"""Retake the manual's pictures, from the recorded example.

    python scripts/pictures.py [--studio FOLDER] [--every-page OUT]

With --every-page it takes each page whole instead, at 1280 and 390 pixels, light and dark.
"""

import argparse
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from policy_studio.workflows.project import lookup, overview  # noqa: E402
from policy_studio.workflows.project.recording import open_example  # noqa: E402
from policy_studio.workflows.project.studio import Studio  # noqa: E402
from support.browser import App, Visitor, chromium  # noqa: E402

IN_THE_MANUAL = ("playbook", "results", "conversation", "compare")
HEIGHT, TALLEST = 1250, 3000


def pages(studio):
    runs = lookup.list_runs(studio)
    run = next(run for run in runs if run.simulated_user and run.counts["failed"] and not run.replays)
    failed = next(c for c in lookup.find_run(studio, run.id).conversations if c.status == "failed")
    pair = f"baseline={overview.usual_baseline(studio, run) or 'none'}&candidate={run.id}"
    talk = f"scenario={failed.scenario_id}&replicate={failed.replicate}"
    found = {
        "sets": f"/?app={studio.application}",
        "new-set": f"/new-set?revises={run.set_id}",
        "scenarios": f"/set?id={run.set_id}",
        "playbook": f"/set?id={run.set_id}&tab=playbook",
        "policy": f"/set?id={run.set_id}&tab=policy",
        "tools": f"/set?id={run.set_id}&tab=tools",
        "runs": f"/set?id={run.set_id}&tab=runs",
        "correct": f"/scenario?set={run.set_id}&id={failed.scenario_id}",
        "new-run": f"/new-run?set={run.set_id}",
        "results": f"/run?id={run.id}",
        "conversation": f"/conversation?run={run.id}&{talk}",
        "compare": f"/compare?{pair}",
        "release-rules": f"/release-rules?{pair}",
        "trend": f"/trend?set={run.set_id}",
        "realism": f"/realism?run={run.id}",
        **{name: f"/{name}?app={studio.application}" for name in ("audits", "new-audit", "models")},
    }
    audit = next((run for run in runs if run.audit), None)
    return found | {"audit": f"/run?id={audit.id}"} if audit else found


def take(visitor, path, file, whole):
    page, size = visitor.page, visitor.page.viewport_size
    visitor.go("/set?id=none")
    visitor.sees("There is nothing at this address")
    visitor.go(path)
    visitor.misses("There is nothing at this address")
    if whole:
        height = page.locator(".stMainBlockContainer").bounding_box()["height"]
        page.set_viewport_size(size | {"height": int(min(max(height, size["height"]), TALLEST))})
    page.locator('[data-testid="stSkeleton"]').first.wait_for(state="detached")
    page.screenshot(path=file)
    page.set_viewport_size(size)


def main(folder, out):
    with TemporaryDirectory() as empty, App(folder or Path(empty)) as app, chromium() as browser:
        example = None if folder else open_example(Path(empty, ".policy-studio"))
        paths = pages(example.studio if example else Studio.open(folder))
        for width, theme in product((1280, 390), ("light", "dark")) if out else [(1280, "light")]:
            visitor = Visitor(browser, app.url, width, HEIGHT, color_scheme=theme)
            visitor.open()
            for name in paths if out else IN_THE_MANUAL:
                file = (
                    out / f"{name}-{width}-{theme}.png" if out else ROOT / "docs" / "images" / f"{name}.png"
                )
                take(visitor, paths[name] + "&recorded=yes" * bool(example), file, whole=bool(out))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studio", type=Path, help="take them from this folder's studio instead")
    parser.add_argument("--every-page", type=Path, metavar="OUT", help="the folder to write to")
    given = parser.parse_args()
    main(given.studio, given.every_page)
