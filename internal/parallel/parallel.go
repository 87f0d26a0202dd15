// Package parallel spreads a loop over goroutines.
package parallel

import (
	"errors"
	"sync"
	"sync/atomic"
)

// Each calls do for every i below n, in rising order of start, on up to the given
// number of goroutines, one of which is the caller's. Worker numbers them from 0.
// An error stops the calls that have not begun.
func Each(n, workers int, do func(worker, i int) error) error {
	errs := make([]error, max(min(workers, n), 1))
	var next atomic.Int64
	work := func(worker int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if errs[worker] = do(worker, i); errs[worker] != nil {
				next.Store(int64(n))
				return
			}
		}
	}
	var wg sync.WaitGroup
	defer wg.Wait() // a panic must not leave the others running
	for worker := 1; worker < len(errs); worker++ {
		wg.Go(func() { work(worker) })
	}
	work(0)
	wg.Wait()
	return errors.Join(errs...)
}
