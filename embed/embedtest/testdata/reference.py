"""Real models for the tests, and the vectors that Python's packages give with them.

    reference.py prepare DIR    fills DIR, for MERKLEDEX_TEST_MODELS
    reference.py time DIR       prints chunks per second for the JSON list on standard input
"""

import json
import os
import random
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer


def transformer(folder):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(512)
    tokenizer.enable_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(folder / "onnx/model.onnx", options)

    def embed(texts):
        encoded = tokenizer.encode_batch(texts)
        ids, mask = np.array([e.ids for e in encoded]), np.array([e.attention_mask for e in encoded])
        states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        return (states * mask[..., None].astype(np.float32)).sum(axis=1) / mask.sum(axis=1, keepdims=True)

    return embed


def write_gguf(path, weights, vocabulary):
    import gguf

    out = gguf.GGUFWriter(path, "bert")
    out.add_context_length(512)
    out.add_embedding_length(384)
    out.add_feed_forward_length(1536)
    out.add_block_count(6)
    out.add_head_count(12)
    out.add_layer_norm_eps(1e-12)
    out.add_causal_attention(False)
    out.add_pooling_type(gguf.PoolingType.MEAN)
    out.add_tokenizer_model("bert")
    out.add_token_type_count(2)
    tokens = sorted(vocabulary, key=vocabulary.get)
    marks = [len(t) > 2 and t[0] + t[-1] == "[]" for t in tokens]
    out.add_token_list([t if mark else t[2:] if t.startswith("##") else "\u2581" + t for t, mark in zip(tokens, marks)])
    out.add_token_types([gguf.TokenType.CONTROL if mark else gguf.TokenType.NORMAL for mark in marks])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, 6)
    for name, tensor in weights.items():
        if not name.startswith("pooler.") and "position_ids" not in name:
            out.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), tensor)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def prepare(folder):
    from huggingface_hub import hf_hub_download
    from model2vec import StaticModel
    from safetensors.numpy import load_file

    minilm = folder / "minilm"
    for name in "config.json", "tokenizer.json", "onnx/model.onnx":
        hf_hub_download("Xenova/all-MiniLM-L6-v2", name, local_dir=minilm)
    shutil.copy(next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.*")), folder / "runtime")
    tokenizer = Tokenizer.from_file(str(minilm / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()

    source, draw = Path(random.__file__).read_text(), random.Random(1)
    plain = [source[at : at + draw.randrange(40, 900)] for at in range(0, 24000, 600)] + ["Where do we retry?"]
    odd = ["Crème BRÛLÉE İß ΣΑΣ", "日本語のテキスト 한국어 🙂", "a\0b\u200bc\u00a0d\x0be\u2028f", "x[SEP]y [cls] ##ing «q»—€5", "z" * 101 + " end"]
    ranges = [(0x20, 0x7F)] * 6 + [(0, 0x530), (0x2000, 0x2060), (0x3041, 0x30FF), (0x4E00, 0x4F00)]
    odd += ["a " + "".join(chr(draw.randrange(*draw.choice(ranges))) for _ in range(40)) for _ in range(40)]
    cases = {"minilm": (plain + odd, transformer(minilm)(plain + odd)), "gguf": (plain, transformer(minilm)(plain))}

    weights = load_file(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors"))
    write_gguf(folder / "minilm.gguf", weights, tokenizer.get_vocab())

    # Static models in each stored form, from that model's table of tokens.
    table = np.ascontiguousarray(weights["embeddings.word_embeddings.weight"][:, :128])
    rng = np.random.default_rng(1)
    order = rng.permutation(len(table))
    for name, vectors, more in [
        ("float32", table, {}),
        ("float16", table.astype(np.float16), {"max_length": None}),
        ("int8", np.round(table / abs(table).max() * 127).astype(np.int8), {"max_length": 64}),
        ("mapped", table[np.argsort(order)], {"token_mapping": order, "weights": rng.uniform(0.2, 1, len(table))}),
    ]:
        StaticModel(vectors, tokenizer, normalize=True, **more).save_pretrained(folder / name)
        texts = plain + odd + [source, "🙂 a b " * 600 + source]
        cases[name] = texts, StaticModel.from_pretrained(folder / name).encode(texts)
    reference = {name: {"texts": texts, "vectors": vectors.tolist()} for name, (texts, vectors) in cases.items()}
    (folder / "reference.json").write_text(json.dumps(reference))


def rate(folder):
    embed, texts = transformer(folder / "minilm"), json.load(sys.stdin)
    embed(texts[:2])
    started = time.perf_counter()
    for at in range(0, len(texts), 32):
        embed(texts[at : at + 32])
    print(len(texts) / (time.perf_counter() - started))


if __name__ == "__main__":
    {"prepare": prepare, "time": rate}[sys.argv[1]](Path(sys.argv[2]).resolve())
