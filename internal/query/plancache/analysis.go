package plancache

import (
	"context"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/query/analyze"
	"github.com/quivergraph/quiver/internal/query/exec"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/optimize"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

const (
	// probeCacheSize is the number of parameter values whose signatures a probe retains.
	probeCacheSize = 128
	// probePeriod is the mean number of calls with new values for each one that is probed although a provisional program would do.
	// Without those, a program that is fast but not the fastest would never be replaced.
	probePeriod = 128
	// hashMultiplier combines hashes. A collision can only select a slower program.
	hashMultiplier = 0x9E3779B97F4A7C15
)

// analysis is a query analyzed for one set of parameter types, with a program for each selectivity signature of their values.
type analysis struct {
	cache       *Cache
	mode        syntax.Mode
	query       *ir.Query
	probes      []cachedProbe
	programs    variantMap[uint64, exec.Program] // by the combined signature of the probes
	lastProgram atomic.Pointer[exec.Program]     // selected by the latest call that ran a probe
}

// cachedProbe is one probe, with a direct-mapped cache from the values of the parameters that it reads to its signature.
type cachedProbe struct {
	probe      optimize.Probes
	paramNames []string
	// An entry has the high half of the values' hash, and a signature in the low half. A signature is never zero.
	entries [probeCacheSize]atomic.Uint64
}

var hashSeed = maphash.MakeSeed()

// findEntry returns the entry for params, and the tag that it has if it holds their signature.
func (p *cachedProbe) findEntry(params map[string]value.Value) (entry *atomic.Uint64, tag uint32) {
	var hash uint64
	for _, name := range p.paramNames {
		hash = (bits.RotateLeft64(hash, 32) ^ value.Hash(params[name])) * hashMultiplier
	}
	tag = uint32(hash >> 32)
	return &p.entries[tag/(1<<32/probeCacheSize)], tag
}

func (c *Cache) analyzeStatement(ctx context.Context, parsed *syntax.Statement, params map[string]value.Value) (*analysis, error) {
	types := make(map[string]value.Type, len(params))
	for name, v := range params {
		types[name] = value.TypeOfParameter(v)
	}
	query, err := analyze.Analyze(ctx, parsed, c.graph, types, c.settings.Lenient)
	if err != nil {
		return nil, err
	}
	a := &analysis{cache: c, mode: parsed.Mode, query: query}
	program, probes, err := a.planProgram(ctx, params)
	if err != nil {
		return nil, err
	}
	a.probes = make([]cachedProbe, len(probes))
	for i, indexes := range probes.ListParams() {
		a.probes[i].probe = probes[i : i+1]
		for _, index := range indexes {
			a.probes[i].paramNames = append(a.probes[i].paramNames, query.Params[index])
		}
	}
	signature, err := a.computeSignature(ctx, params)
	a.programs.put(signature, program)
	a.lastProgram.Store(program)
	return a, err
}

func (a *analysis) selectProgram(ctx context.Context, params map[string]value.Value, allowsProvisional bool) (Prepared, error) {
	signature, isCached := a.findSignature(params)
	if program := a.programs.load()[signature]; isCached && program != nil {
		return Prepared{Program: program, Params: params}, nil
	}
	if last := a.lastProgram.Load(); allowsProvisional && last.LastRunClass() == exec.FasterThanProbing && !last.SkipsUnsortedRows() &&
		rand.IntN(probePeriod) != 0 {
		return Prepared{Program: last, Params: params, IsProvisional: true}, nil
	}
	signature, err := a.computeSignature(ctx, params)
	if err != nil {
		return Prepared{}, err
	}
	program := a.programs.load()[signature]
	if program == nil {
		if program, _, err = a.planProgram(ctx, params); err != nil {
			return Prepared{}, err
		}
		a.programs.put(signature, program)
	}
	a.lastProgram.Store(program)
	return Prepared{Program: program, Params: params}, nil
}

// findSignature returns the combined signature of params, if every probe has its part cached.
func (a *analysis) findSignature(params map[string]value.Value) (signature uint64, isCached bool) {
	for i := range a.probes {
		entry, tag := a.probes[i].findEntry(params)
		part := getCachedSignature(entry, tag)
		if part == 0 {
			return 0, false
		}
		signature = combineSignatures(signature, part)
	}
	return signature, true
}

// computeSignature returns the combined signature of params. It runs the probes whose parts are not cached.
func (a *analysis) computeSignature(ctx context.Context, params map[string]value.Value) (signature uint64, err error) {
	input := a.openOptimizerInput(ctx, params)
	defer input.Memory.Close()
	for i := range a.probes {
		entry, tag := a.probes[i].findEntry(params)
		part := getCachedSignature(entry, tag)
		if part == 0 {
			text, err := a.probes[i].probe.Signature(ctx, input)
			if err != nil {
				return 0, err
			}
			part = uint32(maphash.String(hashSeed, text)) | 1
			entry.Store(uint64(tag)<<32 | uint64(part))
		}
		signature = combineSignatures(signature, part)
	}
	return signature, nil
}

// getCachedSignature returns the signature in entry if it has tag, and otherwise zero.
func getCachedSignature(entry *atomic.Uint64, tag uint32) uint32 {
	if stored := entry.Load(); uint32(stored>>32) == tag {
		return uint32(stored)
	}
	return 0
}

func combineSignatures(signature uint64, part uint32) uint64 {
	return signature*hashMultiplier + uint64(part)
}

func (a *analysis) planProgram(ctx context.Context, params map[string]value.Value) (*exec.Program, optimize.Probes, error) {
	input := a.openOptimizerInput(ctx, params)
	defer input.Memory.Close()
	planned, probes, err := optimize.Optimize(ctx, input)
	if err != nil {
		return nil, nil, err
	}
	return exec.NewProgram(a.cache.graph, a.cache.settings, a.mode, a.query, planned), probes, nil
}

// openOptimizerInput returns the optimizer's input for params. The caller closes its Memory.
func (a *analysis) openOptimizerInput(ctx context.Context, params map[string]value.Value) optimize.Input {
	settings := &a.cache.settings
	account := settings.Budget.Open()
	account.SetContext(ctx)
	return optimize.Input{
		Graph: a.cache.graph, Query: a.query, Params: exec.AppendParams(nil, a.query.Params, params),
		Disabled: settings.Disabled, ForceAlternativePlans: settings.ForceAlternativePlans, Memory: account,
	}
}
