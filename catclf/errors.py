"""The package's exceptions. Each message is one line: the file, the cause and the remedy."""


class CatclfError(Exception):
    """The base of every error that catclf raises."""


class ImageError(CatclfError):
    """One image, or one folder of images, cannot be read. Others may still be fine."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"

    def without_traceback(self) -> ImageError:
        """A copy to keep: the traceback of one that was raised holds the pixels."""
        return type(self)(self.path, self.reason)


class DataError(CatclfError):
    """A data set has no usable layout, labels or images."""


class ModelError(CatclfError):
    """A model file is missing, damaged or not catclf's."""


class OptionError(CatclfError):
    """A setting is out of range or does not apply."""


class TrainingError(CatclfError):
    """A solver diverged or did not converge."""


class SetupError(CatclfError):
    """An optional library, or a network's weights, cannot be had."""


class WriteError(CatclfError):
    """A file cannot be written, or must not be overwritten."""


def cause(error: BaseException) -> str:
    """Another library's exception as a short phrase for one of our messages."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.splitlines()[0].lower()
    return (str(error) or type(error).__name__).splitlines()[0]
