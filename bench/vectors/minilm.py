"""minilm.py FOLDER embeds the texts of `prepare -text` with all-MiniLM-L6-v2."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"

tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=128)
tokenizer = tokenizer.compile()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

for name in ("base", "queries"):
    texts = Path(sys.argv[1], name + ".jsonl")
    with texts.open() as lines, texts.with_suffix(".fvecs").open("wb") as out:
        for line in lines:
            ids = np.array([tokenizer.encode(json.loads(line)).ids], dtype=np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vector = session.run(None, inputs)[0][0].mean(axis=0)
            out.write(len(vector).to_bytes(4, "little") + (vector / np.linalg.norm(vector)).astype("<f4").tobytes())
