package cli

import (
	"path"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tenon-runtime/tenon/internal/storage"
)

const progressLineInterval = 5 * time.Second

// progress shows downloads: as a bar on a terminal, and otherwise as a line now and then.
type progress struct {
	out *console

	mu       sync.Mutex
	file     string
	bar      *progressbar.ProgressBar
	nextLine time.Time
}

func (p *progress) update(file string, done, total int64) {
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
