package gitdir

import "strings"

// A setting is one assignment in a configuration file.
type setting struct {
	section, subsection, name string // section and name in lower case
	value                     string
	bare                      bool // written with no "=", which means true
}

// parseConfig returns the settings that come before the first syntax error.
func parseConfig(content []byte) []setting {
	text := strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n")
	var settings []setting
	var current setting
	for ok := true; ok; {
		text = strings.TrimLeft(text, " \t\r\n")
		switch {
		case text == "":
			return settings
		case text[0] == '#' || text[0] == ';':
			_, text, _ = strings.Cut(text, "\n")
		case text[0] == '[':
			current.section, text = cutName(text[1:])
			current.subsection, text, ok = cutSubsection(text)
		default:
			s := current
			s.name, text = cutName(text)
			if rest, assigned := strings.CutPrefix(text, "="); assigned {
				s.value, text, ok = cutValue(rest)
			} else {
				s.bare, ok = true, text == "" || text[0] == '\n'
			}
			if ok = ok && s.name != ""; ok {
				settings = append(settings, s)
			}
		}
	}
	return settings
}

// cutName takes a section or variable name and the blanks after it.
func cutName(text string) (name, rest string) {
	rest = strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-.")
	return strings.ToLower(text[:len(text)-len(rest)]), strings.TrimLeft(rest, " \t")
}

// cutSubsection takes the rest of a section header.
func cutSubsection(text string) (name, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		rest, ok = strings.CutPrefix(text, "]")
		return "", rest, ok
	}
	var b []byte
	for i := 1; i < len(text) && text[i] != '\n'; i++ {
		if text[i] == '"' {
			rest, ok = strings.CutPrefix(text[i+1:], "]")
			return string(b), rest, ok
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		b = append(b, text[i])
	}
	return "", "", false
}

// cutValue takes a value, up to a comment or the end of its last line.
func cutValue(text string) (value, rest string, ok bool) {
	var b []byte
	quoted := false
	kept := 0 // the length of b without unquoted trailing blanks
	i := 0
	for ; i < len(text) && text[i] != '\n'; i++ {
		c := text[i]
		if !quoted && (c == '#' || c == ';') {
			break
		}
		switch {
		case !quoted && (c == ' ' || c == '\t'):
			if len(b) > 0 {
				b = append(b, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c != '\\':
			b = append(b, c)
		case i+1 == len(text):
		case text[i+1] == '\n':
			i++
		default:
			i++
			escape := strings.IndexByte(`ntb\"`, text[i])
			if escape < 0 {
				return "", "", false
			}
			b = append(b, "\n\t\b\\\""[escape])
		}
		kept = len(b)
	}
	return string(b[:kept]), text[i:], !quoted
}
