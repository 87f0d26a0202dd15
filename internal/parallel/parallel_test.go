package parallel

import (
	"errors"
	"slices"
	"testing"
)

func TestEachCallsOnceForEachItem(t *testing.T) {
	for _, workers := range []int{0, 1, 4, 500} {
		calls := make([]int, 100)
		err := Each(len(calls), workers, func(_, i int) error { calls[i]++; return nil })
		if err != nil || slices.Min(calls) != 1 || slices.Max(calls) != 1 {
			t.Errorf("%d workers: %v, %v", workers, calls, err)
		}
	}
}

func TestAnErrorStopsTheRest(t *testing.T) {
	failure, calls := errors.New("failed"), 0
	if err := Each(100, 1, func(_, _ int) error { calls++; return failure }); !errors.Is(err, failure) || calls != 1 {
		t.Errorf("%d calls, %v", calls, err)
	}
}

func TestOrderedKeepsTheOrderAndStops(t *testing.T) {
	enough, next := errors.New("enough"), 0
	err := Ordered(1000, 3, func(_, i int) int { return i }, func(i int) error {
		if next++; i != next-1 || i == 500 {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) || next != 501 {
		t.Errorf("it ended after %d with %v", next, err)
	}
}
