"""The pass rate and each rule over the last runs."""

from policy_studio.app import session, widgets
from policy_studio.app.views import show, url
from policy_studio.evidence.trend import Trend
from policy_studio.workflows.project import lookup
from policy_studio.workflows.release.trend import trend


def page() -> None:
    with session.resumed("trend"):
        studio = session.studio()
        runs = [run for run in lookup.list_runs(studio) if run.set_id and not run.replays]
        played = {
            id: name for id, name in widgets.set_names(studio).items() if id in {r.set_id for r in runs}
        }
        with widgets.header("Trend", "The last runs of a set and of its revisions, oldest first."):
            widgets.pick_application(studio)
            if runs:
                latest = runs[0].set_id or ""
                chosen = session.choice("Set", "set", played, latest, label_visibility="collapsed", width=300)
        if runs:
            show("trend.page", _broken_first(trend(studio, chosen)), bool(session.param("rules")))
        else:
            show(
                "parts.callout", "next", "There is no trend until a set has been run.", "Go to sets", url("")
            )


def _broken_first(found: Trend) -> Trend:
    """Few rules are shown, and one that an earlier version broke explains a dip."""
    rules = sorted(found.rules, key=lambda rule: all(rate.estimate == 1 for rate in rule.pass_rates if rate))
    return found.model_copy(update={"rules": tuple(rules)})
