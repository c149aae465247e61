"""Errors that a user can fix. Their messages contain no post text and no secret."""


class UserError(Exception):
    """The command prints the message, without a traceback, and exits with `exit_code`."""

    exit_code = 1


class UsageError(UserError):
    """An invalid flag, setting or file name."""

    exit_code = 2


class UnavailableError(UserError):
    """The database or broker is down, busy or full. The same call may succeed later."""
