package iceberg

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/segment"
)

const (
	maxFormatVersion = 3
	maxMetadataBytes = 256 << 20
)

// metadata is a table metadata file, reduced to what a reader needs.
type metadata struct {
	FormatVersion     int               `json:"format-version"`
	RecordedRoot      string            `json:"location"`
	Schemas           []structType      `json:"schemas"`
	CurrentSchemaID   int               `json:"current-schema-id"`
	Specs             []partitionSpec   `json:"partition-specs"`
	Properties        map[string]string `json:"properties"`
	CurrentSnapshotID *int64            `json:"current-snapshot-id"`
	Snapshots         []snapshotEntry   `json:"snapshots"`
	Refs              map[string]struct {
		SnapshotID int64  `json:"snapshot-id"`
		Type       string `json:"type"`
	} `json:"refs"`
	UpdateTime int64 `json:"last-updated-ms"`
	Ancestors  []struct {
		Path string `json:"metadata-file"`
	} `json:"metadata-log"`
	// Format version 1 may have only these.
	Schema *structType      `json:"schema"`
	Spec   []partitionField `json:"partition-spec"`
}

type partitionSpec struct {
	ID     int64            `json:"spec-id"`
	Fields []partitionField `json:"fields"`
}

type partitionField struct {
	SourceID  int32  `json:"source-id"`
	Transform string `json:"transform"`
}

type snapshotEntry struct {
	ID           int64    `json:"snapshot-id"`
	SchemaID     *int     `json:"schema-id"`
	ManifestList string   `json:"manifest-list"`
	Manifests    []string `json:"manifests"` // format version 1's alternative to ManifestList
	KeyID        string   `json:"key-id"`
}

func readLimited(reader io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, maxMetadataBytes+1))
	if len(data) > maxMetadataBytes {
		return nil, errs.New(errs.Limit, "the metadata of an Iceberg table exceeds the limit of %d MiB", maxMetadataBytes>>20)
	}
	return data, err
}

func parseMetadata(data []byte) (*metadata, error) {
	m := new(metadata)
	if err := json.Unmarshal(data, m); err != nil {
		return nil, fmt.Errorf("its metadata is malformed: %w", err)
	}
	if m.FormatVersion < 1 || m.FormatVersion > maxFormatVersion {
		return nil, segment.NewUnsupportedError("it has format version %d, and 1 to %d are supported", m.FormatVersion, maxFormatVersion)
	}
	if m.Schemas == nil && m.Schema != nil {
		m.Schemas, m.CurrentSchemaID = []structType{*m.Schema}, m.Schema.SchemaID
	}
	if m.Specs == nil {
		m.Specs = []partitionSpec{{Fields: m.Spec}}
	}
	return m, nil
}

// selectSnapshot returns the snapshot that version names, or nil for an empty table, and the ID of the schema to read it with:
// its own for a snapshot ID or a tag, and otherwise the current one.
func (m *metadata) selectSnapshot(root, version string) (_ *snapshotEntry, schemaID int, _ error) {
	id, err := strconv.ParseInt(version, 10, 64)
	ref, isRef := m.Refs[version]
	switch {
	case version == "" && (m.CurrentSnapshotID == nil || *m.CurrentSnapshotID == -1):
		return nil, m.CurrentSchemaID, nil
	case version == "":
		id, err = *m.CurrentSnapshotID, nil
	case isRef:
		id, err = ref.SnapshotID, nil
	}
	index := slices.IndexFunc(m.Snapshots, func(s snapshotEntry) bool { return s.ID == id })
	if index < 0 && version == "" {
		return nil, 0, fmt.Errorf("its metadata lacks the current snapshot %d", id)
	}
	if index < 0 || err != nil {
		return nil, 0, errs.New(errs.Config, "the Iceberg table %s has no snapshot, branch or tag %s", root, version)
	}
	selected := &m.Snapshots[index]
	if selected.KeyID != "" {
		return nil, 0, segment.UnsupportedError("it is encrypted")
	}
	if version == "" || ref.Type == "branch" || selected.SchemaID == nil {
		return selected, m.CurrentSchemaID, nil
	}
	return selected, *selected.SchemaID, nil
}
