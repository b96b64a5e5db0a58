package infer

import (
	"cmp"
	"path"
	"slices"

	"github.com/quivergraph/quiver/internal/types/value"
)

// reading is one way to use a table: as relationships if it has endpoints, and otherwise as nodes.
type reading struct {
	key          *column
	compositeKey []string
	endpoints    [2]*column
	// prior is the evidence for the reading within the table itself.
	prior float64
	// isOriented is set if the headers give the relationships' direction.
	isOriented bool
	// hasFewProperties is set if the table has little besides a key and the endpoints, like a link table.
	hasFewProperties bool
}

func (r *reading) isRelationships() bool { return r.endpoints[fromSide] != nil }

// Priors, in points of evidence.
const (
	keylessPrior       = -0.9
	compositeKeyPrior  = -1 // it must earn its place with a reference
	relationshipsPrior = 2
	directedPrior      = 8 // src and dst
	peerPrior          = 4 // user_id and friend_id
	weakDirectedPrior  = 3 // team1 and team2
	fileRolePrior      = 8 // nodes.csv, edges.csv
)

// listReadings returns the plausible readings of t, those as nodes first.
func (t *table) listReadings() (readings []*reading) {
	id, from, to := t.findColumnByRole("ID"), t.findColumnByRole("START_ID"), t.findColumnByRole("END_ID")
	switch {
	case from != nil && to != nil && !t.isMixed():
		return []*reading{{endpoints: [2]*column{from, to}, isOriented: true}}
	case id != nil && slices.Contains(t.keys, id):
		return []*reading{{key: id}}
	}
	for _, key := range t.keys {
		readings = append(readings, &reading{key: key, prior: key.scoreAsKey()})
	}
	if t.compositeKey != nil {
		readings = append(readings, &reading{compositeKey: t.compositeKey, prior: compositeKeyPrior})
	}
	readings = append(readings, &reading{prior: keylessPrior})
	columns := t.listEndpointCandidates()
	for _, from := range columns {
		for _, to := range columns {
			if from != to && !from.mostlyEquals(to) {
				readings = append(readings, t.newRelationshipsReading(from, to))
			}
		}
	}
	isEdgeList, isNodeList := t.isNamed(edgeWords) || t.CSV.Comment == konectComment, t.isNamed(nodeWords)
	for _, r := range readings {
		if r.isRelationships() && isEdgeList || !r.isRelationships() && isNodeList {
			r.prior += fileRolePrior
		}
	}
	return readings
}

// isMixed reports whether the header of t declares both nodes and relationships.
func (t *table) isMixed() bool {
	return t.findColumnByRole("START_ID") != nil && t.findColumnByRole("END_ID") != nil && t.labels != nil &&
		slices.Contains(t.keys, t.findColumnByRole("ID"))
}

// isNamed reports whether the name of t, or else that of its directory, has one of roleWords and no word of the other role.
func (t *table) isNamed(roleWords words) bool {
	for _, name := range []string{t.name, path.Base(path.Dir(t.Path))} {
		if w := splitWords(name); w.containsAny(nodeWords) || w.containsAny(edgeWords) {
			return w.containsAny(roleWords) && (!w.containsAny(nodeWords) || !w.containsAny(edgeWords))
		}
	}
	return false
}

// scoreAsKey returns the prior for reading the table of c as nodes with that key.
func (c *column) scoreAsKey() float64 {
	const firstColumnBonus, propertyBonus, maxPropertyCount = 1, 0.5, 6
	t := c.table
	prior := [...]float64{namedRowIndex: -3, notNamed: 0.5, namedLikeName: 2, namedLikeID: 2.5, namedOwnCode: 4, namedOwnID: 5}[c.rankAsKey()]
	if c.isForeign {
		prior = 0
	} else if c.rankAsKey() == namedOwnID && c.words.extractEntity().matchesName(t.words) {
		prior += firstColumnBonus + 0.1 // goal_id outweighs a leading row_id
	} else if len(t.columns) > 0 && c == t.columns[0] {
		prior += firstColumnBonus
	}
	rowCount := float64(max(t.rowCount, 1))
	if c.duplicateCount > 0 { // it would drop rows
		if !c.isReferenced {
			return compositeKeyPrior - 0.5
		}
		prior -= 2 + 10*float64(c.duplicateCount)/rowCount
	}
	propertyCount := len(t.columnNames) - 1
	for _, other := range t.columns {
		if other != c && other.referencesOtherTable() {
			propertyCount--
		}
	}
	nullFraction := float64(t.rowCount-len(c.hashes)-c.duplicateCount) / rowCount
	return prior + propertyBonus*float64(min(propertyCount, maxPropertyCount)) - 4*nullFraction
}

// listEndpointCandidates returns the columns of t that are likeliest to be endpoints.
func (t *table) listEndpointCandidates() []*column {
	const maxCandidateCount = 8
	_, relation := t.findTriple()
	columns := slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool {
		isOwnID := slices.Contains(t.keys, c) && c.rankAsKey() >= namedOwnCode && !c.isForeign && len(t.columnNames) > 2
		return c.isList || c == relation || isOwnID || (c.isMeasure() || c.words.endsIn(proseWords)) && !c.referencesOtherTable()
	})
	score := func(c *column) float64 {
		score := -c.getDerivedCost()
		if c.isDirected {
			score += declaredEvidence
		}
		if len(c.references) > 0 {
			score += c.references[0].sumEvidence(0)
		}
		return score
	}
	slices.SortStableFunc(columns, func(a, b *column) int { return cmp.Compare(score(b), score(a)) })
	return columns[:min(len(columns), maxCandidateCount)]
}

func (t *table) newRelationshipsReading(from, to *column) *reading {
	const loneTableBonus, maxPropertyCount = 1, 2
	r := &reading{endpoints: [2]*column{from, to}, prior: relationshipsPrior, isOriented: true}
	fromIndex, toIndex := slices.Index(t.columns, from), slices.Index(t.columns, to)
	switch triple, _ := t.findTriple(); {
	case triple == r.endpoints:
		r.prior, r.isOriented = r.prior+directedPrior, false
	case isDirectedPair(from.words, to.words):
		r.prior += directedPrior
	case formsPair(from.words, to.words, weakDirections) && (!from.hasGeneratedName() || from.leadsNarrowTable()):
		r.prior += weakDirectedPrior
	case to.words.isPeer() != from.words.isPeer() && from.canEqual(to) &&
		(to.kind == value.Int || to.words.isID() || from.sharesValues(to) || to.referencesOtherTable()):
		r.prior, r.isOriented = r.prior+peerPrior, false
	default:
		r.isOriented = false
	}
	if t.isAlone {
		r.prior += loneTableBonus
	}
	// Ties go to identifiers, to the leading columns, and to their order.
	if from.words.isID() && to.words.isID() {
		r.prior += 0.2
	}
	r.prior -= 0.002*float64(fromIndex) + 0.001*float64(toIndex)
	properties := slices.DeleteFunc(slices.Clone(t.columnNames), func(name string) bool {
		return name == from.name || name == to.name || len(t.keys) > 0 && name == t.keys[0].name && t.keys[0].rankAsKey() >= namedOwnCode
	})
	hasThirdReference := slices.ContainsFunc(t.columns, func(c *column) bool { return c != from && c != to && c.referencesOtherTable() })
	r.hasFewProperties = len(properties) <= maxPropertyCount && !hasThirdReference &&
		!slices.ContainsFunc(properties, func(name string) bool { return slices.Contains(t.textColumnNames, name) })
	return r
}

// maxDerivedCost is for a column that neither its name nor its position marks as an endpoint.
const maxDerivedCost = 3

// getDerivedCost returns the evidence against making nodes of the values of c.
func (c *column) getDerivedCost() float64 {
	switch {
	case c.isDirected || c.words.isStrictID():
		return 0
	case c.leadsNarrowTable():
		return 1
	}
	return maxDerivedCost
}

// leadsNarrowTable reports whether c is where an edge list has its endpoints.
func (c *column) leadsNarrowTable() bool {
	const maxColumnCount = 5
	t := c.table
	return len(t.columnNames) <= maxColumnCount && slices.Contains(t.columns[:min(2, len(t.columns))], c)
}

// isNeutral reports whether c is named like an endpoint of no particular entity, as source and id1 are.
func (c *column) isNeutral() bool {
	if c.hasGeneratedName() {
		return len(c.table.columnNames) <= 3 || c.leadsNarrowTable()
	}
	return c.role != "" || len(c.words.extractEntity()) == 0 || len(c.words.dropStopWords().toNoun()) == 1
}

// isMeasure reports whether c is named like an amount or a time, or is a flag.
func (c *column) isMeasure() bool {
	isPlural := len(c.words) > 0 && c.words[len(c.words)-1:].toNoun() != c.words[len(c.words)-1]
	isFlag := c.minInt == 0 && c.maxInt <= 1 && !c.isNeutral()
	return !c.words.isID() && !c.isList && c.role == "" && (c.words.containsAny(measureWords) || c.kind == value.Int && (isPlural || isFlag))
}

// sharesValues reports whether c and other have values in common by more than coincidence.
func (c *column) sharesValues(other *column) bool {
	const minContainment = 0.1
	containment := max(computeContainment(c.sample, other.sample), computeContainment(other.sample, c.sample))
	return c.canEqual(other) && containment >= minContainment && c.scoreValues(containment, len(other.sample), other.maxInt) > 0
}
