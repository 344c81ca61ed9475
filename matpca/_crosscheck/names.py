"""The name table: what the name of a variable says about its role."""

import itertools
import re

from matpca._functions.pca_result import PcaResult

OUTPUTS = PcaResult._fields

_INPUT_NAME = re.compile(r"x|(raw)?_?data|input|features|ingredients")
# Matched against each word of a name, and against each two adjacent words joined.
_HINT_BY_ROLE = {
    "reconstructed": r"recon(s|str\w*)?|denoised?|filtered|xhat|xrec",
    "residuals": r"resid(s|uals?)?",
    "explained": r"explained",
    "tsquared": r"tsquared?|tsq|hotelling",
    "latent": r"latents?|e(ig(en)?)?val(ue)?s|eig(en)?val(ue)?|evalue|pcvars",
    "score": r"scores?|projected|whitened|(pca|zca)white",
    "coeff": r"w?coeffs?|coefs|loadings?|e(ig(en)?)?vec(t|tor)?s?|eig(en)?faces?",
}
# Names such as absCoeff and reconError belong to functions of an output.
_FUNCTION_WORD = re.compile(r"abs|log|mean|avg|max|min|total|sum|num|idx|diff|err(or)?s?")
# Usual for eigenvalues, but for much else too.
_SPECTRUM_WORD = re.compile(
    r"lam|lamb?das?|ev|eigs?|eigen|variances?|[dsl]|cum(var|sum|ulative)?|pct|percent\w*|contrib\w*"
)
_PCA_WORD = re.compile(r".?pca|p?cs|pc|principal|reduced")
_COPY_WORDS = {"py", "python", "np", "numpy", "sklearn", "matlab", "port", "ported", "ref", "copy"}
_DATA_WORDS = f"(pca|x|data|train|faces?|img|image|vec|vector|{'|'.join(sorted(_COPY_WORDS))})*"
_MEAN_NAME = re.compile(f"{_DATA_WORDS}(mu|mean|avg|average){_DATA_WORDS}")
_INDEX = r"\([\d,]+\)|\{[\d,]+\}"
_TRAILING_INDICES = re.compile(f"({_INDEX})+$")


def get_base_name(path: str) -> str:
    """Return ``coeff`` for ``run.mat:s.coeff{2}``."""
    return re.split(r"[.:/\\]", _TRAILING_INDICES.sub("", path))[-1]


def remove_indices(path: str) -> str:
    """Return ``s().U{}`` for ``s(2).U{3}``."""
    return re.sub(r"(?<=[({])[\d,]+", "", path)


def get_indices(path: str) -> str:
    """Return ``2,3`` for ``s(2).U{3}``."""
    return ",".join(index[1:-1] for index in re.findall(_INDEX, path))


def get_container(path: str) -> str:
    """Return ``run.mat:s(2).`` for ``run.mat:s(2).coeff``, and ``{2}`` for ``coeff{2}``."""
    prefix, _, suffix = path.rpartition(get_base_name(path) or path)
    return prefix + suffix


def is_struct_field(path: str) -> bool:
    return "." in get_container(path).rpartition(":")[2]


def get_named_role(path: str) -> str | None:
    """Return the output that has this name in MATLAB. princomp's documentation has ``tsquare``."""
    name = get_base_name(path).lower()
    name = "tsquared" if name == "tsquare" else name
    return name if name in OUTPUTS else None


def split_words(path: str) -> list[str]:
    """Split the base name into lower-case words, without digits."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", get_base_name(path))
    return [word.lower() for word in words]


def get_role_hint(words: list[str]) -> str | None:
    """Return the role that a name such as ``coeff_py`` or ``eigVals`` suggests."""
    if any(map(_FUNCTION_WORD.fullmatch, words)):
        return None
    words = [*words, *map("".join, itertools.pairwise(words))]
    for role, pattern in _HINT_BY_ROLE.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return role
    return None


def is_input_name(path: str) -> bool:
    return _INPUT_NAME.fullmatch(get_base_name(path).lower()) is not None


def is_mean_name(path: str) -> bool:
    """Test for the name of the mean of all the data, and not that of a class or a test set."""
    is_numbered = re.search(r"\d", path.rpartition(":")[2])
    return not is_numbered and _MEAN_NAME.fullmatch("".join(split_words(path))) is not None


def is_spectrum_name(words: list[str]) -> bool:
    """Test the whole name or, for a word of several letters, any part of it."""
    return any(_SPECTRUM_WORD.fullmatch(w) and (len(w) > 1 or len(words) == 1) for w in words)


def has_pca_word(words: list[str]) -> bool:
    return any(map(_PCA_WORD.fullmatch, words))


def has_copy_word(words: list[str]) -> bool:
    """Test for a word such as ``py`` in ``score_py``."""
    return not _COPY_WORDS.isdisjoint(words)
