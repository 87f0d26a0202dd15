"""Runs one step of semble for the benchmark: model, index or search."""

import os
import statistics
import sys
import time


def make_model() -> None:
    """Writes a model of random vectors, which takes as long to use as a trained one of its shape."""
    import numpy
    from model2vec import StaticModel
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained("google-bert/bert-base-uncased")
    vectors = numpy.random.default_rng(1).standard_normal((tokenizer.get_vocab_size(), 256), dtype=numpy.float32)
    StaticModel(vectors, tokenizer, normalize=True).save_pretrained(os.environ["SEMBLE_MODEL_NAME"])


def main(step: str, source: str, stored: str, *queries: str) -> None:
    if step == "model":
        return make_model()
    from semble import SembleIndex

    if step == "index":
        return SembleIndex.from_path(source).save(stored)
    index, times = SembleIndex.load_from_disk(stored), []
    for query in queries * 5:
        started = time.perf_counter()
        index.search(query, top_k=10)
        times.append(1000 * (time.perf_counter() - started))
    print(statistics.median(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
