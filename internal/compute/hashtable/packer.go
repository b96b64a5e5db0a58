package hashtable

import (
	"slices"
	"unsafe"

	"github.com/quivergraph/quiver/internal/types/vector"
)

// Packer encodes several narrow keys as one Int and decodes them again, so that callers copy and hash a single column.
// Returned vectors are valid until the next call. A nil Packer returns its input.
type Packer struct {
	specs    []Spec
	layout   *layout
	probe    Probe
	unpacked []unpackBuffers
	keys     vector.Vectors
}

// NewPacker returns nil unless there are several keys and they fit in 64 bits.
func NewPacker(specs []Spec) *Packer {
	l := newLayout(specs)
	if len(specs) < 2 || l == nil || slices.ContainsFunc(l.fields, func(f field) bool { return f.fullWord || f.word > 0 }) {
		return nil
	}
	return &Packer{specs: specs, layout: l, unpacked: make([]unpackBuffers, len(specs))}
}

// Pack encodes n rows of keys as a single column.
func (p *Packer) Pack(keys []*vector.Vector, n int) []*vector.Vector {
	if p == nil {
		return keys
	}
	words, _ := p.layout.pack(p.probe.normalizeKeys(keys, p.specs), n, &p.probe)
	packed := p.keys.Resize(1)
	packed[0].Reset(vector.Ints, 0)
	packed[0].Len, packed[0].Ints = n, reinterpret[int64](words)
	return packed
}

// Unpack undoes Pack.
func (p *Packer) Unpack(packed []*vector.Vector) []*vector.Vector {
	if p == nil {
		return packed
	}
	words, keys := reinterpret[uint64](packed[0].Ints), p.keys.Resize(len(p.specs))
	for i, key := range keys {
		p.layout.fields[i].unpack(words, nil, &p.unpacked[i], key)
	}
	return keys
}

// Release drops p's references to keys, and frees its large buffers.
func (p *Packer) Release() {
	if p == nil {
		return
	}
	p.probe.Release()
	p.keys.Release()
	for i := range p.unpacked {
		p.unpacked[i].release()
	}
}

func reinterpret[To, From int64 | uint64](words []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(words))), len(words))
}
