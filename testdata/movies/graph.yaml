nodes:
  - {label: Person, source: person.csv, key: name}
  - {label: Movie, source: movie.csv, key: title}
relationships:
  - {type: ACTED_IN, source: acted.csv, from: {label: Person, column: p}, to: {label: Movie, column: m}}
  - {type: DIRECTED, source: directed.csv, from: {label: Person, column: p}, to: {label: Movie, column: m}}
  - {type: KNOWS, source: knows.csv, from: {label: Person, column: a}, to: {label: Person, column: b}}
