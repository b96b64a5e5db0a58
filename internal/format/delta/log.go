package delta

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/storage"
)

// logState is the result of replaying the log up to version. It is immutable once readLog returns it.
type logState struct {
	version  int64
	commit   storage.Info // the commit of version; zero if only its checkpoint exists
	protocol *protocolAction
	metadata *metadataAction
	files    map[fileKey]*fileAction
}

// fileKey identifies a logical file: a data file with one deletion vector.
type fileKey struct{ path, deletionVectorID string }

func (s *logState) applyAction(a *action) {
	if a.Protocol != nil {
		s.protocol = a.Protocol
	}
	if a.Metadata != nil {
		s.metadata = a.Metadata
	}
	if a.Remove != nil {
		delete(s.files, a.Remove.getKey())
	}
	if a.Add != nil {
		s.files[a.Add.getKey()] = a.Add
	}
}

// logFilePattern matches a commit, or a classic, multi-part or UUID-named checkpoint.
var logFilePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{20})\.(?:json|(checkpoint)` +
		`(?:\.parquet|\.\d{10}\.(\d{10})\.parquet|\.[-0-9a-fA-F]{36}\.(?:json|parquet)))$`)
})

// logListing is the content of the log directory.
type logListing struct {
	commits       map[int64]storage.Info
	checkpoints   map[int64][]string // the files of one complete checkpoint
	latestVersion int64              // -1 if the log is empty
}

func listLog(ctx context.Context, l *lakehouse.Location) (logListing, error) {
	listing := logListing{map[int64]storage.Info{}, map[int64][]string{}, -1}
	entries, err := l.Store.List(ctx, storage.Join(l.Root, LogDirectory), false)
	partsByCheckpoint := map[string][]string{}
	for _, entry := range entries {
		match := logFilePattern().FindStringSubmatch(filepath.Base(entry.Path))
		if match == nil || entry.IsDir {
			continue
		}
		version, err := strconv.ParseInt(match[1], 10, 63)
		switch key := match[1] + match[3]; {
		case err != nil:
			continue
		case match[2] == "":
			listing.commits[version] = entry
		case entry.Size == 0: // a checkpoint that is still being written
			continue
		case match[3] == "":
			listing.checkpoints[version] = []string{entry.Path}
		default:
			if partsByCheckpoint[key] = append(partsByCheckpoint[key], entry.Path); fmt.Sprintf("%010d", len(partsByCheckpoint[key])) != match[3] {
				continue
			}
			listing.checkpoints[version] = partsByCheckpoint[key]
		}
		listing.latestVersion = max(listing.latestVersion, version)
	}
	return listing, err
}

// readLog returns the state at version. It starts from previous, which may be nil, or else from the nearest checkpoint.
func readLog(ctx context.Context, l *lakehouse.Location, version string, previous *logState) (*logState, error) {
	listing, err := listLog(ctx, l)
	if err != nil {
		return nil, err
	}
	target := listing.latestVersion
	if target < 0 {
		return nil, errs.New(errs.Data, "the Delta table %s has no commit", l.Root)
	}
	if version != "" {
		if target, err = strconv.ParseInt(version, 10, 64); err != nil || target < 0 || target > listing.latestVersion {
			return nil, errs.New(errs.Config, "the Delta table %s has no version %s; the latest is %d", l.Root, version, listing.latestVersion)
		}
	}
	canResume := previous != nil && previous.commit.Path != "" && listing.commits[previous.version] == previous.commit
	if canResume && previous.version == target {
		return previous, nil
	}
	state := &logState{version: target, commit: listing.commits[target], files: map[fileKey]*fileAction{}}
	var commits []string
	for base := target; base >= 0; base-- {
		if canResume && base == previous.version {
			state.protocol, state.metadata, state.files = previous.protocol, previous.metadata, maps.Clone(previous.files)
			break
		}
		commit, hasCommit := listing.commits[base]
		// A checkpoint may be half written, so a refresh prefers the commits.
		if parts := listing.checkpoints[base]; parts != nil && (!canResume || !hasCommit) {
			if err := state.loadCheckpoint(ctx, l, parts); err != nil {
				return nil, err
			}
			break
		}
		if !hasCommit {
			return nil, errs.New(errs.Data, "version %d of the Delta table %s cannot be read: the log no longer has commit %d or a checkpoint of it",
				target, l.Root, base)
		}
		commits = append(commits, commit.Path)
	}
	slices.Reverse(commits)
	return state, state.applyCommits(ctx, l, commits)
}

// applyCommits reads the files at paths concurrently, and applies them in order.
func (s *logState) applyCommits(ctx context.Context, l *lakehouse.Location, paths []string) error {
	const batchSize = 64
	for batch := range slices.Chunk(paths, batchSize) {
		commits := make([][]*action, len(batch))
		err := parallel.For(ctx, l.Concurrency, len(batch), func(_, i int) (err error) {
			commits[i], err = readJSONActions(ctx, l, batch[i])
			return err
		})
		if err != nil {
			return err
		}
		for _, actions := range commits {
			// A commit's actions are unordered, and one that both removes and adds a file keeps it.
			for _, a := range actions {
				s.applyAction(&action{Remove: a.Remove})
			}
			for _, a := range actions {
				a.Remove = nil
				s.applyAction(a)
			}
		}
	}
	return nil
}

// loadCheckpoint applies the files of a checkpoint, and then its sidecars.
func (s *logState) loadCheckpoint(ctx context.Context, l *lakehouse.Location, parts []string) error {
	var sidecars []string
	apply := func(a *action) {
		a.Remove = nil // a tombstone
		if s.applyAction(a); a.Sidecar != nil {
			sidecars = append(sidecars, decodePath(a.Sidecar.Path))
		}
	}
	for _, path := range parts {
		if err := readCheckpointActions(ctx, l, path, apply); err != nil {
			return err
		}
	}
	for _, name := range slices.Clone(sidecars) {
		if filepath.Base(name) == name {
			name = LogDirectory + "/_sidecars/" + name
		}
		path, err := l.ResolvePath(name)
		if err == nil {
			err = readCheckpointActions(ctx, l, path, apply)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
