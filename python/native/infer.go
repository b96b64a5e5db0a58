//go:build cgo

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/infer"
	"github.com/quivergraph/quiver/internal/source"
)

// lacksGraphFile reports whether path is a directory that has no graph file and is not itself a table.
func lacksGraphFile(path string) bool {
	info, err := os.Stat(path)
	_, graphFileErr := os.Lstat(filepath.Join(path, quiver.GraphFileName))
	return err == nil && info.IsDir() && errors.Is(graphFileErr, fs.ErrNotExist) && !source.IsTablePath(path)
}

// inferConfig infers the configuration of the directory r.GraphFile as `quiver init` does, and describes it in opened.
func (r *openRequest) inferConfig(ctx context.Context, p *progress, opened *openReply) (quiver.Config, error) {
	directory, err := filepath.Abs(r.GraphFile)
	if err != nil {
		return quiver.Config{}, err
	}
	graph, err := infer.FromDirectory(ctx, directory, cmp.Or(r.Options.MemoryLimit, quiver.DefaultMemoryLimit()), p.report)
	if err != nil {
		return quiver.Config{}, fmt.Errorf("%s: %w, and none can be inferred: %w", filepath.Join(directory, quiver.GraphFileName),
			fs.ErrNotExist, err)
	}
	opened.InferredGraphFile = string(graph.YAML())
	resolveSource := func(name string, s *infer.Source) {
		for _, guess := range s.Guesses {
			opened.Guesses = append(opened.Guesses, fmt.Sprintf("guess for %s: %s", name, guess))
		}
		if s.Path != "" {
			s.Path = filepath.Join(directory, s.Path)
		}
	}
	for _, nodes := range graph.Nodes {
		resolveSource(nodes.Labels[0], &nodes.Source)
	}
	for _, relationships := range graph.Relationships {
		resolveSource(cmp.Or(relationships.Type, relationships.Path), &relationships.Source)
	}
	for _, question := range graph.Questions {
		opened.Guesses = append(opened.Guesses, fmt.Sprintf("column %s of %s may refer to %s, but is not read as a relationship",
			question.To.Column, question.Path, question.To.Label))
	}
	for _, reason := range graph.Skipped {
		opened.Guesses = append(opened.Guesses, "skipped: "+reason)
	}
	config, err := loadConfigText(graph.YAML())
	config.IndexDirectory = filepath.Join(directory, filepath.Base(config.IndexDirectory))
	return config, err
}

// loadConfigText reads the text of a graph file whose paths are absolute. The data's own directory may be read-only.
func loadConfigText(text []byte) (quiver.Config, error) {
	directory, err := os.MkdirTemp("", "quiver-")
	if err != nil {
		return quiver.Config{}, err
	}
	defer os.RemoveAll(directory)
	if err := os.WriteFile(filepath.Join(directory, quiver.GraphFileName), text, 0o600); err != nil {
		return quiver.Config{}, err
	}
	return quiver.LoadConfig(directory)
}
