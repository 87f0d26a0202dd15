package sync_test

import (
	"testing"

	"github.com/merkledex/merkledex/sync"
	"github.com/merkledex/merkledex/sync/storetest"
)

func TestTheTestsOwnStoreConforms(t *testing.T) { storetest.Run(t, sync.NewMemStore()) }
