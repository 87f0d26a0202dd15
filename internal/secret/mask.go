package secret

import "strings"

// Mask returns text with private keys, well-known forms of token and the passwords
// of URLs overwritten by asterisks. Every byte stays where it was. Mask a whole file
// before cutting it: the middle of a key block cannot be told from other data.
func Mask(text string) string {
	m := masker{text: text}
	m.keyBlocks()
	m.tokens()
	m.passwords()
	if m.masked == nil {
		return text
	}
	return string(m.masked)
}

type masker struct {
	text   string
	masked []byte // nil until something is hidden
}

func (m *masker) hide(start, end int) {
	if m.masked == nil {
		m.masked = []byte(m.text)
	}
	for i := start; i < end; i++ {
		m.masked[i] = '*'
	}
}

// span returns where the run of letters, digits and others that starts at start ends.
func span(text string, start int, others string) int {
	for start < len(text) && (isAlphanumeric(text[start]) || strings.IndexByte(others, text[start]) >= 0) {
		start++
	}
	return start
}

func isAlphanumeric(c byte) bool { return (c|0x20)-'a' < 26 || c-'0' < 10 }

// keyBlocks looks on both sides of each marker, as text may hold only one end of a block.
func (m *masker) keyBlocks() {
	const marker, longestKey = "PRIVATE KEY", 16 << 10
	last, open := 0, false
	for at := 0; ; {
		i := strings.Index(m.text[at:], marker)
		if i < 0 {
			break
		}
		i += at
		at = i + len(marker)
		label := m.text[max(i-24, 0):i]
		begin, end := strings.LastIndex(label, "BEGIN "), strings.LastIndex(label, "END ")
		switch {
		case begin < 0 && end < 0:
			continue
		case end > begin && open && i-last <= longestKey:
			m.keyMaterial(last, i-len(label)+end, true)
		case open:
			m.keyMaterial(last, min(i, last+longestKey), false)
		case end > begin:
			m.keyMaterial(max(last, i-longestKey), i, false)
		}
		last, open = at, begin > end
	}
	if open {
		m.keyMaterial(last, min(len(m.text), last+longestKey), false)
	}
}

// keyMaterial hides base64 in a range, if it has a line of that. Code that merely
// names the markers has none. In a whole block even the shortest run goes.
func (m *masker) keyMaterial(start, end int, whole bool) {
	const line, fragment = 40, 20
	var runs [][2]int
	found := false
	for i := start; i < end; i++ {
		j := span(m.text[:end], i, "+/=")
		if j-i >= fragment || whole && j > i {
			runs, found = append(runs, [2]int{i, j}), found || j-i >= line
		}
		i = j
	}
	if found {
		for _, run := range runs {
			m.hide(run[0], run[1])
		}
	}
}

// A form is a kind of token: a prefix, and then at least so many letters, digits and others.
type form struct {
	prefix string
	least  int
	others string
}

var forms = [...]form{
	{"AKIA", 16, ""}, {"ASIA", 16, ""}, {"AIza", 35, "_-"}, {"ya29.", 30, "_-."}, {"GOCSPX-", 24, "_-"},
	{"AccountKey=", 40, "+/="}, {"AGE-SECRET-KEY-", 50, ""}, {"SG.", 60, "_-."},
	{"ghp_", 30, ""}, {"gho_", 30, ""}, {"ghu_", 30, ""}, {"ghs_", 30, ""}, {"ghr_", 30, ""}, {"github_pat_", 30, "_"},
	{"glpat-", 20, "_-."}, {"npm_", 36, ""}, {"pypi-", 50, "_-"}, {"hf_", 30, ""}, {"dckr_pat_", 24, "_-"},
	{"sk-", 20, "_-"}, {"pa-", 40, "_-"}, {"gsk_", 40, ""}, {"xai-", 40, ""}, {"hvs.", 24, "_-"}, {"dop_v1_", 60, ""},
	{"sk_live_", 16, ""}, {"sk_test_", 16, ""}, {"rk_live_", 16, ""}, {"whsec_", 24, "+/="}, {"shpat_", 32, ""},
	{"xoxb-", 20, "-"}, {"xoxp-", 20, "-"}, {"xoxa-", 20, "-"}, {"xoxs-", 20, "-"}, {"xapp-", 20, "-"},
	{"hooks.slack.com/services/", 30, "/"}, {"eyJ", 40, "_-."}, {"mdx-key-1-", 40, "_-"}, {"mdx-token-1-", 20, "_-"},
}

func (m *masker) tokens() {
	for _, f := range &forms {
		for at := 0; ; {
			i := strings.Index(m.text[at:], f.prefix)
			if i < 0 {
				break
			}
			i += at
			// A token starts a word, or follows an escape such as \n.
			if at = i + len(f.prefix); i > 0 && isAlphanumeric(m.text[i-1]) && (i < 2 || m.text[i-2] != '\\') {
				continue
			}
			end := span(m.text, at, f.others)
			if body := m.text[at:end]; len(body) >= f.least && strings.ContainsAny(body, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
				m.hide(at, end)
			}
			at = end
		}
	}
	// An AWS secret key has no prefix, so it is known by its name.
	for _, name := range [...]string{"secret_access_key", "SECRET_ACCESS_KEY", "ecretAccessKey"} {
		for rest, found := m.text, true; found; {
			_, rest, found = strings.Cut(rest, name)
			at := len(m.text) - len(strings.TrimLeft(rest, " \t\"':="))
			if end := span(m.text[:min(at+41, len(m.text))], at, "+/"); end-at == 40 {
				m.hide(at, end)
			}
		}
	}
}

// passwords hides what follows the colon in scheme://user:password@host.
func (m *masker) passwords() {
	for rest, found := m.text, true; found; {
		_, rest, found = strings.Cut(rest, "://")
		at := len(m.text) - len(rest)
		authority := m.text[at:span(m.text, at, "-._~%!$&*+;=:@#^")]
		if colon, end := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@'); 0 <= colon && colon < end {
			m.hide(at+colon+1, at+end)
		}
	}
}
