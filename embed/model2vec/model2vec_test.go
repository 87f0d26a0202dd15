package model2vec

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/merkledex/merkledex/embed"
)

const tinyTokenizer = `{"added_tokens": [{"id": 0, "content": "[UNK]"}], "pre_tokenizer": {"type": "BertPreTokenizer"},
"normalizer": {"type": "BertNormalizer", "clean_text": true, "lowercase": true},
"model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
"vocab": {"[UNK]": 0, "walk": 1, "##ing": 2}}}`

func tinyWeights() []byte {
	header := `{"embeddings": {"dtype": "I8", "shape": [3, 2], "data_offsets": [0, 6]}}`
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), 9, 9, 1, 0, 0, 0xFE)
}

func TestTinyModel(t *testing.T) {
	b, err := load([]byte("{}"), []byte(tinyTokenizer), tinyWeights())
	if err != nil {
		t.Fatal(err)
	}
	if got, err := b.Embed(t.Context(), embed.Document, []string{"WÁLKING, walk walked"}); err != nil || !slices.Equal(got[0], []float32{2, -2}) {
		t.Errorf("got %v, %v", got, err)
	}
	_, err = load([]byte("{}"), []byte(`{"model": {"type": "Unigram", "vocab": [["a", 0]]}}`), tinyWeights())
	if !strings.Contains(fmt.Sprint(err), `not "Unigram"`) {
		t.Errorf("another tokenizer gives %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(`{"max_length": 3}`), []byte(tinyTokenizer), tinyWeights(), "walking [UNK]\xff")
	f.Fuzz(func(t *testing.T, config, tokenizer, weights []byte, text string) {
		if b, err := load(config, tokenizer, weights); err == nil {
			if got, err := b.Embed(t.Context(), embed.Document, []string{text}); err != nil || len(got[0]) != b.Spec().Dimensions {
				t.Errorf("got %v, %v", got, err)
			}
		}
	})
}
