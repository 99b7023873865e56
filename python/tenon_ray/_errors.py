class TenonError(Exception):
    """The host could not start, or could not run a batch."""


class HostDiedError(TenonError):
    """The host went away before it answered."""
