"""release.yaml: what a run must show before its version ships."""

from collections import Counter
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from policy_generator.base.documents import load_yaml
from policy_generator.base.errors import InputError, validated
from policy_generator.base.frozen import Frozen
from policy_generator.scenario import Text
from policy_studio.evidence.intervals import CONFIDENCE

RELEASE_FILE = "release.yaml"
MAX_RELEASE_MB = 1
RULE_PREFIX = "rule:"


def _a_number(value: object) -> object:
    """A blank would otherwise drop the check, and `no` would be read as 0."""
    if value is None or isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _a_share(value: float) -> float:
    if not 0 <= value < 1:
        raise ValueError(
            "expected a share from 0 to below 1, such as 0.8 for 80%. For no failures, use max_failures: 0"
        )
    return value


Share = Annotated[float, AfterValidator(_a_share)]
Number = BeforeValidator(_a_number)


class Requirement(Frozen):
    id: Text
    metric: Text
    min: Annotated[Share | None, Number] = None
    max_failures: Annotated[int | None, Field(ge=0), Number] = None
    max_drop: Annotated[Share | None, Number] = None
    across_revisions: bool = False
    """Whether `max_drop` may pair a baseline of another set, on the scenarios that both share."""

    @property
    def rule(self) -> str | None:
        """The policy rule that the metric names."""
        return self.metric.removeprefix(RULE_PREFIX).strip() if self.metric.startswith(RULE_PREFIX) else None

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        if self.metric not in ("pass_rate", "agent_errors") and not self.rule:
            raise ValueError(f'unknown "metric" {self.metric}. Use pass_rate, agent_errors or "rule:R-01"')
        if self.min is None and self.max_failures is None and self.max_drop is None:
            raise ValueError(f'{self.id} has no threshold. Give it "min", "max_failures" or "max_drop"')
        if self.metric == "agent_errors" and (self.min is not None or self.max_drop is not None):
            raise ValueError(
                'agent_errors is a count, so "min" and "max_drop" do not apply. Use "max_failures"'
            )
        if self.across_revisions and self.max_drop is None:
            raise ValueError(f'"across_revisions" goes with "max_drop". Give {self.id} that, or remove it')
        return self


class Release(Frozen):
    confidence_level: Annotated[float, Field(ge=0.5, lt=1), Number] = CONFIDENCE
    minimum_simulated_user_realism: Annotated[float, Field(gt=0, lt=1), Number] = 0.8
    require_validated_evaluators: bool = True
    rules: tuple[Requirement, ...] = ()
    exclude: tuple[Text, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _a_blank_list_is_empty(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {
            key: value for key, value in data.items() if value is not None or key not in ("rules", "exclude")
        }

    @model_validator(mode="after")
    def _ids_are_distinct(self) -> Self:
        for name, uses in Counter(requirement.id for requirement in self.rules).items():
            if uses > 1:
                raise ValueError(f'two "rules" have the "id" {name}. Give each its own')
        return self


def parse_release(text: str, name: str = RELEASE_FILE) -> Release:
    data = load_yaml(text, name)
    return validated(Release, {} if data is None else data, name)


def require_rules(release: Release) -> None:
    if not release.rules:
        raise InputError(
            f'{RELEASE_FILE}: "rules" is empty, so any run would pass. '
            "Add one, such as {id: overall, metric: pass_rate, min: 0.7}."
        )
