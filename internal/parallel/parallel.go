// Package parallel spreads a loop over goroutines.
package parallel

import (
	"cmp"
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
	return cmp.Or(errs...)
}

// Ordered calls produce for every i below n as [Each] does, and use with each result
// in the order of i, on the caller's goroutine. Only a few results wait at a time.
func Ordered[T any](n, workers int, produce func(worker, i int) T, use func(T) error) error {
	slots := make([]chan T, 4*max(workers, 1))
	for i := range slots {
		slots[i] = make(chan T, 1)
	}
	tasks := make(chan int, len(slots))
	var stopped atomic.Bool
	var wg sync.WaitGroup
	defer func() {
		stopped.Store(true)
		close(tasks)
		wg.Wait()
	}()
	for worker := range min(max(workers, 1), n) {
		wg.Go(func() {
			for i := range tasks {
				if !stopped.Load() {
					slots[i%len(slots)] <- produce(worker, i)
				}
			}
		})
	}
	for i, next := 0, 0; i < n; i++ {
		for ; next < min(n, i+len(slots)); next++ {
			tasks <- next
		}
		if err := use(<-slots[i%len(slots)]); err != nil {
			return err
		}
	}
	return nil
}
