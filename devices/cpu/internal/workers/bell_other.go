//go:build !linux

package workers

// bell wakes one helper, once for each time that it waits.
type bell struct{ rung chan struct{} }

func newBell() *bell { return &bell{make(chan struct{}, 1)} }

func (b *bell) wait() { <-b.rung }
func (b *bell) ring() { b.rung <- struct{}{} }

// yield does nothing: only Linux is known to need it.
func yield() {}
