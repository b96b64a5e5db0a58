package quiver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/quivergraph/quiver/internal/format/strictyaml"
	"github.com/quivergraph/quiver/internal/source"
)

// GraphFileName is the graph file that [LoadConfig] looks for in a directory.
const GraphFileName = "graph.yaml"

const (
	maxGraphFileBytes     = 8 << 20
	defaultIndexDirectory = ".quiver"
)

// LoadConfig reads a graph file, or the graph.yaml in a directory. Its sources are relative to the file.
func LoadConfig(path string) (Config, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, GraphFileName)
	} else if source.IsTablePath(path) {
		message := path + " is a table, not a graph file; `quiver init` generates one from a directory of tables"
		return Config{}, &Error{Kind: ErrConfig, Message: message}
	}
	text, err := readGraphFile(path)
	if err != nil {
		return Config{}, &Error{Kind: ErrConfig, Message: "cannot read the graph file: " + err.Error(), cause: err}
	}
	return parseGraphFile(path, text)
}

func readGraphFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxGraphFileBytes+1))
	if len(text) > maxGraphFileBytes {
		return nil, fmt.Errorf("%s is over %d MiB; a graph file is the YAML that describes the tables", path, maxGraphFileBytes>>20)
	}
	return text, err
}

// The schema of a graph file.
type (
	graphFile struct {
		Nodes          []nodeEntry         `yaml:"nodes"`
		Relationships  []relationshipEntry `yaml:"relationships"`
		IndexDirectory string              `yaml:"index_directory"`
		Indexes        []indexEntry        `yaml:"indexes"`
	}
	indexEntry struct {
		strictyaml.Position
		Name       string   `yaml:"name"`
		Kind       string   `yaml:"kind"`
		Label      string   `yaml:"label"`
		Property   string   `yaml:"property"`
		Properties []string `yaml:"properties"`
		Analyzer   string   `yaml:"analyzer"`
		Metric     string   `yaml:"metric"`
	}
	sourceEntry struct {
		Source       string            `yaml:"source"`
		Version      string            `yaml:"version"`
		CSV          CSVOptions        `yaml:"csv"`
		Catalog      Catalog           `yaml:"catalog"`
		Format       string            `yaml:"format"`
		Where        string            `yaml:"where"`
		Rename       map[string]string `yaml:"rename"`
		AllowedPaths []string          `yaml:"allowed_paths"`
	}
	nodeEntry struct {
		strictyaml.Position
		Label       []string `yaml:"label"`
		Name        string   `yaml:"name"`
		Key         []string `yaml:"key"`
		LabelColumn string   `yaml:"label_column"`
		Hidden      []string `yaml:"hidden"`
		Duplicates  string   `yaml:"duplicates"`
		sourceEntry
	}
	relationshipEntry struct {
		strictyaml.Position
		Type       string        `yaml:"type"`
		TypeColumn string        `yaml:"type_column"`
		From       endpointEntry `yaml:"from"`
		To         endpointEntry `yaml:"to"`
		Hidden     []string      `yaml:"hidden"`
		CSR        *bool         `yaml:"csr"`
		sourceEntry
	}
	endpointEntry struct {
		Label       string   `yaml:"label"`
		Table       string   `yaml:"table"`
		Column      []string `yaml:"column"`
		LabelColumn string   `yaml:"label_column"`
	}
)

// splitKey returns names as one column, or else as a composite key.
func splitKey(names []string) (column string, columns []string) {
	if len(names) == 1 {
		return names[0], nil
	}
	return "", names
}

func (e endpointEntry) toEndpoint() Endpoint {
	endpoint := Endpoint{Label: e.Label, Table: e.Table, LabelColumn: e.LabelColumn}
	endpoint.Column, endpoint.Columns = splitKey(e.Column)
	return endpoint
}

// toSource converts e, whose paths are relative to dir.
func (e sourceEntry) toSource(dir string) Source {
	s := Source{Path: e.Source, Version: e.Version, CSV: e.CSV, Catalog: e.Catalog, Format: e.Format, Where: e.Where, Rename: e.Rename}
	if s.Catalog.URI == "" {
		s.Path = resolvePath(dir, s.Path)
	}
	for _, allowed := range e.AllowedPaths {
		s.AllowedPaths = append(s.AllowedPaths, resolvePath(dir, allowed))
	}
	return s
}

func resolvePath(dir, path string) string {
	if path == "" || strings.Contains(path, "://") || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func parseGraphFile(path string, text []byte) (Config, error) {
	newError := func(position strictyaml.Position, message string) error {
		return newGraphFileError(path, string(text), position, message)
	}
	var file graphFile
	if e, ok := errors.AsType[*strictyaml.Error](strictyaml.Decode(string(text), &file, "the graph file")); ok {
		return Config{}, newError(e.Position, e.Message)
	}
	dir, err := filepath.Abs(filepath.Dir(path)) // so that a refresh finds the sources after a change of directory
	if err != nil {
		return Config{}, newError(strictyaml.Position{}, err.Error())
	}
	config := Config{IndexDirectory: resolvePath(dir, cmp.Or(file.IndexDirectory, defaultIndexDirectory))}
	for _, e := range file.Nodes {
		table := NodeTable{
			Labels: e.Label, Name: e.Name, Source: e.toSource(dir), LabelColumn: e.LabelColumn, Hidden: e.Hidden, Duplicates: e.Duplicates,
		}
		table.Key, table.KeyColumns = splitKey(e.Key)
		if _, err := table.toSpec(); err != nil {
			return Config{}, newError(e.Position, err.Error())
		}
		config.Nodes = append(config.Nodes, table)
	}
	for _, e := range file.Relationships {
		table := RelationshipTable{
			Type: e.Type, TypeColumn: e.TypeColumn, Source: e.toSource(dir),
			From: e.From.toEndpoint(), To: e.To.toEndpoint(), Hidden: e.Hidden, NoCSR: e.CSR != nil && !*e.CSR,
		}
		if _, err := table.toSpec(); err != nil {
			return Config{}, newError(e.Position, err.Error())
		}
		config.Relationships = append(config.Relationships, table)
	}
	for _, e := range file.Indexes {
		index := SearchIndex{Name: e.Name, Kind: e.Kind, Label: e.Label, Properties: e.Properties, Analyzer: e.Analyzer, Metric: e.Metric}
		if e.Property != "" {
			index.Properties = append(index.Properties, e.Property)
		}
		if _, err := index.toSpec(); err != nil {
			return Config{}, newError(e.Position, err.Error())
		}
		config.Indexes = append(config.Indexes, index)
	}
	if len(config.Nodes) == 0 {
		return Config{}, newError(strictyaml.Position{}, "the file lists no node tables under nodes")
	}
	return config, nil
}

// newGraphFileError returns an error with an excerpt of text, the content of the graph file at path.
func newGraphFileError(path, text string, position strictyaml.Position, message string) error {
	e := &Error{Kind: ErrConfig, File: path, Message: message}
	if lines := strings.Split(text, "\n"); position.Line > 0 && position.Line <= len(lines) {
		characters := []rune(lines[position.Line-1])
		e.setPosition(string(characters), len(string(characters[:min(max(position.Column-1, 0), len(characters))])))
	}
	e.Line, e.Column = position.Line, position.Column
	return e
}
