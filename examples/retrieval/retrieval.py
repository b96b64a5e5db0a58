"""Retrieval over Lance tables: hybrid search for the chunks that answer a question, and two hops from them."""

import re
import tempfile
import zlib
from pathlib import Path

import lance
import numpy as np
import numpy.typing as npt
import pyarrow as pa

from quiver import CypherEngine, GraphConfig

DIMENSIONS = 256

GRAPH = (
    GraphConfig.builder()
    .node_table("Chunk", "id")
    .node_table("Entity", "name")
    .rel_table("MENTIONS", "Chunk", "Entity", "chunk", "entity")
    .rel_table("RELATED", "Entity", "Entity", "subject", "object")
    .fulltext_index("chunk_text", "Chunk", "text", analyzer="english")
    .vector_index("chunk_embedding", "Chunk", "embedding")
    .build()
)

RETRIEVE = """
CALL () {
  CALL db.index.fulltext.queryNodes('chunk_text', $words, {limit: 20}) YIELD node, score
  RETURN collect({chunk: node, score: score}) AS hits, max(score) AS best
  UNION ALL
  CALL db.index.vector.queryNodes('chunk_embedding', 20, $embedding) YIELD node, score
  RETURN collect({chunk: node, score: score}) AS hits, max(score) AS best
}
UNWIND hits AS hit
WITH hit.chunk AS chunk, sum(hit.score / best) / 2 AS score // the mean of the two normalized scores
ORDER BY score DESC LIMIT $k
OPTIONAL MATCH (chunk)-[:MENTIONS]->(:Entity)-[:RELATED]-(related:Entity)
WITH chunk, score, related ORDER BY related.name
RETURN chunk.text AS text, chunk.source AS source, score, collect(DISTINCT related.name) AS related
ORDER BY score DESC
"""


def embed_text(text: str) -> npt.NDArray[np.float32]:
    """Counts hashed words. Put your embedding model here."""
    buckets = [zlib.crc32(word.encode()) % DIMENSIONS for word in re.findall(r"\w{4,}", text.lower())]
    return np.bincount(buckets, minlength=DIMENSIONS).astype(np.float32)


def append_rows(directory: Path, table: str, **columns: object) -> None:
    path = directory / f"{table}.lance"
    lance.write_dataset(pa.table(columns), path, mode="append" if path.exists() else "create")


def add_chunk(directory: Path, key: str, source: str, text: str, entity: str, is_embedded: bool = True) -> None:
    embedding = pa.array([embed_text(text) if is_embedded else None], pa.list_(pa.float32(), DIMENSIONS))
    append_rows(directory, "Chunk", id=[key], source=[source], text=[text], embedding=embedding)
    append_rows(directory, "MENTIONS", chunk=[key], entity=[entity])


def print_answer(engine: CypherEngine, question: str) -> None:
    print(f"{question} (chunks at version {engine.dataset_versions()['Chunk']})")
    words = " ".join(re.findall(r"\w+", question.lower()))  # `?` and `AND` are operators in Lucene's syntax
    for row in engine.execute(RETRIEVE, {"words": words, "embedding": embed_text(question), "k": 2}).to_pylist():
        print(f"  {row['score']:.2f} {row['text']} [{row['source']}] see also: {', '.join(row['related'])}")


def main(directory: Path) -> None:
    append_rows(directory, "Entity", name=["Curie", "radium", "polonium", "Sorbonne", "Fleming", "penicillin"])
    append_rows(
        directory, "RELATED", subject=["Curie"] * 3 + ["Fleming"], object=["radium", "polonium", "Sorbonne", "penicillin"]
    )
    add_chunk(directory, "curie#1", "curie.md", "Curie discovered two elements in 1898.", "Curie")
    add_chunk(directory, "curie#2", "curie.md", "A chunk that is not embedded yet.", "Curie", is_embedded=False)
    add_chunk(directory, "radium#1", "radium.md", "Radium glows faintly in the dark.", "radium")
    add_chunk(directory, "fleming#1", "fleming.md", "Fleming discovered a mould that kills bacteria.", "Fleming")

    with CypherEngine(GRAPH, {path.stem: lance.dataset(path) for path in directory.iterdir()}) as engine:
        print_answer(engine, "Who discovered new elements?")
        add_chunk(directory, "polonium#1", "polonium.md", "Of the elements she discovered, polonium came first.", "polonium")
        engine.refresh()
        print_answer(engine, "Who discovered new elements?")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
