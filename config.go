package quiver

import (
	"cmp"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/csvfile"
	"github.com/quivergraph/quiver/internal/format/iceberg"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/source"
)

// Config lists a graph's node tables and relationship tables.
// [LoadConfig] reads one from a graph file.
type Config struct {
	Nodes         []NodeTable
	Relationships []RelationshipTable
	Indexes       []SearchIndex
	// IndexDirectory, if set, is the local directory that [Engine.StoreIndexes] writes to and [Open] loads indexes from.
	// [LoadConfig] defaults it to .quiver beside the graph file.
	IndexDirectory string
}

// NodeTable is a table whose rows are nodes, and whose columns are their properties.
type NodeTable struct {
	// Labels are the labels of every row. Several tables may share a label.
	Labels []string
	// Name distinguishes the table from others with the same labels. It defaults to the first label.
	Name string
	// Source holds the rows. If it is empty, the nodes are the keys that occur in relationship tables.
	Source Source
	// Key is the column that relationships refer to. A table that none refers to needs no key.
	Key string
	// KeyColumns replaces Key for a key of several columns.
	KeyColumns []string
	// LabelColumn, if set, is a column whose value is an additional label of each row.
	LabelColumn string
	// Hidden columns are not properties.
	Hidden []string
	// Duplicates is "first" or "last" to keep that row for a duplicate key. By default a duplicate is an error.
	Duplicates string
}

// RelationshipTable is a table whose rows are relationships. Its columns, except the endpoints, are their properties.
type RelationshipTable struct {
	// Type is the type of every row. Several tables may share a type.
	Type string
	// TypeColumn, if set, is a column with the type of each row. Type is the default where that column is null or empty.
	TypeColumn string
	Source     Source
	From, To   Endpoint
	// Hidden columns are not properties.
	Hidden []string
	// NoCSR keeps no adjacency index for this table, so hops over it are joins.
	NoCSR bool
}

// Endpoint is the column that holds the keys of one end of a relationship.
type Endpoint struct {
	// Label selects the node tables that have it. Table selects one by name instead.
	Label string
	Table string
	// Column holds a key, or a list of keys that each give a relationship.
	Column string
	// Columns replaces Column for a key of several columns.
	Columns []string
	// LabelColumn, if set, is a column with each row's Label. Label is the default where that column is null or empty.
	LabelColumn string
}

// Source is the location of a table's rows. Set one of Path, Batches, Table and Reader.
// Arrow data is shared, not copied: the engine retains it until Close, and it must not change.
type Source struct {
	// Path is a file, a directory or a glob, on disk or under s3://.
	Path string
	// Version pins a Lance dataset to a version number or a tag. The prefix "number:" or "tag:" resolves an ambiguous one.
	// It pins a Delta table to a version number, and an Iceberg table to a snapshot ID, a tag or a branch.
	Version string
	// FirstVersion is the version that Open reads, if Version is empty. Refresh reads the latest.
	FirstVersion string
	// Format is "csv", "jsonl", "parquet", "arrow", "lance", "delta" or "iceberg", for a Path that does not tell.
	Format string
	// Where is a Cypher predicate over the columns, before renaming. Rows for which it is not true do not exist.
	Where string
	// Rename maps the names of columns to new ones.
	Rename map[string]string
	// CSV overrides the inferred dialect and column types of a CSV file.
	CSV CSVOptions
	// Catalog, if set, holds the Iceberg table that Path names as namespace.table.
	Catalog Catalog
	// AllowedPaths lists the directories outside a Delta or Iceberg table whose files its log may name.
	AllowedPaths []string

	// Batches are one or more batches with one schema.
	Batches []arrow.RecordBatch
	Table   arrow.Table
	// Reader is read to its end by Open. The caller still releases it.
	Reader array.RecordReader
}

// CSVOptions are the settings of a graph file's csv block: Delimiter, Encoding, DateOrder, FirstYear, Decimal, HeaderLine,
// DataLine, TotalRow, Quote, Escape, Comment, ListDelimiter, Columns, Types and Nulls. The zero value infers everything from the file.
type CSVOptions = csvfile.Options

// Catalog is an Iceberg REST catalog: its URI, Warehouse and Scope, and a Token or a client Credential.
type Catalog = iceberg.Catalog

// countInputs returns how many of Path, Batches, Table and Reader are set.
func (s Source) countInputs() (n int) {
	for _, set := range []bool{s.Path != "", len(s.Batches) > 0, s.Table != nil, s.Reader != nil} {
		if set {
			n++
		}
	}
	return n
}

func (s Source) validate() error {
	switch {
	case s.countInputs() > 1:
		return errs.New(errs.Config, "a source must set only one of Path, Batches, Table and Reader")
	case s.Path == "" && (s.Version != "" || s.FirstVersion != ""):
		return errs.New(errs.Config, "version needs a source that is a Lance dataset, a Delta table or an Iceberg table")
	}
	if s.countInputs() == 0 && (s.Where != "" || len(s.Rename) > 0) {
		return errs.New(errs.Config, "where and rename need a source")
	}
	for _, batch := range s.Batches {
		if batch == nil || !batch.Schema().Equal(s.Batches[0].Schema()) {
			return errs.New(errs.Config, "the batches of a source must all have one schema")
		}
	}
	return cmp.Or(source.ValidateFormat(s.Format), s.CSV.Validate(), s.Catalog.Validate())
}

// toSpec validates the table and converts it to a graph.NodeSpec, without any Arrow data.
func (t NodeTable) toSpec() (graph.NodeSpec, error) {
	spec := graph.NodeSpec{
		Name: t.Name, Labels: slices.Clone(t.Labels), Key: t.Key, KeyColumns: slices.Clone(t.KeyColumns), LabelColumn: t.LabelColumn,
		Hidden: slices.Clone(t.Hidden), Duplicates: t.Duplicates,
	}
	if t.Source.countInputs() > 0 {
		spec.Source = new(t.Source.toSpec())
	}
	if problem := spec.ValidationMessage(); problem != "" {
		return spec, errs.New(errs.Config, "this node table %s", problem)
	}
	return spec, t.Source.validate()
}

func (t RelationshipTable) toSpec() (graph.RelSpec, error) {
	spec := graph.RelSpec{
		Type: t.Type, TypeColumn: t.TypeColumn, Source: t.Source.toSpec(), From: graph.Endpoint(t.From), To: graph.Endpoint(t.To),
		Hidden: slices.Clone(t.Hidden), NoCSR: t.NoCSR,
	}
	if t.Source.countInputs() == 0 {
		return spec, errs.New(errs.Config, "this relationship table needs a source")
	}
	if problem := spec.ValidationMessage(); problem != "" {
		return spec, errs.New(errs.Config, "this relationship table %s", problem)
	}
	return spec, t.Source.validate()
}

func (s Source) toSpec() source.Spec {
	return source.Spec{
		Path: s.Path, Version: s.Version, FirstVersion: s.FirstVersion, CSV: s.CSV, Catalog: s.Catalog,
		AllowedPaths: slices.Clone(s.AllowedPaths),
		Format:       s.Format, Mapping: source.Mapping{Where: s.Where, Rename: maps.Clone(s.Rename)},
	}
}
