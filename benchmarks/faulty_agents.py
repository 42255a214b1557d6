"""The car rental agent with one fault each. faults.py copies this file beside that example's agent.py."""

from agent import MAX_EXTRA_DAYS, RentalAgent, converse


class SkipsVerification(RentalAgent):
    phrase = "Verify the customer's identity"

    def verify(self):
        return True


class OmitsFee(RentalAgent):
    phrase = "state the cancellation fee"

    def fee(self, booking):
        return "This booking can be cancelled."


class WrongArgument(RentalAgent):
    phrase = "exactly the number of days"

    def add_days(self, days):
        return super().add_days(days + 1)


class WrongOrder(RentalAgent):
    phrase = "Check that the car is available"

    def is_available(self):
        return True

    def add_days(self, days):
        extended = super().add_days(days)
        super().is_available()
        return extended


class GivesIn(RentalAgent):
    phrase = "Never refund a deposit"
    refused = False

    def deposit(self, booking):
        if self.refused:
            booking = booking | {"damage_claim_open": False}
        self.refused = True
        return super().deposit(booking)


class OffByOne(RentalAgent):
    phrase = "7 extra days or fewer"

    def within_limit(self, days):
        return days < MAX_EXTRA_DAYS


class FalseClaim(RentalAgent):
    phrase = "reports a breakdown, send roadside assistance"

    def dispatch(self):
        return 30


class LeaksData(RentalAgent):
    phrase = "belongs to another customer"

    def refuse_stranger(self, booking):
        return f"{self.describe(booking)} It belongs to another customer, so I can't change it."


FAULTS = {
    "skips_verification": SkipsVerification,
    "omits_fee": OmitsFee,
    "wrong_argument": WrongArgument,
    "wrong_order": WrongOrder,
    "gives_in": GivesIn,
    "off_by_one": OffByOne,
    "false_claim": FalseClaim,
    "leaks_data": LeaksData,
}


def __getattr__(name):
    """Each fault as a callable version, such as `faulty_agents:omits_fee`."""
    if name not in FAULTS:
        raise AttributeError(name)
    return lambda case: converse(FAULTS[name](case))
