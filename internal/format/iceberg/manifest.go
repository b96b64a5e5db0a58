package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// The values of a file's content field.
const (
	dataContent = iota
	positionDeleteContent
	equalityDeleteContent
)

const deletedStatus = 2

// entryBytes is the approximate size of an entry of a manifest or a manifest list, without its strings and metrics.
const entryBytes = 512

// manifestFile is an entry of a manifest list.
type manifestFile struct {
	path                   string
	specID, sequenceNumber int64
}

// manifestEntry is a live data or delete file. It is immutable.
type manifestEntry struct {
	path, format                  string
	content, size, sequenceNumber int64
	partitionKey                  string        // equal for the files of one partition; empty if the spec is unpartitioned
	identityValues                map[int32]any // the identity partition values, by source column ID
	equalityIDs                   []int32
	referencedPath                string // the only data file that a position delete file refers to, if known
	contentOffset, contentSize    int64  // of a deletion vector
	metrics                       fileMetrics
}

// record is a decoded Avro record. The specification fixes the names of the fields that are read here.
type record map[string]any

func (r record) getString(name string) string {
	text, _ := r[name].(string)
	return text
}

func (r record) getRecord(name string) record {
	nested, _ := r[name].(map[string]any)
	return nested
}

// toInt returns an Avro int or long, and 0 for anything else.
func toInt(x any) int64 {
	if v := reflect.ValueOf(x); v.CanInt() {
		return v.Int()
	}
	return 0
}

// readAvro calls visit with each record of the file that the metadata names as recordedPath.
func (t *table) readAvro(ctx context.Context, recordedPath string, visit func(*avro.SchemaNode, record) error) error {
	path, err := t.resolvePath(recordedPath)
	if err != nil {
		return err
	}
	data, err := t.Store.ReadFile(ctx, path)
	if err != nil {
		return err
	}
	return decodeAvro(ctx, path, data, visit)
}

func decodeAvro(ctx context.Context, path string, data []byte, visit func(*avro.SchemaNode, record) error) (err error) {
	defer segment.Guard(path, &err)
	// Some writers copy column names that are not valid Avro names into the partition record.
	reader, err := ocf.NewReader(bytes.NewReader(data), ocf.WithSchemaOpts(avro.WithLaxNames(func(string) error { return nil })))
	if err != nil {
		return err
	}
	defer reader.Close()
	for schema := reader.Schema().Root(); err == nil; err = errs.CheckCanceled(ctx) {
		var r map[string]any
		if err := reader.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(schema, r); err != nil {
			return err
		}
	}
	return err
}

// readEntries returns the live files of a snapshot. It reads only the manifests that are not in known.
func (t *table) readEntries(ctx context.Context, s *snapshotEntry, known map[manifestFile][]*manifestEntry) ([]*manifestEntry, error) {
	memory := t.Budget.Open()
	defer memory.Close()
	var manifests []manifestFile
	for _, path := range s.Manifests {
		manifests = append(manifests, manifestFile{path: path})
	}
	if s.Manifests == nil {
		err := t.readAvro(ctx, s.ManifestList, func(_ *avro.SchemaNode, r record) error {
			manifests = append(manifests, manifestFile{r.getString("manifest_path"), toInt(r["partition_spec_id"]), toInt(r["sequence_number"])})
			return memory.Grow(entryBytes, "the manifests of "+t.Root)
		})
		if err != nil {
			return nil, err
		}
	}
	entries := make([][]*manifestEntry, len(manifests))
	err := parallel.For(ctx, t.Concurrency, len(manifests), func(_, i int) (err error) {
		if entries[i] = known[manifests[i]]; entries[i] == nil {
			entries[i], err = t.readManifest(ctx, manifests[i], memory)
		}
		return err
	})
	t.log.manifests = make(map[manifestFile][]*manifestEntry, len(manifests))
	for i, m := range manifests {
		t.log.manifests[m] = entries[i]
	}
	return slices.Concat(entries...), err
}

func (t *table) readManifest(ctx context.Context, m manifestFile, memory *budget.Account) ([]*manifestEntry, error) {
	specIndex := slices.IndexFunc(t.Specs, func(s partitionSpec) bool { return s.ID == m.specID })
	if specIndex < 0 {
		return nil, fmt.Errorf("its metadata lacks partition spec %d", m.specID)
	}
	entries, columnIDs := []*manifestEntry{}, t.listColumnsWithMetrics()
	err := t.readAvro(ctx, m.path, func(schema *avro.SchemaNode, r record) error {
		if toInt(r["status"]) == deletedStatus {
			return nil
		}
		file := r.getRecord("data_file")
		metrics, metricsBytes := parseMetrics(file, columnIDs)
		e := &manifestEntry{
			path: file.getString("file_path"), format: file.getString("file_format"), content: toInt(file["content"]),
			size: toInt(file["file_size_in_bytes"]), sequenceNumber: m.sequenceNumber, referencedPath: file.getString("referenced_data_file"),
			contentOffset: toInt(file["content_offset"]), contentSize: toInt(file["content_size_in_bytes"]), metrics: metrics,
		}
		if r["sequence_number"] != nil { // otherwise it is inherited
			e.sequenceNumber = toInt(r["sequence_number"])
		}
		ids, _ := file["equality_ids"].([]any)
		for _, id := range ids {
			e.equalityIDs = append(e.equalityIDs, int32(toInt(id)))
		}
		entries = append(entries, e)
		if err := e.setPartition(t.Specs[specIndex], getFields(schema, "data_file", "partition"), file.getRecord("partition")); err != nil {
			return err
		}
		return memory.Grow(int64(entryBytes+metricsBytes+len(e.path)+len(e.partitionKey)), "the manifests of "+t.Root)
	})
	return entries, err
}

// getFields returns the fields of the nested record that names lead to.
func getFields(schema *avro.SchemaNode, names ...string) []avro.SchemaField {
	for _, name := range names {
		index := slices.IndexFunc(schema.Fields, func(f avro.SchemaField) bool { return f.Name == name })
		if index < 0 {
			return nil
		}
		schema = &schema.Fields[index].Type
	}
	return schema.Fields
}

// setPartition records the partition tuple, whose fields are in the order of spec.
func (e *manifestEntry) setPartition(spec partitionSpec, fields []avro.SchemaField, tuple record) error {
	if len(fields) != len(spec.Fields) {
		return fmt.Errorf("it has %d partition fields, but partition spec %d has %d", len(fields), spec.ID, len(spec.Fields))
	}
	for i, f := range spec.Fields {
		x := tuple[fields[i].Name]
		if f.Transform != "void" {
			e.partitionKey += fmt.Sprintf("%d %t %q;", spec.ID, x == nil, fmt.Sprint(x))
		}
		if f.Transform == "identity" {
			if e.identityValues == nil {
				e.identityValues = map[int32]any{}
			}
			e.identityValues[f.SourceID] = x
		}
	}
	return nil
}

func (e *manifestEntry) readStatistics() lakehouse.Statistics { return &e.metrics }

// getPartitionValue is a lakehouse.PartitionLookup.
func (e *manifestEntry) getPartitionValue(field *lakehouse.Field) (v value.Value, found bool, err error) {
	x, found := e.identityValues[field.ID]
	if x == nil {
		return v, found, nil
	}
	t := field.GetValueType()
	isInstant := t.Kind == value.Date || t.Kind == value.DateTime || t.Kind == value.LocalDateTime
	switch x := x.(type) {
	case time.Time:
		if isInstant {
			return lakehouse.ConvertInstant(x, t), true, nil
		}
	case time.Duration:
		if t.Kind == value.LocalTime {
			return value.OfLocalTime(int64(x)), true, nil
		}
	case *big.Rat:
		if t.Kind == value.Decimal {
			v, err = lakehouse.ConvertNumber(x, t)
			return v, true, err
		}
	case int32, int64:
		if isInstant {
			return value.ScaleOf(t.Arrow).Value(toInt(x)), true, nil
		}
	case float32:
		if t.Kind == value.Float {
			return value.OfFloat(float64(x)), true, nil
		}
	case [16]byte:
		v, err = field.ParseValue(uuid.UUID(x).String())
		return v, true, err
	case []byte:
		v, err = field.ParseValue(string(x))
		return v, true, err
	}
	v, err = field.ParseValue(fmt.Sprint(x))
	return v, true, err
}
