#!/usr/bin/env bash
# Usage: test-model.sh FILE
# Downloads SmolLM2-135M-Instruct (270 MB, Apache-2.0) and converts it for llama.cpp.
# It needs curl, ollama and a free port.
set -euo pipefail
out=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT
mkdir "$work/model" && cd "$work/model"

for file in config.json generation_config.json tokenizer.json tokenizer_config.json special_tokens_map.json model.safetensors; do
	curl -sSfLO --retry 3 "${HF_ENDPOINT:-https://huggingface.co}/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main/$file"
done
echo 'FROM .' >Modelfile

export HOME=$work OLLAMA_MODELS=$work/models OLLAMA_HOST=127.0.0.1:${PORT:-21434} OLLAMA_NO_CLOUD=1
ollama serve >"$work/log" 2>&1 &
until grep -q 'Listening on' "$work/log"; do
	kill -0 $! 2>/dev/null || { cat "$work/log" >&2 && exit 1; }
	sleep 0.2
done
ollama create test >"$work/created" 2>&1 || { cat "$work/created" >&2 && exit 1; }
for blob in $(find "$OLLAMA_MODELS/blobs" -size +100M); do
	if cmp -s -n 4 "$blob" <(echo GGUF); then mv "$blob" "$out"; fi
done
test -s "$out"
