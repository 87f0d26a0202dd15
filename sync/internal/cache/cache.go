// Package cache keeps the most recently used values within a budget.
package cache

import (
	"container/list"
	"sync"
)

// A Cache is safe for concurrent use. It always keeps the newest value, even
// one that is over the whole budget.
type Cache[K comparable, V comparable] struct {
	mu           sync.Mutex
	budget, used int64
	items        map[K]*list.Element
	order        list.List // of *item, most recent first
}

type item[K comparable, V comparable] struct {
	key   K
	value V
	cost  int64
}

// New returns an empty cache.
func New[K comparable, V comparable](budget int64) *Cache[K, V] {
	return &Cache[K, V]{budget: budget, items: map[K]*list.Element{}}
}

// Peek returns the value under key, without counting that as a use.
func (c *Cache[K, V]) Peek(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.items[key]; e != nil {
		return e.Value.(*item[K, V]).value, true
	}
	return value, false
}

// Get returns the value under key. If there is none it stores what create
// returns, at the given cost. Create must be quick and must not use the cache.
func (c *Cache[K, V]) Get(key K, cost int64, create func() V) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.items[key]; e != nil {
		c.order.MoveToFront(e)
		return e.Value.(*item[K, V]).value
	}
	value := create()
	c.items[key] = c.order.PushFront(&item[K, V]{key, value, cost})
	c.charge(cost)
	return value
}

// Resize sets the cost of value, if it is still the one under key.
func (c *Cache[K, V]) Resize(key K, value V, cost int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.holding(key, value); e != nil {
		it := e.Value.(*item[K, V])
		growth := cost - it.cost
		it.cost = cost
		c.order.MoveToFront(e)
		c.charge(growth)
	}
}

// Remove drops value, if it is still the one under key.
func (c *Cache[K, V]) Remove(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.holding(key, value); e != nil {
		c.drop(e)
	}
}

// Delete drops whatever is under key.
func (c *Cache[K, V]) Delete(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.items[key]; e != nil {
		c.drop(e)
	}
}

func (c *Cache[K, V]) holding(key K, value V) *list.Element {
	if e := c.items[key]; e != nil && e.Value.(*item[K, V]).value == value {
		return e
	}
	return nil
}

func (c *Cache[K, V]) charge(cost int64) {
	for c.used += cost; c.used > c.budget && c.order.Len() > 1; {
		c.drop(c.order.Back())
	}
}

func (c *Cache[K, V]) drop(e *list.Element) {
	it := c.order.Remove(e).(*item[K, V])
	delete(c.items, it.key)
	c.used -= it.cost
}
