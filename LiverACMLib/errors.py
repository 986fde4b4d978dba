"""The one error that users are expected to meet."""


class InputError(ValueError):
    """An input that LiverACM refuses. The message is one line that names the cause and the remedy."""
