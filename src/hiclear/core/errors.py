"""The exceptions. Each message is one line with the file or parameter, the value found, and the remedy."""


class HiclearError(Exception):
    """Any error that the user can act on."""


class InputError(HiclearError, ValueError):
    """A file, array or option that cannot be used."""


class EmptyError(InputError):
    """A text file with no rows."""


class LimitError(InputError):
    """Input past one of the sizes in `hiclear.core.limits`."""


class MovedError(InputError):
    """An input of a stored result that is gone, or has changed since."""


class OutputError(HiclearError):
    """A result that cannot be written, or would overwrite something."""


class WorkerError(HiclearError):
    """A worker died, or a cluster cannot be reached."""


class ConvergenceError(HiclearError):
    """An iterative solver did not converge."""
