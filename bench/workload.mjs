// Queries on the graph of package socialgraph. Each has a total order, and only integers and strings in its rows,
// so correct answers are identical. Ladybug runs the Cypher text unless it has one of its own.
export const workload = [
  {
    name: "Look up a person's city",
    params: { id: 42 },
    cypher: `MATCH (p:Person {id: $id})-[:LIVES_IN]->(c:City) RETURN p.name, c.city`,
    sql: `SELECT p.name, c.city FROM person p JOIN lives_in l ON l.src = p.id JOIN city c ON c.id = l.dst WHERE p.id = $id`,
  },
  {
    name: "Whom a person follows",
    params: { id: 42 },
    cypher: `MATCH (:Person {id: $id})-[:FOLLOWS]->(p:Person) RETURN p.id, p.name ORDER BY p.id`,
    sql: `SELECT p.id, p.name FROM follows f JOIN person p ON p.id = f.dst WHERE f.src = $id ORDER BY p.id`,
  },
  {
    name: "Suggest whom to follow",
    params: { id: 42 },
    cypher: `MATCH (me:Person {id: $id})-[:FOLLOWS]->(:Person)-[:FOLLOWS]->(p:Person)
      WHERE p.id <> $id AND NOT EXISTS { MATCH (me)-[:FOLLOWS]->(p) }
      RETURN p.id AS id, count(*) AS n ORDER BY n DESC, id LIMIT 10`,
    sql: `SELECT b.dst AS id, count(*) AS n FROM follows a JOIN follows b ON b.src = a.dst
      WHERE a.src = $id AND b.dst <> $id AND b.dst NOT IN (SELECT dst FROM follows WHERE src = $id)
      GROUP BY id ORDER BY n DESC, id LIMIT 10`,
  },
  {
    name: "People within three hops",
    params: { id: 42 },
    cypher: `MATCH (:Person {id: $id})-[:FOLLOWS*1..3]->(p:Person) WHERE p.id <> $id RETURN count(DISTINCT p.id)`,
    ladybug: `MATCH (:Person {id: $id})-[:FOLLOWS* SHORTEST 1..3]->(p:Person) WHERE p.id <> $id RETURN count(*)`,
    sql: `WITH one AS (SELECT dst FROM follows WHERE src = $id),
        two AS (SELECT DISTINCT dst FROM follows WHERE src IN (FROM one)),
        three AS (SELECT dst FROM follows WHERE src IN (FROM two))
      SELECT count(*) FROM (FROM one UNION FROM two UNION FROM three) WHERE dst <> $id`,
  },
  {
    name: "Most followed people",
    cypher: `MATCH (:Person)-[:FOLLOWS]->(p:Person) RETURN p.id AS id, p.name AS name, count(*) AS n ORDER BY n DESC, id LIMIT 10`,
    sql: `SELECT id, name, n FROM (SELECT dst, count(*) AS n FROM follows GROUP BY dst) JOIN person ON id = dst
      ORDER BY n DESC, id LIMIT 10`,
  },
  {
    name: "Followers by state",
    cypher: `MATCH (:Person)-[:FOLLOWS]->(:Person)-[:LIVES_IN]->(:City)-[:CITY_IN]->(s:State)
      RETURN s.state AS state, count(*) AS n ORDER BY n DESC, state LIMIT 10`,
    sql: `SELECT state, count(*) AS n FROM follows f JOIN lives_in l ON l.src = f.dst JOIN city_in c ON c.src = l.dst
      JOIN state s ON s.id = c.dst GROUP BY state ORDER BY n DESC, state LIMIT 10`,
  },
  {
    name: "Interests in one country",
    params: { country: "Canada" },
    cypher: `MATCH (i:Interest)<-[:HAS_INTEREST]-(p:Person)-[:LIVES_IN]->(:City {country: $country})
      RETURN i.interest AS interest, count(*) AS n, sum(p.age) AS years ORDER BY interest`,
    sql: `SELECT interest, count(*), sum(age) FROM interest i JOIN has_interest h ON h.dst = i.id JOIN person p ON p.id = h.src
      JOIN lives_in l ON l.src = p.id JOIN city c ON c.id = l.dst WHERE country = $country GROUP BY interest ORDER BY interest`,
  },
  {
    name: "Search names and hop",
    params: { part: "Hazel" },
    cypher: `MATCH (p:Person)-[:FOLLOWS]->(f:Person) WHERE p.name CONTAINS $part
      RETURN f.gender AS gender, count(DISTINCT f.id) AS n ORDER BY gender`,
    sql: `SELECT f.gender, count(DISTINCT f.id) FROM person p JOIN follows e ON e.src = p.id JOIN person f ON f.id = e.dst
      WHERE contains(p.name, $part) GROUP BY f.gender ORDER BY f.gender`,
  },
  {
    name: "People with no followers",
    cypher: `MATCH (p:Person) WHERE NOT EXISTS { MATCH (p)<-[:FOLLOWS]-(:Person) } RETURN count(*)`,
    sql: `SELECT count(*) FROM person ANTI JOIN follows ON dst = id`,
  },
  {
    name: "Count filtered two-hop paths",
    cypher: `MATCH (a:Person)-[:FOLLOWS]->(:Person)-[:FOLLOWS]->(c:Person) WHERE a.age < 30 AND c.age > 50 RETURN count(*)`,
    sql: `SELECT count(*) FROM person a JOIN follows x ON x.src = a.id JOIN follows y ON y.src = x.dst JOIN person c ON c.id = y.dst
      WHERE a.age < 30 AND c.age > 50`,
  },
  {
    name: "Mutual follows",
    cypher: `MATCH (a:Person)-[:FOLLOWS]->(b:Person)-[:FOLLOWS]->(a) WHERE a.id < b.id RETURN count(*)`,
    sql: `SELECT count(*) FROM follows x JOIN follows y ON y.src = x.dst AND y.dst = x.src WHERE x.src < x.dst`,
  },
  {
    name: "Triangles among the young",
    cypher: `MATCH (a:Person)-[:FOLLOWS]->(b:Person)-[:FOLLOWS]->(c:Person), (a)-[:FOLLOWS]->(c)
      WHERE a.age < 35 AND b.age < 35 AND c.age < 35 RETURN count(*)`,
    sql: `WITH young AS (SELECT id FROM person WHERE age < 35),
        edge AS MATERIALIZED (FROM follows WHERE src IN (FROM young) AND dst IN (FROM young))
      SELECT count(*) FROM edge x JOIN edge y ON y.src = x.dst JOIN edge z ON z.src = x.src AND z.dst = y.dst`,
  },
];
