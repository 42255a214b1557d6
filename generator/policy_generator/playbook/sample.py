"""Records made from a playbook's template, and the values that its knobs can take."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta
from functools import cache
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

from policy_generator.playbook.expressions import ExpressionError
from policy_generator.playbook.scope import Scope
from policy_generator.playbook.tables import Tables
from policy_generator.playbook.types import Options, Playbook, Range

if TYPE_CHECKING:
    from faker import Faker

SHORT_RANGE = 8
"""A range of no more steps than this is tried whole."""
MAX_SAMPLE_RECORDS = 300
EARLIEST_BIRTH = date(1955, 1, 1)


def options_of(options: Options, scope: Scope, limits: Collection[float]) -> Sequence[Any]:
    """The ordinary value first."""
    if isinstance(options, Range):
        return _numbers(options, limits)
    if not isinstance(options, str):
        return options
    if not isinstance(found := scope.value(options), list):
        raise ExpressionError(f"`{options}` must give a list of options")
    return found


def _numbers(span: Range, limits: Collection[float]) -> list[float]:
    steps = int((span.max - span.min) / span.step)
    if span.avoid_limits:
        near = [limit + side * span.step / 2 for limit in limits for side in (-1, 1)]
    elif steps <= SHORT_RANGE:
        near = [span.min + step * span.step for step in range(steps)]
    else:
        near = [limit + side * span.step for limit in limits for side in (0, -1, 1)]
    within = [round(n, 6) for n in (span.usual, *near, span.min, span.max) if span.min <= n <= span.max]
    return list(dict.fromkeys(int(n) if n == int(n) else n for n in within))


@cache
def faker_for(locale: str) -> "Faker":
    from faker import Faker

    return Faker(locale, use_weighting=False)


def people_and_ids(playbook: Playbook, seed: str) -> dict[str, Any]:
    """The people and identifiers of one scenario."""
    fake = faker_for(playbook.locale)
    fake.seed_instance(seed)
    ids = {name: _identifier(fake, form) for name, form in playbook.sample.ids.items()}
    return {"person": _person(fake), "other": _person(fake), **ids}


def _identifier(fake: "Faker", form: str) -> str:
    """With no leading zero, so that it survives being read as a number."""
    return fake.bothify(form.replace("#", "%", 1), letters=ascii_uppercase)


def _person(fake: "Faker") -> dict[str, str]:
    first, last = fake.first_name(), fake.last_name()
    family_first = not fake.name().isascii() and " " not in fake.name()
    handle = f"{first}.{last}".lower() if (first + last).isascii() else fake.user_name()
    return {
        "first_name": first,
        "last_name": last,
        "name": f"{last}{first}" if family_first else f"{first} {last}",
        "email": f"{handle.replace(' ', '')}{fake.numerify('%#')}@example.com",
        "birth_date": (EARLIEST_BIRTH + timedelta(days=fake.random_int(0, 16_000))).isoformat(),
        "street": fake.street_address(),
        "city": fake.city(),
        "postcode": fake.postcode(),
    }


def sample_scope(playbook: Playbook, people: Mapping[str, Any], knobs: Mapping[str, Any]) -> Scope:
    return Scope({"now": playbook.now, **people, **knobs}, None, playbook.sample.let)


def sample_tables(playbook: Playbook, scope: Scope) -> Tables:
    database = {}
    for table, template in playbook.sample.records.items():
        rows = _filled(template, scope)
        if not isinstance(rows, list) or not all(isinstance(row, dict | None) for row in rows):
            raise ExpressionError(f"sample.records.{table} must be a list of records")
        if len(rows) > MAX_SAMPLE_RECORDS:
            raise ExpressionError(f"sample.records.{table} is past the limit of {MAX_SAMPLE_RECORDS} records")
        database[table] = [row for row in rows if row]
    try:
        return Tables(playbook.keys, database)
    except ValueError as error:
        raise ExpressionError(f"sample.records: {error}") from None


def _filled(template: Any, scope: Scope) -> Any:
    if isinstance(template, str):
        return scope.value(template[1:]) if template.startswith("=") else template
    if isinstance(template, dict):
        return {str(_filled(key, scope)): _filled(part, scope) for key, part in template.items()}
    return [_filled(part, scope) for part in template] if isinstance(template, list) else template
