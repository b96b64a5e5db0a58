nodes:
  - {label: Person, source: people.csv, key: id}
relationships:
  - type: KNOWS
    source: knows.csv
    from: {label: Person, column: src}
    to: {label: Person, column: dst}
