"""Vectors of words and phrases from a sentence encoder, an optional extra."""

from collections.abc import Sequence

from hidden_state_tools.errors import UserError
from zsl_gesture.semantics.hub import hub_errors
from zsl_gesture.semantics.lexicon import Vocabulary


def encode_phrases(encoder: str, phrases: Sequence[str]) -> Vocabulary:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise UserError(
            "A sentence encoder needs the extra 'sentences'. In the repository, run: "
            "pip install ./tools './packages/zsl_gesture[sentences]'"
        ) from None
    with hub_errors(encoder):
        model = SentenceTransformer(encoder, device="cpu")
    # One at a time, so that a phrase's vector does not depend on the padding that others cause.
    return dict(zip(phrases, model.encode(list(phrases), batch_size=1, show_progress_bar=False), strict=True))
