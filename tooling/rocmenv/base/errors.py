"""The one exception that reaches the user."""


class UserError(Exception):
    """Bad usage or config, or a job that could not start. Shown as a finding; the exit status is 2."""

    def __init__(
        self,
        code: str,
        message: str,
        fix: str | None = None,
        file: str | None = None,
        line: int | None = None,
        *,
        subject: str | None = None,
    ) -> None:
        """`subject` is the word of the user's that is wrong, by which its line in the config is found."""
        super().__init__(message)
        self.code, self.message, self.fix, self.file, self.line = code, message, fix, file, line
        self.subject = subject
