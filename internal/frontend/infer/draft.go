package infer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/types/value"
)

// drafter converts the tables' readings to the entries of a graph file.
type drafter struct {
	graph   *Graph
	nodes   map[*table]*Nodes
	derived map[derivedID]*Nodes
}

func draftGraph(tables []*table) *Graph {
	d := drafter{graph: new(Graph), nodes: map[*table]*Nodes{}, derived: map[derivedID]*Nodes{}}
	for _, t := range tables {
		if !t.reading.isRelationships() {
			d.nodes[t] = d.draftNodes(t)
		}
	}
	for _, t := range tables {
		switch {
		case t.reading.isRelationships():
			d.draftRelationships(t)
		case t.isMixed():
			d.splitMixedTable(t)
		default:
			for _, c := range t.columns {
				d.draftReference(c)
			}
		}
	}
	return d.graph
}

func (d *drafter) draftNodes(t *table) *Nodes {
	n, name := &Nodes{Source: t.Source, KeyColumns: t.reading.compositeKey}, t.words
	if key := t.reading.key; key != nil {
		if n.Key = key.name; key.idSpace != "" {
			name = splitWords(key.idSpace)
		} else if len(name) == 0 || t.isMixed() {
			name = key.words.extractEntity()
		}
		if key.duplicateCount > 0 {
			n.Duplicates = "first"
			n.addGuess("the key %q repeats (rows skipped: %d); without duplicates, the error names the rows", key.name, key.duplicateCount)
		} else if key.rankAsKey() < namedLikeID && !key.isReferenced {
			n.addGuess("the key is %q, since its values are unique", key.name)
		}
	}
	label := name.toLabel()
	if t.labels != nil {
		if shared := t.labels.findSharedLabels(); len(shared) > 0 {
			label = shared[0]
		}
		if n.LabelColumn = t.labels.name; slices.Equal(t.labels.categories, []string{label}) {
			n.LabelColumn, n.Hidden = "", []string{t.labels.name}
		}
	}
	for _, c := range t.columns {
		if t.labels == nil && c.kind == value.String && len(c.categories) > 1 && len(c.categories) < c.sampledCount &&
			len(c.words) == 1 && c.words.endsIn(labelWords) {
			n.LabelColumnCandidate = c.name
		}
	}
	if rival := t.findRivalReading(); rival != nil {
		n.addGuess("the rows are nodes, but could be relationships from %q to %q", rival.endpoints[fromSide].name, rival.endpoints[toSide].name)
	}
	return d.addNodeTable(n, label)
}

// findSharedLabels returns the labels that every row of a :LABEL column has.
func (c *column) findSharedLabels() (shared []string) {
	for i, labelList := range c.categories {
		labels := strings.FieldsFunc(labelList, func(r rune) bool { return r == ';' })
		if i == 0 {
			shared = labels
		}
		shared = slices.DeleteFunc(shared, func(label string) bool { return !slices.Contains(labels, label) })
	}
	return shared
}

// addNodeTable adds n to the graph with preferredLabel, appending a number if another table has that label.
func (d *drafter) addNodeTable(n *Nodes, preferredLabel string) *Nodes {
	label := preferredLabel
	for i := 2; slices.ContainsFunc(d.graph.Nodes, func(other *Nodes) bool { return slices.Contains(other.Labels, label) }); i++ {
		label = fmt.Sprint(preferredLabel, i)
	}
	if label != preferredLabel {
		n.addGuess("another table is labelled %q too; if both hold one kind of node, with different keys, give them one label",
			preferredLabel)
	}
	n.Labels, d.graph.Nodes = []string{label}, append(d.graph.Nodes, n)
	return n
}

func (d *drafter) draftRelationships(t *table) {
	endpoints, choices := t.reading.endpoints, t.listEndpointChoices()
	best, r := choices[0], &Relationships{Source: t.Source}
	if t.findRivalReading() != nil {
		r.addGuess("the rows are relationships, but could be nodes")
	}
	var keys [2]*column
	isOriented := t.reading.isOriented
	for side, endpoint := range [2]*Endpoint{&r.From, &r.To} {
		chosen := best.references[side]
		if chosen == nil {
			r.recordUnavailableReference(endpoints[side], "has nodes of its own")
			*endpoint = Endpoint{Label: d.ensureDerivedNodes(endpoints[side], endpoints[1-side]).Labels[0], Column: endpoints[side].name}
			continue
		}
		if *endpoint = d.draftEndpoint(chosen); len(chosen.keys) == 1 {
			keys[side] = chosen.keys[0]
		}
		isOriented = isOriented || chosen.fileNameEvidence[side] > 0
		var rival *reference
		margin := 0.0
		if i := slices.IndexFunc(choices, func(e endpointChoice) bool { return e.references[side] != chosen }); i >= 0 {
			rival, margin = choices[i].references[side], best.score-choices[i].score
		}
		r.recordDoubts(chosen, endpoint.Label, rival, margin)
	}
	if !isOriented {
		r.addGuess("the rows lead from %q to %q", r.From.Column, r.To.Column)
	}
	r.Type = inferRelationshipType(t.words, keys)
	if types := t.findTypeColumn(); types != nil && !slices.Contains(endpoints[:], types) {
		r.Hidden = []string{types.name}
		if len(types.categories) == 1 {
			r.Type = types.categories[0]
		}
		if len(types.categories) != 1 || types.sampledCount < t.rowCount { // a sample cannot show that there is one type
			r.TypeColumn = types.name
		}
	}
	for _, c := range t.columns {
		if references := c.listSettledReferences(); len(references) > 0 && references[0].nameEvidence > 0 && !slices.Contains(endpoints[:], c) {
			r.addGuess("%q stays a property, though it holds keys of %s", c.name, references[0].formatPaths())
		}
	}
	d.addRelationships(r)
}

func (d *drafter) addRelationships(r *Relationships) {
	if r.Doubt != "" {
		d.graph.Questions = append(d.graph.Questions, r)
	} else {
		d.graph.Relationships = append(d.graph.Relationships, r)
	}
}

// recordDoubts records what is uncertain about chosen, a reference to label. rival, which may be nil, scores margin less.
func (r *Relationships) recordDoubts(chosen *reference, label string, rival *reference, margin float64) {
	const maxTieMargin, maxCloseMargin = 0.02, 1
	c := chosen.column
	r.isBasedOnValues = r.isBasedOnValues || !chosen.isNamed()
	switch {
	case rival != nil && margin < maxTieMargin && c.kind == value.Int && chosen.valueEvidence <= maxRangeEvidence:
		r.Doubt = fmt.Sprintf("%q fits the keys of %s as well as those of %s", c.name, rival.formatPaths(), label)
	case rival != nil && margin < maxCloseMargin:
		r.addGuess("%q holds keys of %s, though its values are also in %s", c.name, label, rival.formatPaths())
	case chosen.containment < highContainment:
		r.addGuess("%q holds keys of %s, though only %.0f%% of its values are", c.name, label, 100*chosen.containment)
	}
}

func (r *reference) formatPaths() string {
	var paths []string
	for _, key := range r.keys {
		paths = append(paths, key.table.Path)
	}
	return strings.Join(paths, " and ")
}

// draftEndpoint returns the endpoint for r. It labels the node tables so that the endpoint selects them.
func (d *drafter) draftEndpoint(r *reference) Endpoint {
	const maxListedLabels = 3
	var labels []string
	for _, key := range r.keys {
		labels = append(labels, d.nodes[key.table].Labels[0])
	}
	endpoint := Endpoint{Label: strings.Join(labels, "Or"), Column: r.column.name}
	if len(labels) > maxListedLabels {
		endpoint.Label = fmt.Sprintf("%sOr%dOthers", labels[0], len(labels)-1)
	}
	if r.labelColumn != nil && (len(r.keys) > 1 || r.labelColumn.sampledCount < r.column.table.rowCount) {
		endpoint.Label, endpoint.LabelColumn = "", r.labelColumn.name
	}
	for i, key := range r.keys {
		label := endpoint.Label
		if endpoint.LabelColumn != "" {
			label = r.labelColumn.categories[i]
		}
		if n := d.nodes[key.table]; !slices.Contains(n.Labels, label) {
			n.Labels = append(n.Labels, label)
		}
	}
	return endpoint
}

// draftReference adds the relationship, if any, that c of a node table gives, as an order's customer_id does.
func (d *drafter) draftReference(c *column) {
	t, n := c.table, d.nodes[c.table]
	r := &Relationships{Path: t.Path, CSV: t.CSV, Format: t.Format, From: Endpoint{Label: n.Labels[0], Column: n.Key, Columns: n.KeyColumns}}
	references := c.listSettledReferences()
	if len(references) == 0 {
		if c != t.reading.key && n.recordUnavailableReference(c, "stays a property") {
			return
		}
		references, r.Doubt = c.listUnsettledReferences(), "only its values suggest it, and they may overlap by coincidence"
	}
	if len(references) == 0 || c.sampledCount == 0 {
		return
	}
	best := references[0]
	if n.Key == "" && n.KeyColumns == nil {
		if r.Doubt == "" {
			n.addGuess("%q stays a property, though it holds keys of %s: the rows have no key", c.name, best.formatPaths())
		}
		return
	}
	name := c.words.removeWords(idWords...)
	if len(name) == 0 || name.matchesName(best.keys[0].table.words) && !c.words.endsIn(prepositions) {
		name = best.keys[0].table.words
	}
	r.Type, r.To = formatReferenceType(name), d.draftEndpoint(best)
	r.Hidden = words(t.columnNames).removeWords(n.Key, c.name).removeWords(n.KeyColumns...)
	r.Where = best.formatPresenceFilter()
	if r.Doubt == "" {
		var rival *reference
		margin := 0.0
		if len(references) > 1 {
			rival, margin = references[1], best.computeRank()-references[1].computeRank()
		}
		if r.recordDoubts(best, cmp.Or(r.To.Label, r.To.LabelColumn), rival, margin); r.Guesses == nil && best.nameEvidence <= hintEvidence {
			r.addGuess("%q holds keys of %s, based mainly on its values", c.name, r.To.Label)
		}
	}
	d.addRelationships(r)
}

// recordUnavailableReference reports whether c, which references nothing, would reference a table if that had another key.
// It records a guess with outcome, what became of c, if the names agree.
func (s *Source) recordUnavailableReference(c *column, outcome string) bool {
	index := slices.IndexFunc(c.references, (*reference).isSettled)
	if index < 0 {
		return false
	}
	if r := c.references[index]; r.nameEvidence > 0 && c.words.isStrictID() {
		s.addGuess("%q %s: it matches %q of %s, which is not a key", c.name, outcome, r.keys[0].name, r.formatPaths())
	}
	return true
}

// formatPresenceFilter returns a predicate that excludes the rows without a reference, so that they do not count as skipped.
// Tables write an absent reference as null, or as a 0 or -1 that is not a key.
func (r *reference) formatPresenceFilter() string {
	c := r.column
	sentinel := fmt.Sprint(c.minInt)
	isValid := func(key *column) bool { return key.kind != value.Int || containsText(key.hashes, sentinel) }
	switch {
	case c.isList:
	case (c.minInt == 0 || c.minInt == -1) && !slices.ContainsFunc(r.keys, isValid):
		return value.QuoteName(c.name) + " <> " + sentinel
	case c.sampledCount < len(c.rowHashes):
		return value.QuoteName(c.name) + " IS NOT NULL"
	}
	return ""
}

// listUnsettledReferences returns the available references of c that are worth a question, the likeliest first.
func (c *column) listUnsettledReferences() []*reference {
	if c == c.table.reading.key || c.isUnique() || len(c.sample) < 2 || c.maxInt == 1 {
		return nil
	}
	isNamedLikeReference := c.words.isStrictID() || c.words.isPredicate()
	return slices.DeleteFunc(slices.Clone(c.references), func(r *reference) bool {
		return !r.isAvailable() || len(r.keys) > 1 || r.containment < highContainment ||
			r.nameEvidence == 0 && (!isNamedLikeReference || r.keys[0].table == c.table && !c.words.isPredicate())
	})
}

// splitMixedTable adds the nodes and the relationships of a table that has rows of both.
func (d *drafter) splitMixedTable(t *table) {
	from, to := t.findColumnByRole("START_ID"), t.findColumnByRole("END_ID")
	n := d.nodes[t]
	r := &Relationships{Source: t.Source, Type: words(nil).toRelationshipType()}
	r.From, r.To = Endpoint{Label: n.Labels[0], Column: from.name}, Endpoint{Label: n.Labels[0], Column: to.name}
	n.Where, r.Where = value.QuoteName(from.name)+" IS NULL", value.QuoteName(from.name)+" IS NOT NULL"
	n.Hidden, r.Hidden = append(n.Hidden, from.name, to.name), []string{n.Key, t.labels.name}
	if types := t.findColumnByRole("TYPE"); types != nil {
		r.TypeColumn, r.Hidden, n.Hidden = types.name, append(r.Hidden, types.name), append(n.Hidden, types.name)
	}
	d.graph.Relationships = append(d.graph.Relationships, r)
}

// derivedID identifies a node table that has no source.
type derivedID struct {
	label string
	kind  value.Kind
}

// ensureDerivedNodes returns the sourceless node table for the values of endpoint c. other is the opposite endpoint.
func (d *drafter) ensureDerivedNodes(c, other *column) *Nodes {
	name, otherName := c.words.extractEntity(), other.words.extractEntity()
	// Person and Friend are one entity if their values overlap.
	isSecond := slices.Index(c.table.columns, other) < slices.Index(c.table.columns, c)
	if (c.words.isPeer() || c.sharesValues(other) && isSecond) && !other.words.isPeer() {
		name = otherName
	}
	if c.idSpace != "" {
		name = splitWords(c.idSpace)
	}
	id := derivedID{name.toLabel(), c.kind}
	if c.table.isCSV {
		id.kind = value.String
	}
	if d.derived[id] == nil {
		n := &Nodes{Key: "id"}
		n.addGuess("no table holds the keys in %q of %s, so the nodes are the keys themselves", c.name, c.table.Path)
		d.derived[id] = d.addNodeTable(n, id.label)
	}
	return d.derived[id]
}

// inferRelationshipType strips the endpoint names from a table name, as in person_knows_person, but keeps has_interest and city_in intact.
func inferRelationshipType(name words, keys [2]*column) string {
	if keys[fromSide] == nil || keys[toSide] == nil {
		return name.toRelationshipType()
	}
	rest := name[name.matchPrefix(keys[fromSide].table.words.toNoun()):]
	verb := rest[:len(rest)-rest.matchSuffix(keys[toSide].table.words.toNoun())]
	switch {
	case len(rest) == len(name) || len(rest.removeWords(prepositions...)) == 0:
		return name.toRelationshipType()
	case len(verb.removeWords("has", "to")) == 0:
		return formatReferenceType(rest.removeWords("has", "to"))
	}
	return verb.toRelationshipType()
}

// formatReferenceType returns the relationship type of a reference to target: HAS_MANAGER, but REPORTS_TO.
func formatReferenceType(target words) string {
	if len(target) == 0 || target.endsIn(prepositions) || target[0] == "has" {
		return target.toRelationshipType()
	}
	return slices.Concat(words{"has"}, target[:len(target)-1], words{toSingular(target[len(target)-1])}).toRelationshipType()
}
