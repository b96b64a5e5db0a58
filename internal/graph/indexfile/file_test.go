package indexfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
)

func newSequence(length int) []uint32 {
	values := make([]uint32, length)
	for i := range values {
		values[i] = uint32(i)
	}
	return values
}

func encodeValues(t testing.TB, values []uint32) []byte {
	var out bytes.Buffer
	must.Succeed(t, encodeFile(t.Context(), &out, "metadata", Arrays{"values": AsBytes(values), "empty": nil, "odd": []byte("abc")}))
	return out.Bytes()
}

func listNames(directory string) (names []string) {
	for _, entry := range must.Get(os.ReadDir(directory)) {
		names = append(names, entry.Name())
	}
	return names
}

func TestOnlyTouchedBlocksAreVerified(t *testing.T) {
	const blockLength = blockBytes / 4
	data := encodeValues(t, newSequence(3*blockLength))
	f := must.Get(parseFile(data))
	data[f.manifest.Arrays["values"].Offset+blockBytes]++
	a := must.Get(GetArray[uint32](f, "values", nil))
	must.Succeed(t, a.VerifyRange(0, blockLength))
	must.Succeed(t, a.VerifyRange(2*blockLength, 3*blockLength))
	must.Equal(t, "a range that ends in the block", errors.Is(a.VerifyRange(0, blockLength+1), ErrDamaged), true)
	must.Equal(t, "the whole array", errors.Is(a.VerifyAll(t.Context(), 2), ErrDamaged), true)
}

func TestDamageNeverChangesValues(t *testing.T) {
	expected := newSequence(20)
	data := encodeValues(t, expected)
	for i := range data {
		if _, err := parseFile(data[:i]); err == nil {
			t.Errorf("a file truncated to %d bytes is accepted", i)
		}
		damaged := bytes.Clone(data)
		damaged[i] ^= 1
		if f, err := parseFile(damaged); err == nil {
			if values, err := LoadArray[uint32](t.Context(), f, 1, "values", nil); err == nil && !slices.Equal(values, expected) {
				t.Errorf("changing byte %d gives %v", i, values)
			}
		}
	}
}

func TestValidatorsRejectValuesWithValidChecksums(t *testing.T) {
	for _, c := range []struct {
		values    []uint32
		validator Validator[uint32]
		isValid   bool
	}{
		{[]uint32{0, 2, 2, 5}, RequireOffsets[uint32](5), true},
		{[]uint32{0, 3, 2, 5}, RequireOffsets[uint32](5), false},
		{[]uint32{1, 2, 2, 5}, RequireOffsets[uint32](5), false},
		{[]uint32{0, 2, 2, 4}, RequireOffsets[uint32](5), false},
		{[]uint32{4, 0}, RequireBelow(5), true},
		{[]uint32{5, 0}, RequireBelow(5), false},
	} {
		if _, err := LoadArray(t.Context(), must.Get(parseFile(encodeValues(t, c.values))), 1, "values", c.validator); (err == nil) != c.isValid {
			t.Errorf("%v: got %v", c.values, err)
		}
	}
}

func TestGenerations(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "indexes")
	must.Equal(t, "an absent file", must.Get(Open(directory)) == nil, true)
	must.Succeed(t, Write(t.Context(), directory, 0, Arrays{"values": AsBytes(newSequence(5))}))
	first := must.Get(Open(directory))
	defer first.Release()
	must.WriteFile(t, filepath.Join(directory, temporaryPrefix+"killed"), "partial")
	var writers sync.WaitGroup
	for length := range 4 {
		writers.Go(func() {
			if err := Write(t.Context(), directory, length, Arrays{"values": AsBytes(newSequence(length))}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	must.Equal(t, "a canceled write fails", Write(canceled, directory, 9, Arrays{"values": []byte("x")}) != nil, true)
	must.Equal(t, "the files", listNames(directory), []string{FileName})
	if runtime.GOOS != "windows" {
		must.Equal(t, "the permissions", must.Get(os.Stat(filepath.Join(directory, FileName))).Mode().Perm(), os.FileMode(0o600))
	}
	must.Equal(t, "the replaced generation", must.Get(LoadArray[uint32](t.Context(), first, 1, "values", nil)), newSequence(5))
	last := must.Get(Open(directory))
	defer last.Release()
	var length int
	must.Succeed(t, last.DecodeMetadata(&length))
	must.Equal(t, "the last generation", len(must.Get(LoadArray[uint32](t.Context(), last, 1, "values", nil))), length)
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestWriteErrorIsReturned(t *testing.T) {
	for _, length := range []int{1, 32 * blockBytes} {
		must.Equal(t, "the error", encodeFile(t.Context(), fullDisk{}, nil, Arrays{"values": make([]byte, length)}), error(syscall.ENOSPC))
	}
}

// FuzzParseFile mutates the arrays and the manifest separately, so that the manifest passes its checksum.
func FuzzParseFile(f *testing.F) {
	data := encodeValues(f, newSequence(20))
	start := binary.NativeEndian.Uint64(data[len(data)-trailerBytes:])
	f.Add(data[:start], data[start:len(data)-trailerBytes])
	f.Fuzz(func(t *testing.T, body, text []byte) {
		file, err := parseFile(slices.Concat(body, appendTrailer(bytes.Clone(text), len(body))))
		if err != nil {
			return
		}
		for name := range file.manifest.Arrays {
			if values, err := LoadArray(t.Context(), file, 1, name, RequireBelow(20)); err == nil && values != nil && slices.Max(values) >= 20 {
				t.Errorf("the array %q has an invalid value: %v", name, values)
			}
		}
	})
}
