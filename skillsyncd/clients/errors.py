"""The one failure of setting up."""


class SetupError(Exception):
    """Nothing was changed. The sentence says why, and what to do next."""
