package rank

// A Feature is one thing that is known of a candidate file.
type Feature int

// The features. A share is of the query's terms, by weight, and a lead is against
// the best candidate. After changing any, train again; see docs/ranking.md.
const (
	ChunkScore      Feature = iota // BM25 of the best chunk, against the most that the query could score
	ChunkLead                      // the same, as a lead
	ChunkShare                     // the most that one chunk holds
	ChunkTitleShare                // the same, of the title
	Complete                       // one chunk holds every word
	CompleteAlone                  // the same, divided among the candidates that do
	HeadShare                      // the share that the first chunk holds

	FileLead       // BM25 of the whole file
	FileScore      // saturated counts of the terms in the whole file
	FileOwnScore   // the same, by their rarity in the project's own code
	FileTitleScore // the same, of the title
	FileProseScore // the same, of a report's sentences
	FileShare      // the share that the file holds
	DeclaredShare  // the share that is in the names that it declares
	CommentShare   // the share that is in comments
	ScopeShare     // the share that is in the names of enclosing declarations
	CompoundShare  // the share of the identifiers and phrases that the file holds
	Spread         // how much of the file holds each term

	QuoteShare // how many of the query's pieces the file holds letter for letter
	QuoteWhole // all of them
	QuoteCount // several, and no other file holds more

	Declares         // it declares a name that the query writes as code
	DeclaresRare     // the same, weighted by how few others do, and added up
	DeclaresTitle    // the name is in the title
	DeclaresProse    // the name is in a report's sentences
	DeclaresLarge    // the declaration is long
	DeclaresWord     // it declares a plain word of the query, or a guess at its spelling
	DeclaresFunction // it declares a function that the title names, in either way
	DeclaresSymbol   // the query is one name, and it declares that
	DeclaresOften    // how many of its chunks declare a name with each term
	Qualified        // a name's qualifier is in its scope or path

	NameLikeShare    // the share that is nearly in the file's name, as by abbreviation
	NameLeads        // how early in the query a word of its name comes
	NameRarity       // the weight of the rarest such word
	NameMatched      // how much of its name is in the query
	NameAllMatched   // all of it is
	NameExtraWords   // the words of its name that are not
	NameIsSpelled    // the query has its whole name, with the same ending
	NameIsPhrase     // or has it as neighbouring words
	FolderShare      // the share that is in its folders
	FolderTitleShare // the same, of the title
	FolderMatched    // how much of its folder's name is in the query
	PathShare        // the share that is anywhere in its path

	Mentioned        // the query gives its path, outside a stack trace
	MentionedModule  // or its dotted name
	MentionedInTitle // it does either in the title
	TraceShare       // it is in a stack trace, of few files
	TraceDepth       // it is near where that failed

	NameMeaning      // how near each word of its name is to some word of the title
	NameCosine       // of its name and the query
	Cosine           // of its nearest chunk
	CosineLead       // the same, as a lead
	MeanCosineLead   // the mean over its chunks
	AgreedCosineLead // of the chunk with the best BM25

	Size            // the logarithm of its chunks
	Depth           // the logarithm of its folders
	Referenced      // how many chunks hold its name, if the query has some of that or is a report
	Neighbours      // how well other candidates in its folder match
	StandsForFolder // it is an index.js or the like

	RoleTest      // it is a test, and none was asked for; likewise the next eight
	RoleTestNames // what it declares is named as tests are
	RoleExample
	RoleVendored
	RoleProse
	RoleInDocs // it is in a folder of documents
	RoleData
	RoleStub
	RoleLog
	RoleHeader    // it is a header of the C family
	RoleDotted    // its path starts with a dot
	RoleGenerated // its header says that it is generated, or it is minified
	RoleAsked     // it is of a kind that the query asks for
	RoleSpoken    // or only speaks of

	QuerySymbol // the query is one name
	QueryReport // the query is a title with a body
	QueryLength // the logarithm of its terms
	QueryKnown  // the share of it that any file holds
	QueryCode   // the share of it that is pasted code
	QueryScope  // the logarithm of the chunks that it searches
	FeatureCount
)

// Features holds a value for each feature.
type Features [FeatureCount]float32

// String returns the feature's name in lower case, with hyphens.
func (f Feature) String() string {
	return [FeatureCount]string{
		"chunk-score", "chunk-lead", "chunk-share", "chunk-title-share", "complete", "complete-alone", "head-share",
		"file-lead", "file-score", "file-own-score", "file-title-score", "file-prose-score", "file-share",
		"declared-share", "comment-share", "scope-share", "compound-share", "spread", "quote-share", "quote-whole",
		"quote-count", "declares", "declares-rare", "declares-title", "declares-prose", "declares-large",
		"declares-word", "declares-function", "declares-symbol", "declares-often", "qualified", "name-like-share",
		"name-leads", "name-rarity", "name-matched", "name-all-matched", "name-extra-words", "name-is-spelled",
		"name-is-phrase", "folder-share", "folder-title-share", "folder-matched", "path-share", "mentioned",
		"mentioned-module", "mentioned-in-title", "trace-share", "trace-depth", "name-meaning", "name-cosine",
		"cosine", "cosine-lead", "mean-cosine-lead", "agreed-cosine-lead", "size", "depth", "referenced",
		"neighbours", "stands-for-folder", "role-test", "role-test-names", "role-example", "role-vendored",
		"role-prose", "role-in-docs", "role-data", "role-stub", "role-log", "role-header", "role-dotted",
		"role-generated", "role-asked", "role-spoken", "query-symbol", "query-report", "query-length",
		"query-known", "query-code", "query-scope",
	}[f]
}

// NeedsVectors reports whether a lexical search leaves the feature at zero.
func (f Feature) NeedsVectors() bool { return NameMeaning <= f && f <= AgreedCosineLead }
