package lance

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

type suiteDataset struct {
	Name, Path string
	Format     string `json:"file_format"`
	Tags       map[string]uint64
	Versions   []struct {
		Version  uint64
		Expected string
		Blobs    string `json:"blob_bytes"`
	}
}

func TestSuite(t *testing.T) {
	root := suite.Path(t, "lance")
	data, err := os.ReadFile(filepath.Join(root, "index.json"))
	must.Succeed(t, err)
	var index struct{ Datasets []suiteDataset }
	must.Succeed(t, json.Unmarshal(data, &index))
	store := storage.New(storage.Options{})
	for _, dataset := range index.Datasets {
		t.Run(dataset.Name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(root, dataset.Path)
			for _, v := range dataset.Versions {
				d, err := Open(t.Context(), store, newCache(), path, strconv.FormatUint(v.Version, 10), nil)
				if dataset.Format == "0.1" || dataset.Format == "2.3" {
					if !errors.Is(err, errs.Data) || !strings.Contains(err.Error(), "format "+dataset.Format) ||
						!strings.Contains(err.Error(), "data_storage_version") {
						t.Fatalf("version %d: got %v, expected a refusal of format %s", v.Version, err, dataset.Format)
					}
					continue
				}
				must.Succeed(t, err)
				expected := readExpected(t, filepath.Join(root, v.Expected))
				if v.Blobs != "" {
					expected.replaceColumns(readExpected(t, filepath.Join(root, v.Blobs)))
				}
				checkDataset(t, d, expected)
				d.Close()
			}
			for tag, version := range dataset.Tags {
				if got := openDataset(t, store, path, tag).Version(); got != version {
					t.Errorf("tag %s is version %d, expected %d", tag, got, version)
				}
			}
		})
	}
}
