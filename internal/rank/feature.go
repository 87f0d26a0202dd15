package rank

// A Feature is one thing that is known of a candidate file.
type Feature int

// The features. After changing any, train the model again; see docs/ranking.md.
const (
	ChunkScore  Feature = iota // BM25 of the best chunk, against the most that the query could score
	ChunkLead                  // the same, against the best candidate's
	FileLead                   // BM25 of the whole file, against the best candidate's
	FileScore                  // saturated counts of the terms in the whole file
	TitleScore                 // the same, for the terms of the title
	SecondChunk                // BM25 of the next two chunks, against the best candidate's best
	FileShare                  // the share of the query, by weight, that the file holds
	OwnScore
	EarlyScore
	ProseScore
	CodeScore
	TitleDeclaredShare
	UseLead
	TitleUseLead
	DeclaredOften
	Complete
	CompleteAlone
	TitleChunkShare
	ChunkNamedShare
	QuotedLine
	DeclaresWords
	DeclaresTitle
	DeclaresProse
	DeclaresFunction
	DeclaresTests
	Neighbours
	Tested
	QueryCode
	RepositorySize
	Header
	InDocs
	Dotted
	Referenced
	HeadsFolder
	NameIsSpelled
	NameTitleShare
	FolderTitleShare
	NameUnique
	InTrace
	Innermost
	MentionedInTitle
	ChunkShare         // the share that its best chunk holds
	HeadShare          // the share that its first chunk holds
	DeclaredShare      // the share that is in the names that the file declares
	ChunkDeclaredShare // the same, in its best chunk
	SignatureShare     // the share that is in signatures
	CommentShare       // the share that is in comments
	ScopeShare         // the share that is in the names of enclosing declarations
	Spread             // how much of the file holds each term
	Concentration      // how many of all uses of each term are in this file
	CompoundShare      // the share of the identifiers and phrases that the file holds
	CompoundDeclared   // the same, in the names that it declares
	Declares           // it declares a name that the query writes as code
	DeclaresRare       // the same, weighted by how few others do, and added up
	DeclaresWord       // it declares a plain word of the query, or a guess at its spelling
	DeclaresType       // the name is a type's or a module's
	DeclaresLarge      // the declaration is long
	DeclaresSymbol     // the query is one name, and it declares that
	Qualified          // the name's qualifier is in its scope or path
	NameShare          // the share of the query that is in the file's name
	NameLikeShare      // the share that is nearly so, as by abbreviation
	FolderShare        // the share that is in its folders
	PathShare          // the share that is anywhere in its path
	NameLeads          // how early in the query a word of its name comes
	NameRarity         // the weight of the rarest such word
	NameMatched        // the share of its name that is in the query
	NameAllMatched     // all of it is
	NameExtraWords     // the words of its name that are not
	FolderMatched      // the share of its folder's name that is in the query
	NameIsIdentifier   // its whole name is an identifier of the query
	NameIsPhrase       // or neighbouring words
	NameIsWord         // or one word
	Mentioned          // the query gives its path
	MentionedModule    // or its dotted name
	NameMeaning        // how near each word of its name is to some word of the query
	NameCosine
	Cosine           // of its nearest chunk
	CosineLead       // the same, less the best candidate's
	MeanCosineLead   // the mean over its chunks, less the best candidate's
	TopCosineLead    // the mean of its nearest three, less the best candidate's
	TitleCosineLead  // of the chunk nearest to the title, less the best candidate's
	AgreedCosineLead // of the chunk with the best BM25, less the best candidate's nearest
	Size             // the logarithm of its chunks
	Symbols          // the logarithm of its declarations
	Depth            // the logarithm of its folders
	StandsForFolder  // it is an index.js or the like
	Test             // it is a test, and none was asked for; likewise the next six
	Example
	Vendored
	Prose
	Data
	Stub
	Log
	Legacy    // it is kept for compatibility
	Generated // its header says that it is generated, or it is minified
	AskedRole // it is of a kind that the query asks for
	SpokenRole
	SymbolQuery // the query is one name
	ReportQuery // the query is a title with a body
	QueryLength // the logarithm of its terms
	QueryKnown  // the share of it that any file holds
	FeatureCount
)

// Features holds a value for each feature.
type Features [FeatureCount]float32

// String returns the feature's name in lower case, with hyphens.
func (f Feature) String() string {
	return [FeatureCount]string{
		"chunk-score", "chunk-lead", "file-lead", "file-score", "title-score", "second-chunk", "file-share",
		"own-score", "early-score", "prose-score", "code-score", "title-declared-share", "use-lead",
		"title-use-lead", "declared-often", "complete", "complete-alone", "title-chunk-share", "chunk-named-share",
		"quoted-line", "declares-words", "declares-title", "declares-prose", "declares-function", "declares-tests",
		"neighbours", "tested", "query-code", "repository-size", "header", "in-docs", "dotted", "referenced",
		"heads-folder", "name-is-spelled", "name-title-share", "folder-title-share", "name-unique", "in-trace",
		"innermost", "mentioned-in-title", "chunk-share", "head-share", "declared-share", "chunk-declared-share",
		"signature-share", "comment-share", "scope-share", "spread", "concentration", "compound-share",
		"compound-declared", "declares", "declares-rare", "declares-word", "declares-type", "declares-large",
		"declares-symbol", "qualified", "name-share", "name-like-share", "folder-share", "path-share", "name-leads",
		"name-rarity", "name-matched", "name-all-matched", "name-extra-words", "folder-matched",
		"name-is-identifier", "name-is-phrase", "name-is-word", "mentioned", "mentioned-module", "name-meaning",
		"name-cosine", "cosine", "cosine-lead", "mean-cosine-lead", "top-cosine-lead", "title-cosine-lead",
		"agreed-cosine-lead", "size", "symbols", "depth", "stands-for-folder", "test", "example", "vendored",
		"prose", "data", "stub", "log", "legacy", "generated", "asked-role", "spoken-role", "symbol-query",
		"report-query", "query-length", "query-known",
	}[f]
}

// NeedsVectors reports whether a lexical search leaves the feature at zero.
func (f Feature) NeedsVectors() bool { return NameMeaning <= f && f < Size }
