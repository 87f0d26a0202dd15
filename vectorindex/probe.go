package vectorindex

import "math"

const (
	// residualWeight is how much of its residual a cluster's best member is
	// expected to have in the query's direction.
	residualWeight = 0.2
	// A search reads at least this many clusters times the square root of their number.
	probesPerRoot = 2.5
	// It stops when under lateShare of its candidates are from the later half of
	// the rows that it has read. With under manyClusters, their order says less and
	// stopping saves less, so the share is smaller.
	lateShare    = 0.06
	manyClusters = 2000
)

// searchClusters reads clusters, the most promising first, until they stop paying.
func (sc *scanner) searchClusters(s *search) {
	s.startScan(sc.lists, clusterMargin)
	c, order := s.scan, sc.clusters.order(s.scan, &s.query)
	nextCheck := probesPerRoot * math.Sqrt(float64(len(order))*s.effort)
	share := lateShare * math.Sqrt(min(float64(len(order))/manyClusters, 1)) / s.effort
	for i, cluster := range order {
		var after []byte
		if i+1 < len(order) {
			after = sc.lists[order[i+1]].planes
		}
		s.aim(sc.clusters.shapes[cluster].along(c.dots[cluster], &s.query))
		s.scanList(cluster, 0, len(sc.lists[cluster].rows), after)
		if float64(i+1) >= nextCheck {
			if s.measureUrgent(); s.best.full() && c.settled(s.best.floor, share) {
				break
			}
			nextCheck = 1.1 * float64(i+1)
		}
	}
	s.finishScan()
}

func (s *shape) along(dot int32, q *query) float32 { return float32(dot) * s.Inverse * q.scale }

// order returns the clusters, the most promising first. Close calls do not
// matter, so it sorts by counting.
func (c *clusters) order(sc *scan, q *query) []uint32 {
	const buckets = 512
	sc.dots = c.dots(sc.dots, q.values)
	sc.ranks, sc.order = sized(sc.ranks, len(sc.dots)), sized(sc.order, len(sc.dots))
	var top, bottom float32 = lowest, -lowest
	for i := range c.shapes {
		shape := &c.shapes[i]
		rank := float32(shape.Along*shape.along(sc.dots[i], q)) + float32(residualWeight*q.length*shape.Residual) - shape.MeanBias
		if sc.ranks[i] = rank; rank > top {
			top = rank
		}
		if rank < bottom {
			bottom = rank
		}
	}
	perRank := (buckets - 1) / max(top-bottom, 1e-30)
	bucket := func(rank float32) uint { return uint(int((top-rank)*perRank)) % buckets }
	var starts [buckets + 1]uint32
	for _, rank := range sc.ranks {
		starts[bucket(rank)+1]++
	}
	for b := range buckets {
		starts[b+1] += starts[b]
	}
	for i, rank := range sc.ranks {
		at := &starts[bucket(rank)]
		sc.order[*at] = uint32(i)
		*at++
	}
	return sc.order
}

// settled reports whether clusters further on are unlikely to hold better rows.
// It judges by the candidates, which are many, since the few best are too noisy.
func (c *scan) settled(floor float32, share float64) bool {
	c.dropBelow(floor)
	late := 0
	for late < len(c.candidates) && c.candidates[len(c.candidates)-1-late].readAt > c.read/2 {
		late++
	}
	return float64(late) < share*float64(len(c.candidates))
}
