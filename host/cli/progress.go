package cli

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tenon-runtime/tenon/host/internal/format/datafile"
	"github.com/tenon-runtime/tenon/internal/storage"
)

const (
	progressLineInterval = 5 * time.Second
	// Smaller files, such as a checkpoint's configs, arrive at once and are not shown.
	minShownBytes = 1 << 20
)

// progress shows downloads: as a bar on a terminal, and otherwise as a line now and then.
type progress struct {
	out *console

	mu       sync.Mutex
	file     string
	bar      *progressbar.ProgressBar
	nextLine time.Time
}

func (p *progress) update(file string, done, total int64) {
	if max(done, total) < minShownBytes {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if file != p.file {
		p.start(file, total)
	}
	if p.bar != nil {
		_ = p.bar.Set64(done) // fails only past the total, which the download reports itself
	} else if done == total || time.Now().After(p.nextLine) {
		p.nextLine = time.Now().Add(progressLineInterval)
		of := ""
		if total > 0 {
			of = " of " + storage.FormatSize(int(total))
		}
		p.out.printf("downloading %s: %s%s\n", printable(file), storage.FormatSize(int(done)), of)
	}
}

func (p *progress) start(file string, total int64) {
	p.file, p.bar, p.nextLine = file, nil, time.Time{}
	if p.out.isTerminal() && total > 0 {
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.out),
			progressbar.OptionSetDescription(printable(path.Base(file))),
			progressbar.OptionSetWidth(20),
			progressbar.OptionShowBytes(true),
			progressbar.OptionShowCount(),
			progressbar.OptionUseIECUnits(true),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionOnCompletion(func() { p.out.printf("\n") }),
		)
	}
}

// close ends the line of a bar whose download stopped short.
func (p *progress) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil && !p.bar.IsFinished() {
		p.out.printf("\n")
	}
}

// rowProgress shows how far a run of many parts has come, as a bar that goes when it is done.
type rowProgress struct {
	out    *console
	lists  lists
	hidden bool

	bar *progressbar.ProgressBar
	// longest is the list that the bar follows.
	longest *datafile.List
}

func (p *rowProgress) start() {
	if p.hidden || p.bar != nil {
		return
	}
	for _, list := range p.lists {
		if p.longest == nil || list.Done > p.longest.Done {
			p.longest = list
		}
	}
	p.bar = progressbar.NewOptions64(cmp.Or(p.longest.Total, -1), // a pipe gets a spinner
		progressbar.OptionSetWriter(p.out),
		progressbar.OptionSetDescription("0 rows"),
		progressbar.OptionSetWidth(20),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionSetSpinnerChangeInterval(0),
	)
}

func (p *rowProgress) update(done *part) {
	if done.last {
		p.close()
	} else if p.bar != nil {
		p.bar.Describe(fmt.Sprintf("%d rows", done.first+done.count))
		// Reading runs ahead of the answers, and may be at the end before they are.
		_ = p.bar.Set64(min(p.longest.Done, cmp.Or(p.longest.Total, math.MaxInt64)-1)) // the console remembers its errors
	}
}

func (p *rowProgress) close() {
	if p.bar != nil {
		_ = p.bar.Clear() // the console remembers its errors
		p.bar = nil
	}
}
