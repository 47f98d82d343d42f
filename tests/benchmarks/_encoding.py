"""A sentence encoder that encodes no text twice."""

import pickle
import time
from functools import cache
from urllib.parse import quote

import numpy as np


def add_encoder_arguments(parser, purpose):
    parser.add_argument("--encoder", help=f"a sentence-transformers model, {purpose}")
    parser.add_argument("--max-tokens", type=int, help="where it cuts a text; by default, its own")


@cache
def load_model(name, max_tokens):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name)
    model.max_seq_length = max_tokens or model.max_seq_length
    return model


def make_encoder(options):
    """A function from texts to unit vectors, which adds its processor time to its `seconds`.

    With --cache, each batch of new vectors is appended to a file of that model's.
    """
    name, known, path = (options.encoder, options.max_tokens), {}, None
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
        path = options.cache / quote("{}-{}.pickle".format(*name), safe="")
        path.touch()
        with path.open("rb") as file:
            while file.peek(1):
                known |= pickle.load(file)

    def encode(texts):
        start, texts = time.process_time(), [" ".join(text.split()) for text in texts]
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            vectors = load_model(*name).encode(new, normalize_embeddings=True)
            known.update(batch := dict(zip(new, vectors, strict=True)))
            if path:
                with path.open("ab") as file:
                    file.write(pickle.dumps(batch))
        vectors = np.array([known[text] for text in texts])
        encode.seconds += time.process_time() - start
        return vectors

    encode.seconds = 0
    return encode
