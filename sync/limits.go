package sync

const (
	// MaxEntryBytes is the largest sealed entry.
	MaxEntryBytes = 32 << 20
	// MaxViewEntries is the most ids in a view.
	MaxViewEntries = 1 << 20
	// MaxHits is the most results of one search.
	MaxHits = 1000

	// maxMessageBytes admits the keys of the largest view, or a batch that ends
	// with the largest entry.
	maxMessageBytes = 64 << 20
	// batchBytes is where a batch of entries ends, on the wire and in a pack.
	batchBytes = 4 << 20
	// maxBatchEntries is the most ids in a fetch or an upload.
	maxBatchEntries = 8192
	// maxCandidates is how many writers' entries a server offers for one id.
	maxCandidates = 4
	// maxMissing is the most missing ids in one reply.
	maxMissing = 1 << 15
)
