"""The warning for draws that no published or saved output of MATLAB confirms."""

from matpca._calling.errors import emit_warning

NOT_ESTABLISHED = "matpca:random:NotEstablished"
NOT_ESTABLISHED_SUFFIX = "; this draw and later ones may differ from MATLAB's."


def warn_not_established(subject: str) -> None:
    emit_warning(NOT_ESTABLISHED, f"{subject} is not established{NOT_ESTABLISHED_SUFFIX}")
