package lance

import (
	"math/bits"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// Lance defines the reader feature flags below firstUnknownFlag. All but flagOverlays and flagFragmentTree are accepted:
//   - deletion files, inline deletions, deletion file paths, mixed file versions and managed blobs are implemented;
//   - base paths and new decimal types are rejected where a file or a column uses them;
//   - the others concern indexes, statistics, row lineage or writers, and do not change a row.
const (
	flagOverlays     = 1 << 6
	flagFragmentTree = 1 << 12
	firstUnknownFlag = 1 << 27
)

const copyRowsHint = "copy its rows into a new table with Lance or LanceDB"

// checkReaderFlags returns an error if flags has a feature that the rows of the dataset at path may depend on, and that is not implemented.
func checkReaderFlags(path string, flags uint64) error {
	switch unknown := flags &^ (firstUnknownFlag - 1); {
	case flags&flagOverlays != 0:
		return errs.New(errs.Data, "%s has overlay files (reader feature flag %d), which Quiver cannot apply; compact it, or %s",
			path, flagOverlays, copyRowsHint)
	case flags&flagFragmentTree != 0:
		return errs.New(errs.Data, "%s lists its fragments in a fragment tree (reader feature flag %d), which Quiver cannot read; %s",
			path, flagFragmentTree, copyRowsHint)
	case unknown != 0:
		return errs.New(errs.Data, "%s requires the unknown reader feature flag %d; upgrade Quiver, or %s",
			path, uint64(1)<<bits.TrailingZeros64(unknown), copyRowsHint)
	}
	return nil
}

func newBasePathError(path string) error {
	return errs.New(errs.Data, "%s has files under other base paths, as a shallow clone or a branch does; use the original table, or %s",
		path, copyRowsHint)
}
