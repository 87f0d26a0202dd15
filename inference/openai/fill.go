package openai

import (
	"fmt"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/provider"
)

// A Format is a way to ask for the middle of a file.
type Format string

// The formats. Those named for a model spell out its special tokens, for servers such
// as vLLM that take no suffix.
const (
	Suffix    Format = ""          // the suffix field of /completions
	Mistral   Format = "mistral"   // Mistral's /fim/completions
	Qwen      Format = "qwen"      // Qwen2.5-Coder and later
	StarCoder Format = "starcoder" // StarCoder2
	DeepSeek  Format = "deepseek"  // DeepSeek-Coder
	Continue  Format = "continue"  // the prefix alone, for a model that was not trained to fill
)

// A template has a model's special tokens.
type template struct {
	prefix, suffix, middle, file string
	others                       []string
}

func (f Format) template() *template {
	switch f {
	case Qwen:
		return &template{"<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|file_sep|>", []string{"<|repo_name|>", "<|fim_pad|>", "<|endoftext|>"}}
	case StarCoder:
		return &template{"<fim_prefix>", "<fim_suffix>", "<fim_middle>", "<file_sep>", []string{"<|endoftext|>"}}
	case DeepSeek:
		return &template{"<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>", "", []string{"<｜end▁of▁sentence｜>"}}
	}
	return nil
}

func (f Format) check() error {
	if f != Suffix && f != Mistral && f != Continue && f.template() == nil {
		return fmt.Errorf("the fill format %q is not mistral, qwen, starcoder, deepseek or continue", string(f))
	}
	return nil
}

func (f Format) request(r *inference.Request, body object) (path string) {
	if t := f.template(); t != nil {
		body["prompt"], body["stop"] = t.prompt(r.Fill), slices.Concat(r.Stop, t.special())
		return "completions"
	}
	body["prompt"] = provider.PlainPrefix(r.Fill)
	if f != Continue {
		body["suffix"] = r.Fill.Suffix
	}
	if f == Mistral {
		return "fim/completions"
	}
	return "completions"
}

func (t *template) special() []string {
	return slices.DeleteFunc(append([]string{t.prefix, t.suffix, t.middle, t.file}, t.others...), func(s string) bool { return s == "" })
}

func (t *template) prompt(f *inference.Fill) string {
	special := t.special()
	// A file that spells a special token must not act as one.
	plain := func(text string) string {
		for _, token := range special {
			text = strings.ReplaceAll(text, token, "< "+token[1:])
		}
		return text
	}
	var b strings.Builder
	prefix := f.Prefix
	if t.file == "" {
		prefix = provider.PlainPrefix(f)
	} else if len(f.Files) > 0 {
		for _, file := range f.Files {
			b.WriteString(t.file + plain(file.Path+"\n"+file.Text) + "\n")
		}
		b.WriteString(t.file + plain(f.Path) + "\n")
	}
	return b.String() + t.prefix + plain(prefix) + t.suffix + plain(f.Suffix) + t.middle
}
