"""Error messages for the optional dependencies."""


def find_root_cause(error: BaseException) -> BaseException:
    """Follow `__cause__`, because transformers wraps import errors in a generic one."""
    return find_root_cause(error.__cause__) if error.__cause__ else error


def describe_import_failure(error: BaseException, extra: str | None = None) -> str:
    """Return the root cause of `error`, and the command that installs adrwatch with `extra`."""
    cause = find_root_cause(error)
    project = f".[{extra}]" if extra else "."
    return (
        f"{type(cause).__name__}: {cause}\n"
        f'In the adrwatch checkout, run: pip install --upgrade "{project}"'
    )
