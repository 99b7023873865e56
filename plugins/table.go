package plugins

import "sync"

// table holds what the host refers to by ID. Streams read it while calls change it.
type table[ID comparable, T any] struct {
	mu      sync.RWMutex
	entries map[ID]T
}

func (t *table[ID, T]) get(id ID) (T, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	entry, ok := t.entries[id]
	return entry, ok
}

func (t *table[ID, T]) put(id ID, entry T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries == nil {
		t.entries = map[ID]T{}
	}
	t.entries[id] = entry
}

func (t *table[ID, T]) take(id ID) (T, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	entry, ok := t.entries[id]
	delete(t.entries, id)
	return entry, ok
}

func (t *table[ID, T]) takeAll() map[ID]T {
	t.mu.Lock()
	defer t.mu.Unlock()
	entries := t.entries
	t.entries = nil
	return entries
}
