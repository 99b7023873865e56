package workers

import "time"

// A job cannot ask for a worker, or give one up, until its thread runs. With every core
// computing, Linux may leave that thread, or one that Go's scheduler wakes on its behalf,
// waiting for milliseconds. So where priorities meet, workers offer their cores between tasks.

// restAfterYield limits offers. If another thread keeps the core for a time t, the worker makes
// no offer for restAfterYield·t. Otherwise a job would get almost nothing of a busy machine.
const restAfterYield = 4

// offerCore lets other threads run first, if one of them may be in an urgent job's way.
func (t *Team) offerCore(worker *Worker) {
	p := t.pool
	if int(p.highest.Load()) <= t.level && !p.straggling.Load() {
		return
	}
	start, urgent := time.Now(), p.urgent.Load()
	if start.Before(worker.restUntil) {
		return
	}
	yield()
	if p.urgent.Load() == urgent && !t.outranked() {
		worker.restUntil = start.Add((1 + restAfterYield) * time.Since(start))
	}
}
