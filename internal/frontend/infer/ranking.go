package infer

import (
	"cmp"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/types/value"
)

// A candidate graph gives each table one of its readings. Its score is the sum of the readings' priors and of the gains of the
// references that they allow. The readings interact, because a reference needs its target to be nodes with that key.

// rankGraphs sets the reading of each table to that of the best candidate graph. It runs coordinate ascent from two opposite starts.
func rankGraphs(tables []*table) {
	for _, t := range tables {
		t.readings = t.listReadings()
	}
	// In one start every candidate key counts as available, which favors relationships. In the other every table is nodes.
	var starts [2][]*reading
	for _, t := range tables {
		starts[0], starts[1] = append(starts[0], t.findBestReading(nil)), append(starts[1], t.readings[0])
	}
	var best []*reading
	bestScore := math.Inf(-1)
	for _, readings := range starts {
		setReadings(tables, readings)
		for isImproved := true; isImproved; {
			isImproved = false
			for i, t := range tables {
				if readings[i] = t.findBestReading(t.dependents); readings[i] != t.reading {
					t.reading, isImproved = readings[i], true
				}
			}
		}
		if score := sumScores(tables); score > bestScore {
			best, bestScore = readings, score
		}
	}
	setReadings(tables, best)
}

func setReadings(tables []*table, readings []*reading) {
	for i, t := range tables {
		t.reading = readings[i]
	}
}

// scoreReadings returns, for each reading of t, the score of t and dependents if every other table keeps its reading.
func (t *table) scoreReadings(dependents []*table) []float64 {
	defer func(current *reading) { t.reading = current }(t.reading)
	scores, dependentScores := make([]float64, len(t.readings)), map[*column]float64{}
	for i, r := range t.readings {
		t.reading = r
		if _, isKnown := dependentScores[r.key]; !isKnown {
			dependentScores[r.key] = sumScores(dependents)
		}
		scores[i] = t.computeScore() + dependentScores[r.key]
	}
	return scores
}

// findBestReading keeps the current reading unless another is better by more than a rounding error, so that the search ends.
func (t *table) findBestReading(dependents []*table) *reading {
	scores := t.scoreReadings(dependents)
	if current := slices.Index(t.readings, t.reading); current >= 0 {
		scores[current] += 1e-6
	}
	return t.readings[slices.Index(scores, slices.Max(scores))]
}

// findRivalReading returns a reading of the other kind, nodes or relationships, that scores nearly as well as the chosen one, or nil.
func (t *table) findRivalReading() (rival *reading) {
	const maxMargin = 1
	scores := t.scoreReadings(t.dependents)
	minScore := scores[slices.Index(t.readings, t.reading)] - maxMargin
	for i, r := range t.readings {
		if r.isRelationships() != t.reading.isRelationships() && scores[i] > minScore {
			rival, minScore = r, scores[i]
		}
	}
	return rival
}

func sumScores(tables []*table) (score float64) {
	for _, t := range tables {
		score += t.computeScore()
	}
	return score
}

func (t *table) computeScore() float64 {
	r := t.reading
	score := r.prior
	if r.isRelationships() {
		return score + t.scoreEndpoints()
	}
	if r.key != nil || r.compositeKey != nil {
		for _, c := range t.columns {
			if references := c.listSettledReferences(); len(references) > 0 {
				score += c.computeGain(references[0].sumEvidence(0)) * references[0].getWeight()
			}
		}
	}
	return score
}

// maxGain lets the number of references outweigh the strength of one.
const maxGain = 5

// computeGain returns what a reference of c with the given evidence adds to a graph's score.
func (c *column) computeGain(evidence float64) float64 {
	const directedGain = 4
	gain := min(max(evidence-referenceThreshold, 0.2+0.2*evidence), maxGain) + 0.01*evidence
	switch {
	case c.isList: // a list often repeats what another table says
		return gain / 2
	case c.isDirected && evidence >= referenceThreshold:
		return gain + directedGain
	case c.isDirected:
		return gain + directedGain/2
	}
	return gain
}

// getWeight discounts r if its column looks like a denormalized copy of a name, whose table others reference by its identifier.
func (r *reference) getWeight() float64 {
	id := r.keys[0].table.keys[0]
	if id != r.keys[0] && id.rankAsKey() >= namedOwnCode && id.isReferenced && !r.column.words.isID() && !r.column.isDirected {
		return 0.25
	}
	return 1
}

// isAvailable reports whether the current readings make every key of r the key of a node table.
func (r *reference) isAvailable() bool {
	return !slices.ContainsFunc(r.keys, func(key *column) bool { return key.table.reading != nil && key.table.reading.key != key })
}

// referencesOtherTable reports whether c would reference another table, if that had the matching key.
func (c *column) referencesOtherTable() bool {
	return slices.ContainsFunc(c.references, func(r *reference) bool { return r.isSettled() && r.keys[0].table != c.table })
}

// listSettledReferences returns the available references of c that hold outside a relationship table, the likeliest first.
func (c *column) listSettledReferences() (settled []*reference) {
	if c == c.table.reading.key && !c.isForeign {
		return nil
	}
	for _, r := range c.references {
		if r.isSettled() && r.isAvailable() {
			settled = append(settled, r)
		}
	}
	slices.SortStableFunc(settled, func(a, b *reference) int { return cmp.Compare(b.computeRank(), a.computeRank()) })
	return settled
}

// endpointChoice resolves both endpoints of a relationship table. A nil reference stands for nodes that have no table.
type endpointChoice struct {
	references [2]*reference
	evidence   [2]float64
	score      float64
}

// listEndpointChoices returns the ways to resolve the endpoints of the reading of t, the likeliest first.
func (t *table) listEndpointChoices() (choices []endpointChoice) {
	var options [2][]*reference
	for side, c := range t.reading.endpoints {
		options[side] = append(slices.DeleteFunc(slices.Clone(c.references), func(r *reference) bool { return !r.isAvailable() }), nil)
	}
	for _, from := range options[fromSide] {
		for _, to := range options[toSide] {
			if choice := (endpointChoice{references: [2]*reference{from, to}}); choice.evaluate() {
				choices = append(choices, choice)
			}
		}
	}
	slices.SortStableFunc(choices, func(a, b endpointChoice) int { return cmp.Compare(b.score, a.score) })
	return choices
}

func (e *endpointChoice) isSameTable() bool {
	from, to := e.references[fromSide], e.references[toSide]
	return from != nil && to != nil && slices.Equal(from.keys, to.keys)
}

// evaluate sets the evidence and the score of e, and reports whether it is plausible.
func (e *endpointChoice) evaluate() bool {
	const sameTableBonus = 0.5
	isSameTable := e.isSameTable()
	for side, r := range e.references {
		if r == nil {
			continue
		}
		c, contextEvidence := r.column, r.fileNameEvidence[side]
		if isSameTable && c.words.isPeer() {
			contextEvidence = max(contextEvidence, hintEvidence)
		}
		e.evidence[side] = r.sumEvidence(contextEvidence)
		// Small integers match every table, so a name that matches none, as user_id beside movies, implies another entity.
		mayBeAnyEntity := c.isNeutral() || c.kind != value.Int || r.valueEvidence >= maxRangeEvidence
		followsOtherSide := isSameTable && (c.isNeutral() || c.words.isPeer()) && e.references[1-side].containment >= majorityContainment
		if e.evidence[side] < referenceThreshold && !followsOtherSide && (!mayBeAnyEntity || r.containment < majorityContainment) {
			return false
		}
		if e.score += e.evidence[side] + r.fit + 1; isSameTable {
			e.score += sameTableBonus
		}
	}
	return true
}

// scoreEndpoints returns the gains of the endpoints of the reading of t, less the cost of those that have no table.
func (t *table) scoreEndpoints() (score float64) {
	const linkTableBonus, fileNameBonus, sharedValuesBonus, oneToOnePenalty, lostRowPenalty = 4.5, 2.5, 3, 5, 12
	endpoints, choice := t.reading.endpoints, t.listEndpointChoices()[0]
	for side, c := range endpoints {
		score -= lostRowPenalty * (1 - float64(c.sampledCount+1)/float64(len(c.rowHashes)+1)) // those rows would be lost
		r := choice.references[side]
		if r == nil {
			cost := c.getDerivedCost()
			if score -= cost; cost == maxDerivedCost && choice.references[1-side] != nil {
				score -= maxGain // one reference does not make an endpoint of any other column
			}
			continue
		}
		score -= lostRowPenalty * max(0, 1-r.matchedRowFraction/majorityContainment)
		if score += c.computeGain(choice.evidence[side]); r.fileNameEvidence[side] > 0 {
			score += fileNameBonus
		}
	}
	from, to := endpoints[fromSide], endpoints[toSide]
	switch {
	case min(choice.evidence[fromSide], choice.evidence[toSide]) >= referenceThreshold:
		if t.reading.hasFewProperties {
			score += linkTableBonus
		} else if choice.isSameTable() {
			score++ // of several references, two to one table are the likeliest ends
		}
	case choice.references == [2]*reference{} && from.sharesValues(to) && !from.referencesOtherTable() && !to.referencesOtherTable():
		score += sharedValuesBonus
	case from.isNeutral() && to.isNeutral() && from.kind == value.Int && to.kind == value.Int: // a plain edge list
	case from.isUnique() && to.isUnique() && t.rowCount > 2 && slices.Contains(choice.references[:], nil):
		score -= oneToOnePenalty // two identifiers of one entity
	}
	return score
}
