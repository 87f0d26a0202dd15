package gateway

import "sync"

// A memory counts the bytes of one feature's requests.
type memory struct {
	mu       sync.Mutex
	free     int64
	byTenant map[string]int64
}

// take lets a tenant have three quarters of what the others leave, so that there is
// always room for one more.
func (m *memory) take(tenant string, n int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := m.byTenant[tenant]
	if held+n > (m.free+held)/4*3 {
		return false
	}
	m.free, m.byTenant[tenant] = m.free-n, held+n
	return true
}

func (m *memory) release(tenant string, n int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.free += n
	if m.byTenant[tenant] -= n; m.byTenant[tenant] == 0 {
		delete(m.byTenant, tenant)
	}
}
