package chunk

import "bytes"

const (
	headerBytes = 4 << 10 // how far into a file a generator's notice is looked for

	// A file is minified if it has this many bytes, in lines this long on
	// average, and little of it is spaces.
	minifiedBytes, minifiedLine = 2 << 10, 500

	dataBytes = 16 << 10 // the least that counts as a data table
	hugeBytes = 2 << 20  // any larger file counts as one
)

// generated reports whether the comments that open the file say that a program
// wrote it, or whether it is minified.
func (d *document) generated() bool {
	if len(d.text) >= minifiedBytes && len(d.text)/d.lineCount() >= minifiedLine &&
		bytes.Count(d.text, []byte(" ")) < len(d.text)/10 {
		return true
	}
	codeLines := 0
	for i := 0; i < d.lineCount() && d.lines[i].start < headerBytes && codeLines < 3; i++ {
		l := &d.lines[i]
		switch {
		case l.kind >= directiveLine:
			codeLines++
		case l.kind == commentLine && generatorNotice(d.text[l.first:d.lineEnd(i)]):
			return true
		}
	}
	return false
}

// generatorNotice reports whether a comment line says that its file is generated.
// A mere mention of generated things is not enough.
func generatorNotice(comment []byte) bool {
	if !bytes.Contains(comment, []byte("enerated")) && !bytes.Contains(comment, []byte("ENERATED")) &&
		!bytes.Contains(comment, []byte("DO NOT EDIT")) {
		return false
	}
	comment = bytes.Trim(comment, "/*#-!<>;%(){}=. \t")
	capital := isUpper(comment[0]) || bytes.HasSuffix(comment, []byte("auto-generated"))
	comment = bytes.ToLower(comment)
	if string(comment) == "do not edit" || hasPrefix(comment, "@generated") {
		return true
	}
	before, after, ok := bytes.Cut(comment, []byte("generated"))
	if !ok {
		return false
	}
	if bytes.Contains(comment, []byte("do not edit")) || bytes.Contains(comment, []byte("do not modify")) {
		return len(before) < 48 && !bytes.ContainsAny(before, "\"`^")
	}
	subject := before
	for _, adverb := range [...]string{"automatically ", "auto-", "auto ", "auto", "machine-", "machine "} {
		subject = bytes.TrimSuffix(subject, []byte(adverb))
	}
	switch string(subject) {
	case "this file is ", "this file was ", "this file has been ", "this code is ", "this code was ", "this is an ":
		return true
	case "code ", "file ":
		return len(subject) < len(before) || hasPrefix(after, " by ")
	case "":
		// Prose may wrap so that a line starts with these words, but not with a capital.
		return capital && (len(before) > 0 || hasPrefix(after, " by "))
	}
	return false
}

// dataTable reports whether the file is long and mostly data: written in a data
// format, or full of numbers.
func (d *document) dataTable() bool {
	if len(d.text) < dataBytes || d.headings {
		return false
	}
	if d.data || len(d.text) > hugeBytes {
		return true
	}
	// Sample the lines, and count those that end in a number.
	sampled, numeric := 0, 0
	for i := 0; i < d.lineCount(); i += 7 {
		if d.lines[i].kind < innerLine {
			continue
		}
		sampled++
		code := d.code(i)
		end := len(code)
		for end > 0 && oneOf(code[end-1], ",}]\"' ") {
			end--
		}
		start := end
		for start > 0 && isWord(code[start-1]) {
			start--
		}
		if start < end && isDigit(code[start]) {
			numeric++
		}
	}
	return numeric*3 > sampled*2
}
