package infer

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/types/value"
)

// Evidence is in points, which add like log odds. A declared header outweighs any name, and a name outweighs values.
const (
	declaredEvidence     = 20
	tableNameEvidence    = 8 // customer_id, for customers
	keyNameEvidence      = 7 // tailnum, for a key of that name
	suffixEvidence       = 6 // home_team_id, for teams
	maxValueEvidence     = 6
	abbreviationEvidence = 5 // dept_no, for departments
	hintEvidence         = 4 // manager_id, for employees; or the file name person_likes_post
	// referenceThreshold is the evidence that settles a reference.
	referenceThreshold = 3.5
	// maxRangeEvidence is for small integers that span the key's range. It settles nothing alone.
	maxRangeEvidence = 3
)

// Thresholds for containment: the fraction of a column's distinct values that occur in a key.
const (
	majorityContainment = 0.5
	highContainment     = 0.9
)

// The sides of a relationship.
const (
	fromSide = iota
	toSide
)

// reference is the hypothesis that a column holds the keys of one table, or of several with disjoint keys.
type reference struct {
	column                                   *column
	keys                                     []*column
	labelColumn                              *column // if set, keys[i] is the table that its category i names
	containment, nameEvidence, valueEvidence float64
	// matchedRowFraction is containment with each value weighted by its rows.
	matchedRowFraction float64
	// fileNameEvidence applies if the column is the endpoint at that side.
	fileNameEvidence [2]float64
	// fit orders the references that the evidence does not tell apart.
	fit float64
}

// sumEvidence returns the evidence for r, given the additional name evidence contextEvidence.
func (r *reference) sumEvidence(contextEvidence float64) float64 {
	const foreignKeyPenalty = 3 // the table that owns the key is the likelier target
	evidence := max(r.nameEvidence, contextEvidence)*(0.4+0.6*r.containment) + r.valueEvidence*r.containment*r.containment
	if r.keys[0].isForeign && r.nameEvidence < tableNameEvidence {
		evidence -= foreignKeyPenalty
	}
	return evidence
}

// computeRank orders the references of a column that is not an endpoint.
func (r *reference) computeRank() float64 { return r.sumEvidence(0) + r.fit }

// getMaxFileNameEvidence returns the evidence in the file's name at the better of the two sides.
func (r *reference) getMaxFileNameEvidence() float64 { return slices.Max(r.fileNameEvidence[:]) }

// isNamed reports whether the name of the column or of its file supports r.
func (r *reference) isNamed() bool { return r.nameEvidence+r.getMaxFileNameEvidence() > 0 }

// isSettled reports whether r holds without the knowledge that its column is an endpoint.
func (r *reference) isSettled() bool {
	return r.sumEvidence(0) >= referenceThreshold && (r.nameEvidence > 0 || r.containment >= highContainment)
}

// findReferences sets the references of every column, the likeliest first, and marks the foreign keys.
func findReferences(tables []*table) {
	const maxReferenceCount = 16
	for _, t := range tables {
		for _, c := range t.columns {
			for _, target := range tables {
				for _, key := range target.keys {
					if r := c.newReference(key); r != nil {
						c.references = append(c.references, r)
					}
				}
			}
		}
		for _, c := range t.columns {
			c.references = slices.DeleteFunc(c.references, (*reference).isRedundant)
		}
	}
	var foreignKeys []*column
	for _, t := range tables {
		for _, key := range t.keys {
			if key.role == "" && slices.ContainsFunc(key.references, func(r *reference) bool { return r.isSettled() && r.keys[0].owns(key) }) {
				foreignKeys = append(foreignKeys, key)
			}
		}
	}
	for _, key := range foreignKeys {
		key.isForeign = true
	}
	for _, t := range tables {
		for _, c := range t.columns {
			for _, r := range []*reference{c.newUnionReference(), c.newLabeledReference(tables)} {
				if r != nil {
					c.references = append(c.references, r)
				}
			}
			score := func(r *reference) float64 { return r.sumEvidence(r.getMaxFileNameEvidence()) + r.fit }
			slices.SortStableFunc(c.references, func(a, b *reference) int { return cmp.Compare(score(b), score(a)) })
			c.references = c.references[:min(len(c.references), maxReferenceCount)]
			for _, r := range c.references {
				for _, key := range r.keys {
					key.isReferenced = key.isReferenced || r.isSettled() || c.isNeutral() && r.containment >= highContainment
					if dependents := key.table.dependents; key.table != t && (dependents == nil || dependents[len(dependents)-1] != t) {
						key.table.dependents = append(dependents, t)
					}
				}
			}
		}
	}
}

// isRedundant reports whether an identifier in another column references the same entity, as team_id does beside team_name.
func (r *reference) isRedundant() bool {
	c, entity := r.column, r.column.words.extractEntity()
	return len(entity) > 0 && !c.words.isStrictID() && slices.ContainsFunc(c.table.columns, func(id *column) bool {
		return id.words.isStrictID() && slices.Equal(id.words.removeWords(idWords...), c.words.removeWords(idWords...).removeWords("name")) &&
			slices.ContainsFunc(id.references, func(other *reference) bool { return other.isSettled() && other.keys[0].table == r.keys[0].table })
	})
}

// owns reports whether the key c identifies the entities, and other is a link table's or a side table's list of them.
func (c *column) owns(other *column) bool {
	a, b := c.table, other.table
	return a != b && cmp.Or(cmp.Compare(c.rankAsKey(), other.rankAsKey()), cmp.Compare(len(c.hashes), len(other.hashes)),
		cmp.Compare(b.countReferences(), a.countReferences()), cmp.Compare(len(a.columnNames), len(b.columnNames)),
		cmp.Compare(b.Path, a.Path)) > 0
}

func (t *table) countReferences() (count int) {
	for _, c := range t.columns {
		if c.referencesOtherTable() {
			count++
		}
	}
	return count
}

// newReference returns the reference from c to key, or nil if their types or values rule it out.
func (c *column) newReference(key *column) *reference {
	if key == c || !c.canEqual(key) || c.role != "" && key.role != "" && c.idSpace != key.idSpace || c.mostlyEquals(key) {
		return nil
	}
	r := &reference{column: c, keys: []*column{key}, containment: computeContainment(c.sample, key.hashes)}
	isEmpty := len(c.sample) == 0 || len(key.hashes) == 0
	if r.containment == 0 && !isEmpty {
		return nil
	}
	if c.kind == value.String && key.kind == value.Int { // the values that match are integers, and the others are unexplained
		if r.containment < highContainment && !isEmpty && !c.isNeutral() {
			return nil
		}
	} else if r.valueEvidence = c.scoreValues(r.containment, len(key.hashes), key.maxInt); r.valueEvidence == 0 {
		r.valueEvidence = c.scoreRange(key, r.containment)
	}
	r.matchedRowFraction = c.estimateMatchedRowFraction(key, r.containment)
	r.nameEvidence = c.scoreName(key, r.valueEvidence > 0)
	noun := key.table.words.toNoun()
	for side, wordCount := range [2]int{c.table.words.matchPrefix(noun), c.table.words.matchSuffix(noun)} {
		if wordCount > 0 && key.table != c.table && !c.isMeasure() {
			r.fileNameEvidence[side] = hintEvidence + float64(wordCount-1)
		}
	}
	if isEmpty {
		if r.containment, r.matchedRowFraction = 1, 1; !r.isNamed() && !c.isNeutral() {
			return nil
		}
	}
	if r.fit = computeFit(r.containment, len(key.hashes)); r.getMaxFileNameEvidence() == 0 || key.table.isNamed(nodeWords) {
		r.fit += 1.5 * c.table.computeSimilarity(key.table)
	}
	return r
}

// estimateMatchedRowFraction returns the fraction of the non-null rows of c that hold a value of key.
func (c *column) estimateMatchedRowFraction(key *column, containment float64) float64 {
	if containment == 1 || containment < majorityContainment || c.isList {
		return containment
	}
	return 1 - float64(len(findMissing(c.rowHashes, key.hashes))-(len(c.rowHashes)-c.sampledCount))/float64(c.sampledCount)
}

// computeFit prefers the key that contains more of the values, and then the smaller one: small integers occur in every larger table.
func computeFit(containment float64, keyCount int) float64 {
	return 8*containment - 0.1*math.Log(float64(keyCount+1))
}

// canEqual reports whether the two columns' types are comparable. Like the engine, it allows a CSV column to be read as strings.
func (c *column) canEqual(other *column) bool {
	canBeString := func(c *column) bool { return c.kind == value.String || c.table.isCSV }
	return c.kind == other.kind || c.kind == value.Null || other.kind == value.Null || canBeString(c) && canBeString(other)
}

// mostlyEquals reports whether c repeats the column other of its table in most rows, as a display name repeats a key.
func (c *column) mostlyEquals(other *column) bool {
	if c.table != other.table || c.isList || other.isList {
		return false
	}
	equalCount := 0
	for row, hash := range c.rowHashes {
		if hash != nullHash && hash == other.rowHashes[row] {
			equalCount++
		}
	}
	return equalCount > 1 && 2*equalCount > c.sampledCount
}

// scoreValues returns the evidence that values of c are among keyCount keys by more than coincidence. Small integers have none.
func (c *column) scoreValues(containment float64, keyCount int, maxKey float64) float64 {
	matchCount := containment * float64(len(c.sample))
	if c.kind != value.Int {
		return min(maxValueEvidence, 1.5*c.meanBytes, 0.7*matchCount*c.meanBytes)
	}
	// Amounts and years are also large, so a column that is not named like a key needs sparser keys.
	minSparsity := 1000.0
	if c.words.isID() || c.isNeutral() {
		minSparsity = 10
	}
	if sparsity := min(c.maxInt, maxKey) / float64(keyCount+1); sparsity > minSparsity && !c.isMeasure() {
		return min(maxValueEvidence, matchCount*math.Log(sparsity)/2)
	}
	return 0
}

// scoreRange returns the evidence that the small integers of c end where the keys do.
func (c *column) scoreRange(key *column, containment float64) float64 {
	if c.kind != value.Int || key.kind != value.Int || containment < highContainment || c.isMeasure() ||
		c.maxInt > key.maxInt || c.maxInt-key.minInt < 0.95*(key.maxInt-key.minInt) {
		return 0
	}
	return min(maxRangeEvidence, math.Log(float64(len(c.sample))))
}

// scoreName returns the evidence in the headers that c references key. hasValueEvidence admits names that prove little alone.
func (c *column) scoreName(key *column, hasValueEvidence bool) float64 {
	target, isID := key.table, c.words.isID()
	noun, subject, entity := target.words.toNoun(), c.words.removeWords(idWords...), c.words.extractEntity()
	// Every table may have a unique row number of one name.
	mayBeRowNumber := c.isUnique() && c.kind == value.Int && key.rankAsKey() < namedOwnCode || c.kind == value.Int && !isID
	sharesKeyName := len(key.words.dropStopWords().removeWords(genericWords...)) > 0 &&
		(!mayBeRowNumber || key == target.keys[0] && (!c.isUnique() || slices.Index(c.table.keys, c) == 0))
	switch {
	case c.idSpace != "" && c.idSpace == key.idSpace:
		return declaredEvidence
	case c.role != "" && key.role != "":
		return hintEvidence
	case sharesKeyName && target != c.table && c.words.toNoun() == key.words.toNoun():
		if entity.toNoun() == noun {
			return tableNameEvidence
		}
		return keyNameEvidence
	case c.kind == value.Int && c.isMeasure(), target == c.table && isID && subject.toNoun() == noun: // the latter is its own identifier
		return 0
	case noun != "" && (subject.toNoun() == noun || entity.toNoun() == noun):
		return tableNameEvidence
	case c.qualifiesTo(noun):
		return keyNameEvidence
	case entity.matchSuffix(noun) > 0 && (hasValueEvidence || !isID || c.words.isStrictID()): // a number may only count
		return suffixEvidence + 0.5*float64(entity.matchSuffix(noun)-1)
	case sharesKeyName && c.words.dropStopWords().matchSuffix(key.words.toNoun()) > 0:
		return suffixEvidence
	case (isID || hasValueEvidence) && entity.matchesName(target.words),
		(isID || len(c.words) == 1) && len(entity) > 0 && target.hasCategory(entity[len(entity)-1:].toNoun()):
		return abbreviationEvidence
	case target == c.table && c.words.namesPeer():
		return hintEvidence + 1
	case c.words.namesRoleOf(target.words):
		if target == c.table {
			return hintEvidence + 1
		}
		return hintEvidence
	case !c.words.isStrictID():
	case len(entity) > 0 && target.words.matchSuffix(entity[len(entity)-1:].toNoun()) > 0, // species_id, for pokemon_species
		entity.matchPrefix(noun) > 0:
		return hintEvidence - 1
	}
	return 0
}

// qualifiesTo reports whether the names of c's table and of c spell noun, as products and category_id do productcategory.
func (c *column) qualifiesTo(noun string) bool {
	rest, found := strings.CutPrefix(noun, c.table.words.toNoun())
	entity := c.words.extractEntity().removeWords("has").toNoun()
	return found && rest != "" && (rest == entity || slices.Contains(classWords, rest) && slices.Contains(classWords, entity))
}

// newUnionReference returns the reference to several tables with disjoint keys that together hold the values of c, or nil.
func (c *column) newUnionReference() *reference {
	parts := slices.DeleteFunc(slices.Clone(c.references), func(r *reference) bool {
		return r.keys[0].table == c.table || r.keys[0].isForeign
	})
	slices.SortStableFunc(parts, func(a, b *reference) int {
		return cmp.Or(cmp.Compare(b.keys[0].rankAsKey(), a.keys[0].rankAsKey()), cmp.Compare(b.containment, a.containment))
	})
	union, uncovered, keyCount, maxKey := &reference{column: c}, c.sample, 0, 0.0
	for _, part := range parts {
		key := part.keys[0]
		conflicts := func(other *column) bool {
			return other.table == key.table || computeContainment(key.hashes, other.hashes)+computeContainment(other.hashes, key.hashes) > 0
		}
		if slices.ContainsFunc(union.keys, conflicts) {
			continue
		}
		if rest := findMissing(uncovered, key.hashes); len(rest) < len(uncovered) {
			union.keys, uncovered, keyCount, maxKey = append(union.keys, key), rest, keyCount+len(key.hashes), max(maxKey, key.maxInt)
			if key.role != "" { // any other name speaks for one table only
				union.nameEvidence = part.nameEvidence
			}
		}
	}
	if union.containment = 1 - float64(len(uncovered))/float64(len(c.sample)); len(union.keys) < 2 || union.containment < highContainment {
		return nil
	}
	slices.SortFunc(union.keys, func(a, b *column) int { return cmp.Compare(a.table.Path, b.table.Path) })
	union.valueEvidence, union.fit = c.scoreValues(union.containment, keyCount, maxKey), computeFit(union.containment, keyCount)
	union.matchedRowFraction = union.containment
	return union
}

// newLabeledReference returns the reference that a column of labels declares for c, if each of its values names a table, or nil.
func (c *column) newLabeledReference(tables []*table) *reference {
	r := &reference{
		column: c, labelColumn: c.findLabelColumn(), containment: 1, matchedRowFraction: 1, nameEvidence: declaredEvidence, fit: computeFit(1, 0),
	}
	if r.labelColumn == nil {
		return nil
	}
	for _, name := range r.labelColumn.categories {
		index := slices.IndexFunc(tables, func(t *table) bool { return len(t.keys) > 0 && t.words.toNoun() == splitWords(name).toNoun() })
		if index < 0 || tables[index].keys[0] == c {
			return nil
		}
		r.keys = append(r.keys, tables[index].keys[0])
	}
	return r
}

// computeContainment estimates the fraction of hashes that occur in keys. Both are sorted, so a prefix of hashes is a uniform sample.
func computeContainment(hashes, keys []uint64) float64 {
	const maxProbeCount = 4096
	hashes = hashes[:min(len(hashes), maxProbeCount)]
	matchCount := 0
	for _, hash := range hashes {
		index, found := slices.BinarySearch(keys, hash)
		if keys = keys[index:]; found {
			matchCount++
		}
	}
	return float64(matchCount) / float64(max(len(hashes), 1))
}

func findMissing(hashes, keys []uint64) []uint64 {
	return slices.DeleteFunc(slices.Clone(hashes), func(hash uint64) bool {
		_, found := slices.BinarySearch(keys, hash)
		return found
	})
}
