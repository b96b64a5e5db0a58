//go:build cgo

package main

// #include <stdlib.h>
// #include "native.h"
import "C"

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
)

// block is a batch in one C allocation. Arrow's own export would call back into Go to release each array,
// which is slow, and hangs in a forked child.
type block = *C.struct_ArrowArray

const (
	alignment   = 16 // malloc's, and enough for the widest element
	arraySize   = C.sizeof_struct_ArrowArray
	pointerSize = int(unsafe.Sizeof(uintptr(0)))
)

func alignSize(size int) int { return (size + alignment - 1) &^ (alignment - 1) }

// arrayParts are the components of an array. Results contain no dictionaries, unions or views, which have others.
type arrayParts struct {
	length, nulls, offset int
	buffers               []*memory.Buffer
	children              []arrow.ArrayData
}

func getArrayParts(data arrow.ArrayData) arrayParts {
	if data.DataType().ID() == arrow.NULL {
		return arrayParts{length: data.Len(), nulls: data.Len()}
	}
	return arrayParts{data.Len(), data.NullN(), data.Offset(), data.Buffers(), data.Children()}
}

func getBatchParts(batch arrow.RecordBatch) arrayParts {
	root := arrayParts{length: int(batch.NumRows()), buffers: []*memory.Buffer{nil}, children: make([]arrow.ArrayData, batch.NumCols())}
	for i, column := range batch.Columns() {
		root.children[i] = column.Data()
	}
	return root
}

func (p arrayParts) computeSize() int {
	size := alignSize(arraySize) + alignSize(len(p.buffers)*pointerSize) + alignSize(len(p.children)*pointerSize)
	for _, buffer := range p.buffers {
		if buffer != nil {
			size += alignSize(buffer.Len())
		}
	}
	for _, child := range p.children {
		size += getArrayParts(child).computeSize()
	}
	return size
}

// exportBatch copies batch to C memory, and returns the copy and its size in bytes.
func exportBatch(batch arrow.RecordBatch) (block, int, error) {
	root := getBatchParts(batch)
	size := root.computeSize()
	b := C.quiver_block(C.size_t(size))
	if b == nil {
		return nil, 0, &quiver.Error{Kind: quiver.ErrMemory, Message: "the system has no memory left for the result"}
	}
	s := blockAllocator(unsafe.Slice((*byte)(unsafe.Pointer(b)), size))
	s.writeArray(root).private_data = unsafe.Pointer(b)
	return b, size, nil
}

func freeBlocks(blocks []block) {
	for _, b := range blocks {
		C.free(unsafe.Pointer(b))
	}
}

// blockAllocator is a bump allocator over the unwritten remainder of a block.
type blockAllocator []byte

func (s *blockAllocator) allocate(size int) []byte {
	taken := (*s)[:size]
	*s = (*s)[alignSize(size):]
	return taken
}

// allocateZeroed allocates n values that contain pointers. They are zeroed because the write barrier reads each overwritten pointer.
func allocateZeroed[T any](s *blockAllocator, n int) []T {
	allocation := s.allocate(n * int(unsafe.Sizeof(*new(T))))
	clear(allocation)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(allocation))), n)
}

func (s *blockAllocator) writeArray(p arrayParts) *C.struct_ArrowArray {
	out := &allocateZeroed[C.struct_ArrowArray](s, 1)[0]
	buffers, children := allocateZeroed[unsafe.Pointer](s, len(p.buffers)), allocateZeroed[*C.struct_ArrowArray](s, len(p.children))
	*out = C.struct_ArrowArray{
		length: C.int64_t(p.length), null_count: C.int64_t(p.nulls), offset: C.int64_t(p.offset),
		n_buffers: C.int64_t(len(buffers)), buffers: unsafe.SliceData(buffers),
		n_children: C.int64_t(len(children)), children: unsafe.SliceData(children),
		release: (*[0]byte)(C.quiver_release_array),
	}
	for i, buffer := range p.buffers {
		if buffer != nil && buffer.Len() > 0 {
			allocation := s.allocate(buffer.Len())
			copy(allocation, buffer.Bytes())
			buffers[i] = unsafe.Pointer(&allocation[0])
		}
	}
	for i, child := range p.children {
		children[i] = s.writeArray(getArrayParts(child))
	}
	return out
}
