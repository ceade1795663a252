"""The one failure of setting up."""

from skillsyncd.records.failures import Refused


class SetupError(Refused):
    """Nothing was changed. The sentence says why, and what to do next."""
