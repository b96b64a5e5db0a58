package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// action is one entry of a commit or a checkpoint, reduced to what a reader needs.
type action struct {
	Add, Remove, Sidecar *fileAction
	Protocol             *protocolAction
	Metadata             *metadataAction
}

type fileAction struct {
	Path                   string
	PartitionValues        map[string]string // null is empty
	Size, ModificationTime int64
	DeletionVector         *deletionVector
	Stats                  string // JSON
}

func (a *fileAction) getKey() fileKey { return fileKey{decodePath(a.Path), a.DeletionVector.getID()} }

type protocolAction struct {
	MinReaderVersion int64
	ReaderFeatures   []string
}

type metadataAction struct {
	SchemaString     string
	PartitionColumns []string
	Configuration    map[string]string
}

func readJSONActions(ctx context.Context, l *lakehouse.Location, path string) (actions []*action, err error) {
	defer segment.Guard(path, &err)
	data, err := l.Store.ReadFile(ctx, path)
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(bytes.NewReader(data)); len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0; {
		a := new(action)
		if err := decoder.Decode(a); err != nil {
			return nil, fmt.Errorf("action %d is malformed: %w", len(actions)+1, err)
		}
		actions = append(actions, a)
	}
	return actions, nil
}

// readCheckpointActions calls visit with each action of a JSON or Parquet file.
func readCheckpointActions(ctx context.Context, l *lakehouse.Location, path string, visit func(*action)) error {
	if strings.HasSuffix(path, ".json") {
		actions, err := readJSONActions(ctx, l, path)
		for _, a := range actions {
			visit(a)
		}
		return err
	}
	var fields []lakehouse.Field
	for _, name := range []string{"add", "sidecar", "protocol", "metaData"} {
		fields = append(fields, lakehouse.Field{StoredNames: []string{name}})
	}
	return l.ScanFields(ctx, path, fields, func(row []value.Value) error {
		a := &action{Add: toFileAction(row[0]), Sidecar: toFileAction(row[1])}
		if version := getInt(row[2], "minReaderVersion"); version > 0 {
			a.Protocol = &protocolAction{version, getStrings(row[2], "readerFeatures")}
		}
		if schema := getString(row[3], "schemaString"); schema != "" {
			a.Metadata = &metadataAction{schema, getStrings(row[3], "partitionColumns"), getStringMap(row[3], "configuration")}
		}
		visit(a)
		return nil
	})
}

func toFileAction(v value.Value) *fileAction {
	path := getString(v, "path")
	if path == "" {
		return nil
	}
	a := &fileAction{
		Path: path, PartitionValues: getStringMap(v, "partitionValues"), Size: getInt(v, "size"), ModificationTime: getInt(v, "modificationTime"),
		Stats: getString(v, "stats"),
	}
	if parsed := getEntry(v, "stats_parsed", value.Map); a.Stats == "" && !parsed.IsNull() {
		a.Stats = formatStatistics(parsed)
	}
	if d := getEntry(v, "deletionVector", value.Map); getString(d, "storageType") != "" {
		a.DeletionVector = &deletionVector{
			getString(d, "storageType"), getString(d, "pathOrInlineDv"), getInt(d, "offset"), getInt(d, "sizeInBytes"), getInt(d, "cardinality"),
		}
	}
	return a
}

// getEntry returns the entry key of the map v if it has the given kind, and otherwise null.
func getEntry(v value.Value, key string, kind value.Kind) value.Value {
	if v.Kind() == value.Map && v.Get(key).Kind() == kind {
		return v.Get(key)
	}
	return value.Value{}
}

func getInt(v value.Value, key string) int64 { return getEntry(v, key, value.Int).Int() }

func getString(v value.Value, key string) string { return toString(getEntry(v, key, value.String)) }

// toString copies a string out of its page. Any other value is empty.
func toString(v value.Value) string {
	if v.Kind() != value.String {
		return ""
	}
	return strings.Clone(v.Str())
}

func getStrings(v value.Value, key string) (texts []string) {
	if list := getEntry(v, key, value.List); !list.IsNull() {
		for _, item := range list.Items() {
			texts = append(texts, toString(item))
		}
	}
	return texts
}

// getEntries iterates over the map that is the entry key of v.
func getEntries(v value.Value, key string) iter.Seq2[string, value.Value] {
	return func(yield func(string, value.Value) bool) {
		if entries := getEntry(v, key, value.Map); !entries.IsNull() {
			keys, values := entries.Entries()
			for i, key := range keys {
				if !yield(key, values[i]) {
					return
				}
			}
		}
	}
}

func getStringMap(v value.Value, key string) map[string]string {
	texts := map[string]string{}
	for key, text := range getEntries(v, key) {
		texts[strings.Clone(key)] = toString(text)
	}
	return texts
}
