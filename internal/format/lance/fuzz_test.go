package lance

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// fuzzFiles overwrites a part of one of the fixtures' files with the fuzzer's bytes. Patches keep inputs small
// and the rest of the file valid, so that the damage is reached.
func fuzzFiles(f *testing.F, names []string, pattern string) {
	type target struct {
		dataset, file string
		original      []byte
	}
	var targets []target
	for _, name := range names {
		path := copyFixture(f, name)
		for _, file := range globFiles(f, path, pattern) {
			original := readBytes(f, file)
			for _, tailOffset := range []int{16, 40, 200, 900, len(original) / 2, len(original)} {
				tailOffset = min(tailOffset, len(original))
				f.Add(uint8(len(targets)), uint32(tailOffset), original[len(original)-tailOffset:][:8], uint32(0), []byte{})
			}
			targets = append(targets, target{path, file, original})
		}
	}
	f.Fuzz(func(t *testing.T, targetIndex uint8, tailOffset1 uint32, patch1 []byte, offsetSeed uint32, patch2 []byte) {
		c := targets[int(targetIndex)%len(targets)]
		damaged := bytes.Clone(c.original)
		copy(damaged[len(damaged)-int(tailOffset1)%(len(damaged)+1):], patch1)
		// Integers mutate in small steps, so the second offset is hashed to reach the whole file.
		copy(damaged[int(offsetSeed*2654435761)%len(damaged):], patch2)
		overwrite(t, c.file, damaged)
		defer overwrite(t, c.file, c.original)
		checkReadIsSafe(t, c.dataset)
	})
}

// overwrite does not truncate, which is slow on some file systems.
func overwrite(t testing.TB, path string, data []byte) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must.Succeed(t, err)
	defer file.Close()
	_, err = file.Write(data)
	must.Succeed(t, err)
}

func FuzzDataFile(f *testing.F) { fuzzFiles(f, fixtures, "data/*") }

func FuzzManifest(f *testing.F) {
	fuzzFiles(f, append([]string{"history"}, fixtures...), "_versions/*.manifest")
}

func FuzzDeletionFile(f *testing.F) { fuzzFiles(f, []string{"history"}, "_deletions/*") }

func FuzzJSON(f *testing.F) {
	f.Add([]byte("\x40\x00\x00\x01\x10\x00\x00\x01\x50\x00\x00\x0ek\x80\x00\x00\x02\x20\x00\x00\x02\x40\x00\x00\x00\x40\xfe"))
	f.Add([]byte("\x20\x00\x00\x00\x20\x00\x00\x0a\x70\x00\x00\x00\x00\x00\x00\x00\x0f\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		values := new(codec.Values).Reset(codec.Shape{Variable: true}, 1)
		must.Succeed(t, values.Repeat(data, 1))
		if convertJSONToText(values) == nil && !isStoredText(data) && !json.Valid(values.At(0)) {
			t.Fatalf("%q is not JSON", values.At(0))
		}
	})
}
