package terminal

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	initialDelay   = 500 * time.Millisecond // shorter operations show no progress line
	redrawInterval = 100 * time.Millisecond
	clearLine      = "\r\x1b[K"
)

// Progress displays the status of a long operation on one line. It writes nothing unless its output is a terminal. It is safe for
// concurrent use.
type Progress struct {
	out     io.Writer // nil if not a terminal
	columns int

	mu          sync.Mutex
	timer       *time.Timer // nil while stopped
	started     time.Time
	isVisible   bool
	title, task string
	done, total int64
}

// NewProgress returns a stopped Progress that writes to out.
func NewProgress(out io.Writer) *Progress {
	if !IsTerminal(out) {
		out = nil
	}
	return &Progress{out: out, columns: Columns(out)}
}

// Start starts the timer. The line shows title while no task is reported.
func (p *Progress) Start(title string) {
	p.Stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out != nil {
		p.title, p.task, p.started, p.timer = title, "", time.Now(), time.AfterFunc(initialDelay, p.drawLine)
	}
}

// Report records that done of total units of task are complete. A total of 0 means unknown; the task ends when done reaches total.
func (p *Progress) Report(task string, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.task, p.done, p.total = task, done, total; total > 0 && done >= total {
		p.task = ""
	}
}

// Stop erases the line, so that other output can follow.
func (p *Progress) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
	}
	if p.isVisible {
		fmt.Fprint(p.out, clearLine)
	}
	p.timer, p.isVisible = nil, false
}

func (p *Progress) drawLine() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		return
	}
	line := p.title
	if p.task != "" && p.total > 0 {
		line = fmt.Sprintf("%s: %d%%", p.task, 100*p.done/p.total)
	} else if p.task != "" {
		line = p.task + ": " + humanize.Comma(p.done)
	}
	line = fmt.Sprintf("%5.1fs  %s", time.Since(p.started).Seconds(), Escape(line))
	fmt.Fprint(p.out, clearLine+Truncate(line, p.columns-1))
	p.isVisible = true
	p.timer.Reset(redrawInterval)
}
