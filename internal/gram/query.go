package gram

import "slices"

// maxGrams is as many of one string as still narrow a search.
const maxGrams = 48

// A Query is a condition on the strings in a file. The zero Query passes all files.
type Query struct {
	grams   []uint32  // all of these,
	choices [][]Query // and one of each of these
}

// Has passes the files that hold text.
func Has(text string) (q Query) {
	for i := 0; i+Size <= len(text) && i < maxGrams; i++ {
		q.grams = append(q.grams, hash([]byte(text[i:i+Size])))
	}
	return q
}

// PassesAll reports that q narrows nothing.
func (q Query) PassesAll() bool { return len(q.grams)+len(q.choices) == 0 }

// All passes the files that pass every query.
func All(queries ...Query) (all Query) {
	for _, q := range queries {
		all.grams, all.choices = append(all.grams, q.grams...), append(all.choices, q.choices...)
	}
	return all
}

// Any passes the files that pass some query.
func Any(queries ...Query) Query {
	switch {
	case slices.ContainsFunc(queries, Query.PassesAll):
		return Query{}
	case len(queries) == 1:
		return queries[0]
	}
	return Query{choices: [][]Query{queries}}
}
