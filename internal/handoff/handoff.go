// Package handoff passes a block of sealed shared memory to an unrelated process.
//
// The offering process keeps the block, and listens, until the offer is taken or
// revoked. From then on the OS counts the holders, so no crash can leak the memory,
// and no process has to outlive another.
package handoff

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/internal/shm"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// ErrStale is for a ticket that no longer stands for anything.
var ErrStale = errors.New("the handle is stale: it was opened or revoked, or its exporter has exited")

// MaxNote bounds the note that goes with a block.
const MaxNote = 4096

// timeout is how long a taker may keep the offering process waiting.
const timeout = 10 * time.Second

// A ticket is "tenon1.ADDRESS.KEY.PROOF". The taker presents the key. The answer must
// start with the proof, since anyone may take over the address of a process that died.
const (
	ticketVersion = "tenon1"
	secretLength  = 26 // that of rand.Text
)

type ticket struct{ address, key, proof string }

func parse(text string) (ticket, error) {
	parts := strings.Split(text, ".")
	if len(parts) != 4 || parts[0] != ticketVersion || len(text) != len(ticketVersion)+3*(1+secretLength) ||
		strings.Trim(parts[1], "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") != "" {
		return ticket{}, fmt.Errorf("expected the handle of an exported tensor, got %.100q", text)
	}
	return ticket{parts[1], parts[2], parts[3]}, nil
}

func secret() string { return rand.Text()[:secretLength] }

type offer struct {
	block   *storage.Block
	reply   []byte
	claimed bool
	settled chan struct{}
}

// registry has this process's offers. It listens only while there are any.
var registry struct {
	sync.Mutex
	offers   map[string]*offer
	address  string
	listener listener
}

// Offer takes over a reference to a block that is the start of a sealed segment, and
// returns a ticket for one process to take it with.
func Offer(block *storage.Block, note []byte) (string, error) {
	registry.Lock()
	defer registry.Unlock()
	if len(registry.offers) == 0 {
		address := secret()
		l, err := listen(address)
		if err != nil {
			block.Release()
			return "", err
		}
		registry.offers, registry.address, registry.listener = map[string]*offer{}, address, l
		go l.serve(answer)
	}
	key, proof := secret(), secret()
	registry.offers[key] = &offer{block: block, reply: append([]byte(proof), note...), settled: make(chan struct{})}
	return strings.Join([]string{ticketVersion, registry.address, key, proof}, "."), nil
}

// settle ends an offer, after handing it to deliver, and reports whether it stood.
func settle(key string, deliver func(*offer)) bool {
	registry.Lock()
	o := registry.offers[key]
	first := o != nil && !o.claimed
	if first {
		o.claimed = true
	}
	registry.Unlock()
	if !first {
		return false
	}
	deliver(o)
	o.block.Release()
	registry.Lock()
	defer registry.Unlock()
	delete(registry.offers, key)
	if len(registry.offers) == 0 {
		registry.listener.close()
	}
	close(o.settled)
	return true
}

func answer(c conn) {
	defer c.close()
	if key, err := c.readKey(time.Now().Add(timeout)); err == nil {
		settle(key, func(o *offer) {
			_ = c.send(o.reply, o.block.Segment()) // a taker that died has no use for it
		})
	}
}

// Revoke withdraws an offer of this process, and reports whether it still stood.
func Revoke(text string) bool {
	t, _ := parse(text)
	return settle(t.key, func(*offer) {})
}

// Wait returns once an offer of this process has been taken or revoked.
func Wait(ctx context.Context, text string) error {
	t, _ := parse(text)
	registry.Lock()
	o := registry.offers[t.key]
	registry.Unlock()
	if o == nil {
		return nil
	}
	select {
	case <-o.settled:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Take returns the segment and the note that a ticket stands for.
func Take(ctx context.Context, text string) (*shm.Segment, []byte, error) {
	t, err := parse(text)
	if err != nil {
		return nil, nil, err
	}
	reply := make([]byte, secretLength+MaxNote)
	n, segment, err := request(ctx, t.address, t.key, reply)
	if err != nil {
		if slices.ContainsFunc(absences, func(absence error) bool { return errors.Is(err, absence) }) {
			err = ErrStale
		}
		return nil, nil, cmp.Or(context.Cause(ctx), err)
	}
	note, genuine := bytes.CutPrefix(reply[:n], []byte(t.proof))
	if !genuine || !segment.Sealed() {
		segment.Close()
		return nil, nil, ErrStale
	}
	return segment, note, nil
}
