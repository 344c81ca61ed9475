"""Construct the errors of `matpca.legacy`."""

from matpca._calling.errors import MatpcaError


def make_legacy_error(kind: str, message: str) -> MatpcaError:
    return MatpcaError(f"matpca:legacy:{kind}", message)


def make_unsupported_error(function_name: str, form: str) -> MatpcaError:
    """Create the error for a `form` of a MATLAB function that has no verified stand-in."""
    return make_legacy_error(
        "Unsupported",
        f"{function_name}: {form} is not supported; run the script in MATLAB with matpca "
        "instrument.",
    )
