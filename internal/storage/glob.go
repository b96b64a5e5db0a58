package storage

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// Glob returns the files that match pattern, sorted by path. Besides the wildcards of path.Match, the element ** matches
// any number of directories. It follows symbolic links as a recursive List does. An empty result is not an error.
func (s *Store) Glob(ctx context.Context, pattern string) ([]Info, error) {
	slashed := filepath.ToSlash(pattern)
	wildcardIndex := strings.IndexAny(slashed, "*?[")
	if wildcardIndex < 0 {
		wildcardIndex = len(slashed)
	}
	prefixLength := strings.LastIndexByte(slashed[:wildcardIndex], '/') + 1
	dir, relativePattern := Join(pattern[:prefixLength], "."), slashed[prefixLength:]
	if _, err := path.Match(relativePattern, ""); err != nil {
		return nil, errs.New(errs.Config, "%s is not a valid file pattern", relativePattern)
	}
	infos, err := s.findFiles(ctx, dir, strings.Split(relativePattern, "/"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return sortByPath(infos), err
}

// findFiles returns the files below dir whose relative paths match pattern.
func (s *Store) findFiles(ctx context.Context, dir string, pattern globPattern) ([]Info, error) {
	if !IsRemote(dir) {
		return walkLocal(ctx, dir, pattern)
	}
	infos, err := s.List(ctx, dir, len(pattern) > 1 || pattern[0] == anyDepth)
	prefix := strings.TrimSuffix(dir, "/") + "/"
	return slices.DeleteFunc(infos, func(info Info) bool {
		states, isMatch := pattern.addState(nil, 0), false
		for name := range strings.SplitSeq(strings.TrimPrefix(info.Path, prefix), "/") {
			states, isMatch = pattern.advanceStates(states, name)
		}
		return info.IsDir || !isMatch
	}), err
}

const anyDepth = "**"

// globPattern is a pattern split into path elements. It runs as a nondeterministic finite automaton,
// whose states are the indexes of the elements that may match the next name.
type globPattern []string

// addState adds state to states, along with the states that follow it when ** matches no directory.
func (p globPattern) addState(states []int, state int) []int {
	if state == len(p) || slices.Contains(states, state) {
		return states
	}
	if states = append(states, state); p[state] == anyDepth {
		return p.addState(states, state+1)
	}
	return states
}

// advanceStates returns the states inside a directory called name, and whether a file called name completes the pattern.
func (p globPattern) advanceStates(states []int, name string) (next []int, isMatch bool) {
	for _, state := range states {
		if ok, _ := path.Match(p[state], name); !ok {
			continue
		}
		isMatch = isMatch || state == len(p)-1
		if p[state] != anyDepth {
			state++
		}
		next = p.addState(next, state)
	}
	slices.Sort(next)
	return next, isMatch
}
