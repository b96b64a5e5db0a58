package sources

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/s3test"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

// readSortedRows returns the text of each row of a table, sorted.
func readSortedRows(t *testing.T, source quiver.Source, options ...quiver.Option) (texts []string, _ error) {
	engine, err := quiver.Open(t.Context(), quiver.Config{Nodes: []quiver.NodeTable{{Labels: []string{"T"}, Source: source}}}, options...)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	_, rows, err := enginetest.RunQuery(t.Context(), engine, "MATCH (n) RETURN properties(n)", nil)
	for _, row := range rows {
		texts = append(texts, fmt.Sprint(row))
	}
	slices.Sort(texts)
	return texts, err
}

func TestLakehouseSuite(t *testing.T) {
	for _, name := range []string{"delta", "iceberg", "public/delta", "public/iceberg"} {
		directory := suite.Path(t, "lakehouse", name)
		var index struct {
			Tables []struct {
				Path     string
				Versions []struct {
					Version         json.Number
					Expected, Error string
				}
			}
		}
		must.Succeed(t, json.Unmarshal([]byte(must.ReadFile(t, filepath.Join(directory, "index.json"))), &index))
		for _, table := range index.Tables {
			for _, v := range table.Versions {
				description := fmt.Sprintf("%s/%s at version %q", name, table.Path, v.Version)
				got, err := readSortedRows(t, quiver.Source{Path: filepath.Join(directory, table.Path), Version: v.Version.String()})
				if v.Error != "" && (errors.Is(err, quiver.ErrData) || errors.Is(err, quiver.ErrConfig)) {
					continue
				}
				if err != nil || v.Error != "" {
					t.Errorf("%s: got the error %v, expected %q", description, err, v.Error)
					continue
				}
				must.Equal(t, description, got, must.Get(readSortedRows(t, quiver.Source{Path: filepath.Join(directory, v.Expected)})))
			}
		}
	}
}

func TestLakehouseTablesOnS3(t *testing.T) {
	server := s3test.Start(t)
	for i, name := range []string{"public/delta/dv-partitioned-with-checkpoint", "public/iceberg/equality_deletes"} {
		local := suite.Path(t, "lakehouse", name)
		remote := quiver.Source{Path: server.Upload(t, local, fmt.Sprint("lakehouse", i))}
		got := must.Get(readSortedRows(t, remote, quiver.WithS3(quiver.S3Options(server.Options))))
		must.Equal(t, name, got, must.Get(readSortedRows(t, quiver.Source{Path: local})))
	}
}

// writeDeltaLog creates a Delta table with the column id, whose only commit has the given reader features and data file.
func writeDeltaLog(t *testing.T, root, features, path string) {
	must.WriteFile(t, filepath.Join(root, "_delta_log", "00000000000000000000.json"), fmt.Sprintf(
		`{"protocol":{"minReaderVersion":3,"readerFeatures":[%s]}}
		{"metaData":{"schemaString":%q}}
		{"add":{"path":%q}}`, features, `{"type":"struct","fields":[{"name":"id","type":"long"}]}`, path))
}

func TestDeltaLogIsConfinedToTheTable(t *testing.T) {
	lake := t.TempDir()
	root, outside := filepath.Join(lake, "t"), filepath.Join(lake, "t2", "a.parquet")
	must.WriteFile(t, outside, must.ReadFile(t, must.Get(filepath.Glob(suite.Path(t, "lakehouse", "delta", "history", "*.parquet")))[0]))
	writeDeltaLog(t, root, "", "")
	paths := []string{"../t2/a.parquet", "%2E%2E/t2/a.parquet", outside, "file://" + filepath.ToSlash(outside)}
	if os.Symlink(filepath.Dir(outside), filepath.Join(root, "link")) == nil {
		paths = append(paths, "link/a.parquet")
	}
	for _, path := range paths {
		writeDeltaLog(t, root, "", path)
		if _, err := readSortedRows(t, quiver.Source{Path: root}); !strings.Contains(fmt.Sprint(err), "allowed_paths") {
			t.Errorf("%s: got %v, expected an error that names allowed_paths", path, err)
		}
		if rows, err := readSortedRows(t, quiver.Source{Path: root, AllowedPaths: []string{filepath.Dir(outside)}}); len(rows) == 0 {
			t.Errorf("%s with allowed_paths: got no rows and the error %v", path, err)
		}
	}
}

func TestWhereNeverOpensExcludedFiles(t *testing.T) {
	root := t.TempDir()
	writeDeltaLog(t, root, "", "a.parquet")
	must.WriteFile(t, filepath.Join(root, "a.parquet"),
		must.ReadFile(t, must.Get(filepath.Glob(suite.Path(t, "lakehouse", "delta", "history", "*.parquet")))[0]))
	expected := must.Get(readSortedRows(t, quiver.Source{Path: root}))
	must.WriteFile(t, filepath.Join(root, "b.parquet"), "opening this file fails")
	must.WriteFile(t, filepath.Join(root, "_delta_log", "00000000000000000001.json"),
		fmt.Sprintf(`{"add":{"path":"b.parquet","stats":%q}}`, `{"numRecords":5,"minValues":{"id":1000000},"maxValues":{"id":2000000}}`))
	for where, isExcluded := range map[string]bool{
		"id < 999999": true, "id IS NOT NULL AND 1000 * 999 >= id": true, "id <= 1000000": false, "id < 999999 OR id > 3000000": false,
		"NOT id < 999999": false, "id < id + 1": false,
	} {
		if got, err := readSortedRows(t, quiver.Source{Path: root, Where: where}); isExcluded {
			must.Succeed(t, err)
			must.Equal(t, where, got, expected)
		} else if !strings.Contains(fmt.Sprint(err), "b.parquet") {
			t.Errorf("%s: got %v, expected the error of b.parquet", where, err)
		}
	}
}

func TestUnknownDeltaFeatureIsNamed(t *testing.T) {
	root := t.TempDir()
	writeDeltaLog(t, root, `"timestampNtz","futureFeature"`, "a.parquet")
	if _, err := readSortedRows(t, quiver.Source{Path: root}); !strings.Contains(fmt.Sprint(err), `reader feature "futureFeature"`) {
		t.Errorf("got %v", err)
	}
}

func TestIcebergRESTCatalog(t *testing.T) {
	const recordedRoot = "data/persistent/equality_deletes/warehouse/mydb/mytable"
	root := suite.Path(t, "lakehouse", "public", "iceberg", "equality_deletes")
	metadata := must.ReadFile(t, filepath.Join(root, "metadata", "v7.metadata.json"))
	// The manifests record relative paths, so the catalog's table is a copy at that location.
	t.Chdir(t.TempDir())
	must.Succeed(t, os.CopyFS(recordedRoot, os.DirFS(root)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/v1/oauth/tokens" && r.PostFormValue("client_secret") == "s3cret":
			fmt.Fprint(w, `{"access_token":"granted"}`)
		case r.Header.Get("Authorization") != "Bearer granted":
			http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
		case r.URL.RequestURI() == "/v1/config?warehouse=w":
			fmt.Fprint(w, `{"overrides":{"prefix":"p"}}`)
		case r.URL.Path == "/v1/p/namespaces/a\x1fb/tables/t":
			fmt.Fprintf(w, `{"metadata":%s}`, metadata)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	expected := must.Get(readSortedRows(t, quiver.Source{Path: root}))
	for _, c := range []struct{ table, token, credential, message string }{
		{"a.b.t", "granted", "", ""}, {"a.b.t", "", "id:s3cret", ""},
		{"a.b.t", "s3cret", "", "Unauthorized"}, {"a.missing", "granted", "", "Not Found"}, {"t", "granted", "", "namespace.table"},
	} {
		t.Setenv("QUIVER_CATALOG_TOKEN", c.token)
		catalog := quiver.Catalog{URI: server.URL, Warehouse: "w", Credential: c.credential}
		got, err := readSortedRows(t, quiver.Source{Path: c.table, Catalog: catalog})
		if c.message == "" {
			must.Succeed(t, err)
			must.Equal(t, "rows", got, expected)
		} else if text := fmt.Sprint(err); !strings.Contains(text, c.message) || strings.Contains(text, "s3cret") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
