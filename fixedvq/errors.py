"""What the product raises and warns with when the fault is in its input."""


class InputError(ValueError):
    """A file, setting or array that cannot be used. The message is one line: the cause, then the cure."""


class InputWarning(UserWarning):
    """Input that was used, but that the user should know about."""


class TooLittleSpeech(InputError):
    """A recording is readable, but holds too little speech to enrol. Commands exit with status 3."""


class NoExecutableMemory(RuntimeError):
    """The system will not run compiled kernels. No input is at fault, so nothing that blames one may catch this."""
