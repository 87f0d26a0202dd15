//go:build !windows

package coderhnsw

import (
	"testing"

	"github.com/merkledex/merkledex/vectorindex"
	"github.com/merkledex/merkledex/vectorindex/indextest"
)

func TestConformance(t *testing.T) {
	indextest.Run(t, indextest.Subject{
		New: func(dimensions int) (vectorindex.Interface, error) { return New(dimensions) },
		// The library's walk is random, and often ends in the wrong cluster.
		MinRecall: 0.3, CopiesHurtRecall: true,
	})
}
