package vectorindex

// ClusterEarly makes an Auto index use clusters at sizes that a test can afford.
func (ix *Index) ClusterEarly() { ix.finder.(*scanner).thresholds = thresholds{200, 200, 25} }

// Clusters returns the number of clusters in use.
func (ix *Index) Clusters() int {
	if sc, ok := ix.finder.(*scanner); ok {
		return len(sc.clusters.shapes)
	}
	return 0
}

// Capacity returns the number of rows that the index has memory for.
func (ix *Index) Capacity() int { return ix.store.capacity() }

// PlaneBytesPerWorker is how large a Scan must be for each core that searches it.
const PlaneBytesPerWorker = planeBytesPerWorker
