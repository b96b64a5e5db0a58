//go:build cgo

package main

// #include "native.h"
import "C"

import (
	"sync"
	"sync/atomic"
)

type progressReport struct {
	Task  string `json:"task"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
}

// progress holds an engine's latest report until Python polls for it, so that Go's threads never run Python code.
type progress struct {
	latest atomic.Pointer[progressReport]
}

// progressByEngine is separate from engines, which has no entry while an engine opens.
var progressByEngine sync.Map

func (p *progress) report(task string, done, total int64) {
	p.latest.Store(&progressReport{task, done, total})
}

// quiver_take_progress replies with the engine's latest report, if there was one since the previous call. It runs on the calling thread.
//
//export quiver_take_progress
func quiver_take_progress(out *C.QuiverCall, id C.int64_t) C.int {
	r := reply{last: true}
	if p, ok := progressByEngine.Load(id); ok {
		if latest := p.(*progress).latest.Swap(nil); latest != nil {
			r.value = latest
		}
	}
	return r.deliverTo(out)
}
