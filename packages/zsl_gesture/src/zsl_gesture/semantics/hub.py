"""Word vectors by name from the Hugging Face hub, whose cache serves them again, also offline."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hidden_state_tools.console import log
from hidden_state_tools.errors import UserError, in_brief

_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(:.+)?")
_ENDINGS = (".bin", ".bin.gz", ".vec", ".vec.gz", ".txt", ".txt.gz", ".model", ".kv")


def is_hub_name(source: str) -> bool:
    """`OWNER/NAME` or `OWNER/NAME:FILE`. A mistyped path of a vector file is none, and so is sent nowhere."""
    name = _NAME.fullmatch(source)
    return name is not None and not Path(source).exists() and not name["repository"].endswith(_ENDINGS)


def fetch_vectors(source: str) -> Path:
    from huggingface_hub import snapshot_download

    repository, _, file = source.partition(":")
    patterns = [file] if file else [f"*{ending}" for ending in _ENDINGS]
    log.info("Word vectors: %s from the Hugging Face hub, or from its cache", repository)
    with hub_errors(source):
        # gensim keeps a large model's vectors in a file beside it.
        folder = Path(snapshot_download(repository, allow_patterns=[*patterns, f"{file or '*'}.vectors.npy"]))
    files = sorted(path for pattern in patterns for path in folder.glob(pattern))
    if len(files) != 1:
        found = f"several: {', '.join(path.name for path in files)}" if files else "none"
        raise UserError(f"'{source}' should give one file of word vectors, and gives {found}. Write {repository}:FILE.")
    return files[0]


@contextmanager
def hub_errors(source: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client and its HTTP library raise types of their own.
        raise UserError(
            f"'{source}' could be loaded neither from disk nor from the Hugging Face hub "
            f"({in_brief(error)}). Check the name and the connection."
        ) from None
