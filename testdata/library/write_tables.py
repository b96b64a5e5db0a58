"""Writes the Lance tables of docs/jobs/retrieval.md beside this file."""

from pathlib import Path

import lance
import pyarrow as pa

EMBEDDINGS = [[0.9, 0.1, 0.0], [0.7, 0.0, 0.7], [0.1, 0.9, 0.1], [0.8, 0.3, 0.1]]
TABLES = {
    "chunks": {
        "id": ["c1", "c2", "c3", "c4"],
        "text": [
            "Curie discovered two elements.",
            "Radium glows in the dark.",
            "Fleming discovered a mould that kills bacteria.",
            "Polonium is named after Poland.",
        ],
        "embedding": pa.array(EMBEDDINGS, pa.list_(pa.float32(), 3)),
    },
    "entities": {"name": ["Curie", "radium", "polonium", "Fleming"]},
    "mentions": {
        "chunk": ["c1", "c1", "c1", "c2", "c3", "c4"],
        "entity": ["Curie", "radium", "polonium", "radium", "Fleming", "polonium"],
    },
}

for name, columns in TABLES.items():
    lance.write_dataset(pa.table(columns), Path(__file__).with_name(f"{name}.lance"), mode="overwrite")
