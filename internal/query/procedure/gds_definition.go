package procedure

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/graph/projection"
	"github.com/quivergraph/quiver/internal/types/value"
)

// visitEntries reads a name, a map from names to a name or to settings, or a list of those. sourceKey is the setting that a name
// abbreviates.
func visitEntries(parent *settings, entries value.Value, sourceKey string, visit func(name, source string, s *settings)) {
	visitEntry := func(name string, entry value.Value) {
		name, source := strings.Clone(name), name
		if entry.Kind() == value.String {
			source, entry = entry.Str(), value.Value{}
		}
		s := newSettings(parent.owner+": "+name, entry)
		visit(name, s.getString(sourceKey, strings.Clone(source)), s)
		parent.keepError(s.finish())
	}
	for _, item := range listItems(entries) {
		switch item.Kind() {
		case value.String:
			visitEntry(item.Str(), item)
		case value.Map:
			names, values := item.Entries()
			for i, name := range names {
				visitEntry(name, values[i])
			}
		default:
			parent.fail(errs.Type, "a %s projection must be a STRING, a MAP or a list of them, but has %s", sourceKey, item.Kind())
		}
	}
}

// parseProperties returns the properties under key, and those of inherited.
func parseProperties(s *settings, key string, inherited map[string]projection.Property) map[string]projection.Property {
	properties := map[string]projection.Property{}
	maps.Copy(properties, inherited)
	visitEntries(s, s.getValue(key), "property", func(name, source string, s *settings) {
		property := projection.Property{Source: source, Aggregation: parseAggregation(s)}
		if defaultValue, ok := s.getTyped("defaultValue", value.Float); ok {
			property.Default = defaultValue
		}
		properties[name] = property
	})
	return properties
}

func parseAggregation(s *settings) projection.Aggregation {
	return projection.Aggregation(s.getChoice("aggregation", projection.AggregationNames))
}

func parseOrientation(s *settings) projection.Orientation {
	return projection.Orientation(s.getChoice("orientation", projection.OrientationNames))
}

// parseDefinition reads the arguments of gds.graph.project.
func parseDefinition(s *settings, nodes, rels value.Value) (d projection.Definition) {
	nodeProperties, relProperties := parseProperties(s, "nodeProperties", nil), parseProperties(s, "relationshipProperties", nil)
	visitEntries(s, nodes, "label", func(name, label string, s *settings) {
		if !slices.ContainsFunc(d.Nodes, func(e projection.NodeEntry) bool { return e.Name == name }) {
			d.Nodes = append(d.Nodes, projection.NodeEntry{Name: name, Label: label, Properties: parseProperties(s, "properties", nodeProperties)})
		}
	})
	visitEntries(s, rels, "type", func(name, relType string, s *settings) {
		s.getBool("indexInverse") // both directions are always available
		if !slices.ContainsFunc(d.Rels, func(e projection.RelEntry) bool { return e.Name == name }) {
			d.Rels = append(d.Rels, projection.RelEntry{
				Name: name, Type: relType, Orientation: parseOrientation(s), Aggregation: parseAggregation(s),
				Properties: parseProperties(s, "properties", relProperties),
			})
		}
	})
	if len(d.Nodes) == 0 || len(d.Rels) == 0 {
		s.fail(errs.Argument, "nodeProjection and relationshipProjection must not be empty; '*' selects everything")
	}
	return d
}

// checkDefinition returns an error for a label, type or property that g lacks.
func checkDefinition(g *graph.Snapshot, d projection.Definition) error {
	checkName := func(description, name string, known []string) error {
		if name == projection.Wildcard || slices.Contains(known, name) {
			return nil
		}
		return errs.New(errs.UnknownName, "there is no %s %s%s", description, name, suggest.Hint(name, known))
	}
	var problems []error
	checkProperties := func(properties map[string]projection.Property) {
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			problems = append(problems, checkName("property", properties[name].Source, g.PropertyKeys()))
		}
	}
	for _, e := range d.Nodes {
		problems = append(problems, checkName("label", e.Label, g.Labels()))
		checkProperties(e.Properties)
	}
	for _, e := range d.Rels {
		if !g.DeclaresRelType(e.Type) {
			problems = append(problems, checkName("relationship type", e.Type, g.RelTypes()))
		}
		checkProperties(e.Properties)
	}
	return cmp.Or(problems...)
}

// selectEntries returns the entries whose names are listed under key, or all of them.
func selectEntries[T any](s *settings, key string, entries []T, getName func(T) string) []T {
	names := s.getStrings(key, projection.Wildcard)
	if slices.Contains(names, projection.Wildcard) {
		return entries
	}
	var known []string
	for _, e := range entries {
		known = append(known, getName(e))
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			s.fail(errs.UnknownName, "%s lists %s, but the projection has only %s", key, name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e T) bool { return !slices.Contains(names, getName(e)) })
}

// filterDefinition applies an algorithm's nodeLabels and relationshipTypes to a named projection.
func filterDefinition(s *settings, d projection.Definition, weight string) projection.Definition {
	d.Nodes = selectEntries(s, "nodeLabels", d.Nodes, func(e projection.NodeEntry) string { return e.Name })
	d.Rels = selectEntries(s, "relationshipTypes", d.Rels, func(e projection.RelEntry) string { return e.Name })
	for _, e := range d.Rels {
		if _, isProjected := e.Properties[weight]; weight != "" && !isProjected {
			s.fail(errs.UnknownName, "the projection of %s has no property %s; list it in relationshipProperties", e.Name, weight)
		}
	}
	return d
}

// parseInlineDefinition reads the projection from an algorithm's own configuration. It has the properties that the algorithm names.
func parseInlineDefinition(s *settings, orientation projection.Orientation, weight string,
	nodeProperties []string) (d projection.Definition) {
	newProperties := func(names ...string) map[string]projection.Property {
		properties := map[string]projection.Property{}
		for _, name := range names {
			if name != "" {
				properties[name] = projection.Property{Source: name}
			}
		}
		return properties
	}
	getNames := func(key string) []string {
		names := s.getStrings(key, projection.Wildcard)
		if slices.Contains(names, projection.Wildcard) {
			return []string{projection.Wildcard}
		}
		return slices.Compact(slices.Sorted(slices.Values(names)))
	}
	for _, label := range getNames("nodeLabels") {
		d.Nodes = append(d.Nodes, projection.NodeEntry{Name: label, Label: label, Properties: newProperties(nodeProperties...)})
	}
	if !s.getValue("orientation").IsNull() {
		orientation = parseOrientation(s)
	}
	for _, relType := range getNames("relationshipTypes") {
		d.Rels = append(d.Rels, projection.RelEntry{Name: relType, Type: relType, Orientation: orientation, Properties: newProperties(weight)})
	}
	return d
}
