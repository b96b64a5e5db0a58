"""A graph as compressed sparse rows (CSR), for other graph libraries."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa

if TYPE_CHECKING:
    from numpy.typing import NDArray

CombineEdges = Literal["sum", "min", "max"]

_REDUCERS: dict[str, np.ufunc] = {"sum": np.add, "min": np.minimum, "max": np.maximum}


@dataclass(frozen=True, eq=False)
class GraphExport:
    """A graph whose nodes are numbered from 0. The neighbors of node `i` are `out_indices[out_indptr[i]:out_indptr[i + 1]]`.

    Neighbors are sorted and distinct. Offsets and neighbors are `uint64` arrays, and weights are `float64` arrays or None.
    An undirected export lists each edge under both of its nodes, and its `in_` arrays are None.
    """

    num_nodes: int
    directed: bool
    label_ranges: dict[str, tuple[int, int]]
    """The half-open range of node numbers of each label."""
    dropped_edges: int
    """The number of relationship rows omitted for a null weight, or for an endpoint that is null or matches no node."""
    node_keys: pa.Array = field(repr=False)
    """The key of each node."""
    out_indptr: pa.Array = field(repr=False)
    out_indices: pa.Array = field(repr=False)
    out_weights: pa.Array | None = field(repr=False)
    in_indptr: pa.Array | None = field(repr=False)
    in_indices: pa.Array | None = field(repr=False)
    in_weights: pa.Array | None = field(repr=False)

    def to_scipy(self) -> Any:
        """Returns the adjacency matrix as a `scipy.sparse.csr_array`, with a row per source. An unweighted edge is 1."""
        from scipy.sparse import csr_array

        weights = np.ones(len(self.out_indices)) if self.out_weights is None else self.out_weights.to_numpy().copy()
        # Some of scipy.sparse.csgraph accepts only 32-bit indexes.
        index_type = np.int32 if max(self.num_nodes, len(weights)) <= np.iinfo(np.int32).max else np.int64
        indices, indptr = (array.to_numpy().astype(index_type) for array in (self.out_indices, self.out_indptr))
        return csr_array((weights, indices, indptr), shape=(self.num_nodes, self.num_nodes))


def get_reducer(combine_edges: CombineEdges) -> np.ufunc:
    if combine_edges not in _REDUCERS:
        raise ValueError(f"combine_edges must be one of {', '.join(_REDUCERS)}, not {combine_edges!r}")
    return _REDUCERS[combine_edges]


def build_export(
    keys_by_label: dict[str | None, pa.Array],
    endpoints: "NDArray[np.uint64]",
    weights: pa.ChunkedArray | None,
    *,
    directed: bool,
    reducer: np.ufunc,
    skipped_row_count: int,
) -> GraphExport:
    """Numbers the nodes in the order of `keys_by_label`. `endpoints` has two rows: the edges' sources and their targets."""
    label_ranges, node_count = {}, 0
    for label, keys in keys_by_label.items():
        if label is not None:
            label_ranges[label] = node_count, node_count + len(keys)
        node_count += len(keys)
    node_keys = pa.concat_arrays(keys_by_label.values()) if keys_by_label else pa.array([], pa.int64())

    values = None
    if weights is not None:
        skipped_row_count += weights.null_count
        endpoints, values = endpoints[:, weights.is_valid().to_numpy()], weights.drop_null().to_numpy()
    if not directed:
        is_not_loop = endpoints[0] != endpoints[1]
        endpoints = np.concatenate([endpoints, endpoints[::-1, is_not_loop]], axis=1)
        values = None if values is None else np.concatenate([values, values[is_not_loop]])
    outgoing = _build_adjacency(node_count, endpoints, values, reducer)
    incoming = _build_adjacency(node_count, endpoints[::-1], values, reducer) if directed else (None, None, None)
    return GraphExport(node_count, directed, label_ranges, skipped_row_count, node_keys, *outgoing, *incoming)


def _build_adjacency(
    node_count: int, endpoints: "NDArray[np.uint64]", weights: "NDArray[np.float64] | None", reducer: np.ufunc
) -> tuple[pa.Array, pa.Array, pa.Array | None]:
    """Returns offsets, neighbors and weights. Each edge is packed in one integer, so that one sort orders sources and targets."""
    shift = np.uint64(32)
    edges = endpoints[0] << shift | endpoints[1]
    if weights is None:
        edges.sort()
    else:
        order = np.argsort(edges, kind="stable")
        edges, weights = edges[order], weights[order]
    is_first = np.ones(len(edges), bool)
    is_first[1:] = edges[1:] != edges[:-1]
    edges = edges[is_first]
    offsets = np.searchsorted(edges, np.arange(node_count + 1, dtype=np.uint64) << shift).astype(np.uint64)
    combined_weights = None if weights is None else pa.array(reducer.reduceat(weights, np.flatnonzero(is_first)))
    return pa.array(offsets), pa.array(edges & np.uint64(0xFFFFFFFF)), combined_weights
