package storage

import (
	"runtime"
	"testing"
)

// holder stands for a tensor: a small Go object whose cleanup releases a block.
type holder struct{ block *Block }

func hold(t *testing.T, size int) *holder {
	t.Helper()
	block, err := Alloc(size)
	if err != nil {
		t.Fatal(err)
	}
	h := &holder{block}
	runtime.AddCleanup(h, (*Block).Release, block)
	return h
}

func TestGarbageStaysBoundedWhenCollectionsAreSlow(t *testing.T) {
	// A long list cannot be marked in parallel, so allocation outruns every collection.
	type link struct{ next *link }
	var list *link
	for range 500_000 {
		list = &link{list}
	}
	const each, count = 4 << 20, 500
	peak := 0
	for range count {
		hold(t, each)
		peak = max(peak, Live())
		runtime.Gosched()
	}
	runtime.KeepAlive(list)
	if peak > each*count/4 {
		t.Errorf("forgotten blocks piled up to %s", FormatSize(peak))
	}
}
