// Package wordpiece is BERT's tokenizer, as Hugging Face's tokenizer.json describes it.
package wordpiece

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	// Vocabulary holds every token's id, none of them negative.
	Vocabulary map[string]int32
	// Unknown is the id of a word that has no pieces.
	Unknown int32

	continuations                map[string]int32 // without their prefix
	longestPiece, longestWord    int
	clean, spaceCJK, strip, fold bool
	// Added tokens are found before words are, in the text as it came or as normalised.
	raw, normal addedTokens
}

type addedToken struct {
	ID         int32
	Content    string
	Normalized bool
	SingleWord bool `json:"single_word"`
}

// addedTokens lists them by first byte, the longest first.
type addedTokens [256][]addedToken

// Parse reads a tokenizer.json.
func Parse(data []byte) (*Tokenizer, error) {
	var head struct{ Model struct{ Type string } }
	var file struct {
		Added      []addedToken `json:"added_tokens"`
		Normalizer struct {
			Type      string
			Clean     bool  `json:"clean_text"`
			CJK       bool  `json:"handle_chinese_chars"`
			Strip     *bool `json:"strip_accents"`
			Lowercase bool
		}
		PreTokenizer struct{ Type string } `json:"pre_tokenizer"`
		Model        struct {
			Type        string
			Vocab       map[string]int32
			Unknown     string `json:"unk_token"`
			Prefix      string `json:"continuing_subword_prefix"`
			LongestWord int    `json:"max_input_chars_per_word"`
		}
	}
	// Another kind's vocabulary may have another form, so its kind is the better error.
	if err := json.Unmarshal(data, &file); err != nil && (json.Unmarshal(data, &head) != nil || head.Model.Type == "WordPiece") {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	n, model := file.Normalizer, file.Model
	if kind := cmp.Or(model.Type, "WordPiece"); kind != "WordPiece" || n.Type != "BertNormalizer" || file.PreTokenizer.Type != "BertPreTokenizer" {
		return nil, fmt.Errorf("only BERT's WordPiece tokenizer is supported, not %q after %q and %q; serve this model with TEI, Ollama or llama.cpp",
			kind, n.Type, file.PreTokenizer.Type)
	}
	unknown, ok := model.Vocab[model.Unknown]
	if !ok {
		return nil, errors.New("tokenizer.json has no token for unknown words")
	}
	t := &Tokenizer{
		Vocabulary: model.Vocab, Unknown: unknown, continuations: map[string]int32{}, longestWord: model.LongestWord,
		clean: n.Clean, spaceCJK: n.CJK, strip: *cmp.Or(n.Strip, &n.Lowercase), fold: n.Lowercase,
	}
	slices.SortFunc(file.Added, func(a, b addedToken) int { return len(b.Content) - len(a.Content) })
	for _, token := range file.Added {
		t.Vocabulary[token.Content] = token.ID
		list := &t.raw
		if token.Normalized {
			list, token.Content = &t.normal, t.normalize(token.Content)
		}
		if token.Content != "" {
			list[token.Content[0]] = append(list[token.Content[0]], token)
		}
	}
	for token, id := range t.Vocabulary {
		if id < 0 {
			return nil, fmt.Errorf("tokenizer.json gives %q a negative id", token)
		}
		if rest, ok := strings.CutPrefix(token, model.Prefix); ok {
			t.continuations[rest] = id
		}
		t.longestPiece = max(t.longestPiece, len(token))
	}
	return t, nil
}

// Append adds the ids of text, with no marks for its start and end.
func (t *Tokenizer) Append(ids []int32, text string) []int32 {
	return t.raw.split(ids, text, func(ids []int32, text string) []int32 {
		return t.normal.split(ids, t.normalize(text), t.appendWords)
	})
}

// split adds the ids of the tokens in text, and has between add those of the rest.
func (a *addedTokens) split(ids []int32, text string, between func([]int32, string) []int32) []int32 {
	start := 0
	for i := 0; i < len(text); i++ {
		for _, token := range a[text[i]] {
			after, ok := strings.CutPrefix(text[i:], token.Content)
			if ok && (!token.SingleWord || !inWord(utf8.DecodeLastRuneInString(text[:i])) && !inWord(utf8.DecodeRuneInString(after))) {
				ids = append(between(ids, text[start:i]), token.ID)
				start = i + len(token.Content)
				i = start - 1
				break
			}
		}
	}
	return between(ids, text[start:])
}

func inWord(r rune, _ int) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func (t *Tokenizer) normalize(text string) string {
	out, ascii := make([]byte, 0, len(text)), true
	for _, r := range text {
		switch {
		case ' ' <= r && r < 0x7F:
			out = append(out, byte(r))
		case t.clean && (r == '\t' || r == '\n' || r == '\r'):
			out = append(out, ' ')
		case t.clean && (r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co)):
		case t.clean && unicode.IsSpace(r):
			out = append(out, ' ')
		case t.spaceCJK && isCJK(r):
			out, ascii = append(utf8.AppendRune(append(out, ' '), r), ' '), false
		default:
			out, ascii = utf8.AppendRune(out, r), false
		}
	}
	if text = string(out); t.strip && !ascii {
		text = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Mn, r) {
				return -1
			}
			return r
		}, norm.NFD.String(text))
	}
	if t.fold {
		text = strings.ToLower(text)
	}
	return text
}

func isCJK(r rune) bool {
	return 0x4E00 <= r && r <= 0x9FFF || 0x3400 <= r && r <= 0x4DBF || 0xF900 <= r && r <= 0xFAFF ||
		0x20000 <= r && r <= 0x2A6DF || 0x2A700 <= r && r <= 0x2B81F || 0x2B920 <= r && r <= 0x2CEAF || 0x2F800 <= r && r <= 0x2FA1F
}

// appendWords cuts at spaces, and makes a word of each punctuation mark.
func (t *Tokenizer) appendWords(ids []int32, text string) []int32 {
	start := 0
	for i, r := range text {
		if 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' {
			continue
		}
		if mark := ' ' < r && r < 0x7F || r > 0x7F && unicode.IsPunct(r); mark || unicode.IsSpace(r) {
			ids, start = t.appendPieces(ids, text[start:i]), i+utf8.RuneLen(r)
			if mark {
				ids = t.appendPieces(ids, text[i:start])
			}
		}
	}
	return t.appendPieces(ids, text[start:])
}

// appendPieces takes the longest known piece, again and again.
func (t *Tokenizer) appendPieces(ids []int32, word string) []int32 {
	if len(word) > t.longestWord && utf8.RuneCountInString(word) > t.longestWord {
		return append(ids, t.Unknown)
	}
	before := len(ids)
	for known := t.Vocabulary; word != ""; known = t.continuations {
		end := min(len(word), t.longestPiece)
		for ; end > 0; end-- {
			if id, ok := known[word[:end]]; ok {
				ids = append(ids, id)
				break
			}
		}
		if end == 0 {
			return append(ids[:before], t.Unknown)
		}
		word = word[end:]
	}
	return ids
}
