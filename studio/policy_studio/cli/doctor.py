"""`doctor`."""

from enum import StrEnum
from typing import Annotated

import typer

from policy_studio.cli.command import Exit, Invocation, Result
from policy_studio.cli.judging import JudgeModel
from policy_studio.cli.output import styled, table

_COLOURS = {"ok": "green", "weak": "yellow", "failed": "bold red"}


class Exam(StrEnum):
    GENERATOR = "generator"
    SIMULATED_USER = "simulated_user"
    JUDGE = "judge"
    NONE = "none"


def doctor(
    invocation: Invocation,
    exam: Annotated[list[Exam] | None, typer.Option(help="Examine only this role, or none.")] = None,
    user_model: Annotated[str | None, typer.Option(help="The simulated user's model, by name.")] = None,
    judge_model: JudgeModel = None,
) -> Result:
    """Check the configuration and each model's connection, and give each role a short exam."""
    from policy_studio.workflows.project.doctor import ROLES, check_configuration, check_models

    studio = invocation.studio
    roles = [role for role in ROLES if not exam or role in exam]
    checks = check_configuration(studio) + check_models(
        studio, roles, {"simulated_user": user_model, "judge": judge_model}, invocation.progress
    )
    ok = all(check.status != "failed" for check in checks)
    rows = [(check.name, styled(check.status, _COLOURS[check.status]), check.detail) for check in checks]
    text = [table(("Check", "Result", "Detail"), rows)]
    return Result({"ok": ok, "checks": checks}, text, Exit.DONE if ok else Exit.BAD_INPUT)
