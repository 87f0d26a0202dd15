package embed

import "strings"

// Prefixes go before each text, by its role.
type Prefixes struct{ Query, Document string }

// PrefixesFor returns those of a well-known family of models, going by a model's name.
func PrefixesFor(model string) Prefixes {
	model = strings.ToLower(model[strings.LastIndexAny(model, `/\`)+1:])
	has := func(part string) bool { return strings.Contains(model, part) }
	switch {
	case has("coderankembed"), has("nomic-embed-code"):
		return Prefixes{Query: "Represent this query for searching relevant code: "}
	case has("nomic-embed-text"):
		return Prefixes{Query: "search_query: ", Document: "search_document: "}
	case has("jina-code-embeddings"):
		return Prefixes{Query: "Find the most relevant code snippet given the following query:\n", Document: "Candidate code snippet:\n"}
	case has("qwen3-embedding"):
		return Prefixes{Query: "Instruct: Given a question about code, retrieve the code that answers it\nQuery:"}
	case has("embeddinggemma"), has("gemini-embedding-2"):
		return Prefixes{Query: "task: code retrieval | query: ", Document: "title: none | text: "}
	case has("bge-") && has("-en") && !has("icl"), has("mxbai-embed-large"):
		return Prefixes{Query: "Represent this sentence for searching relevant passages: "}
	case (has("e5-small") || has("e5-base") || has("e5-large")) && !has("instruct"):
		return Prefixes{Query: "query: ", Document: "passage: "}
	}
	return Prefixes{}
}
