package words

import "bytes"

// stem strips English endings from a lower-case word, in place. It aims only to
// make the forms of one word meet ("retries", "retried", "retry"), and is small
// because it runs once for every distinct identifier of a repository.
func stem(w []byte) []byte {
	if len(w) < 4 {
		return w
	}
	w = stripPlural(w)
	w = stripTense(stripTense(w)) // twice, so that "embedded" meets "embed"
	switch {
	case ends(w, "ly", 5):
		w = w[:len(w)-2]
	case ends(w, "tion", 4), ends(w, "sion", 4):
		w = w[:len(w)-3]
	case ends(w, "er", 4), ends(w, "tor", 4), ends(w, "sor", 4):
		w = undouble(w[:len(w)-2])
	}
	if ends(w, "e", 3) {
		w = w[:len(w)-1]
	}
	switch {
	case ends(w, "at", 5):
		w = w[:len(w)-2]
	case ends(w, "ll", 5):
		w = w[:len(w)-1]
	}
	return w
}

func stripPlural(w []byte) []byte {
	switch {
	case ends(w, "ies", 2) && !ends(w, "kies", 0):
		return append(w[:len(w)-3], 'y')
	case ends(w, "ss", 0), ends(w, "us", 0), ends(w, "sis", 0), ends(w, "his", 0), ends(w, "ias", 0):
		return w
	case ends(w, "s", 3):
		return w[:len(w)-1]
	}
	return w
}

func stripTense(w []byte) []byte {
	var rest []byte
	switch {
	case ends(w, "ied", 2):
		return append(w[:len(w)-3], 'y')
	case ends(w, "ing", 2):
		rest = w[:len(w)-3]
	case ends(w, "ed", 2) && !ends(w, "eed", 0):
		rest = w[:len(w)-2]
	}
	switch {
	case !bytes.ContainsAny(rest, "aeiouy"): // "string", "shed", or no ending
		return w
	case len(rest) == 2:
		return append(rest, 'e') // "using"
	}
	return undouble(rest)
}

// undouble undoes the doubling in "logged" and "mapper".
func undouble(w []byte) []byte {
	n := len(w)
	if n > 3 && w[n-1] == w[n-2] && bytes.IndexByte([]byte("bdgmnprt"), w[n-1]) >= 0 {
		return w[:n-1]
	}
	return w
}

// ends reports whether w has the suffix after at least keep other bytes.
func ends(w []byte, suffix string, keep int) bool {
	return len(w) >= keep+len(suffix) && string(w[len(w)-len(suffix):]) == suffix
}
