package procedure

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// traversal is the configuration and state of one call of an apoc.path procedure.
type traversal struct {
	call                                     *Call
	startNodes                               []uint32
	minLevel, maxLevel, limit                int // -1 for none
	isBreadthFirst, filtersStart, isOptional bool
	uniqueness                               uniqueness
	// The filters are sequences that repeat along a path.
	relationshipFilters []string
	labelFilters        []labelFilter
	hasEndLabels        bool

	endNodes, terminatorNodes, allowedNodes, deniedNodes map[uint32]bool
	visited                                              map[int64]bool
}

type uniqueness struct{ appliesToNodes, isGlobal, isPerPath bool }

var uniquenessRules = map[string]uniqueness{
	"NONE": {}, "NODE_GLOBAL": {appliesToNodes: true, isGlobal: true}, "NODE_PATH": {appliesToNodes: true, isPerPath: true},
	"RELATIONSHIP_GLOBAL": {isGlobal: true}, "RELATIONSHIP_PATH": {isPerPath: true},
}

// labelFilter lists the alternatives of each operator: + allows, - denies, > ends and / terminates. Each is a conjunction of labels.
type labelFilter map[byte][][]string

func parseLabelFilter(text string) labelFilter {
	filter := labelFilter{}
	for alternative := range strings.SplitSeq(text, "|") {
		if alternative = strings.TrimSpace(alternative); alternative == "" {
			continue
		}
		operator := byte('+')
		if strings.Contains("+->/", alternative[:1]) {
			operator, alternative = alternative[0], alternative[1:]
		}
		filter[operator] = append(filter[operator], strings.Split(strings.TrimPrefix(alternative, ":"), ":"))
	}
	return filter
}

func (f labelFilter) matchLabels(operator byte, labels []string) bool {
	return slices.ContainsFunc(f[operator], func(required []string) bool {
		return !slices.ContainsFunc(required, func(label string) bool { return label != "*" && !slices.Contains(labels, label) })
	})
}

func newTraversal(c *Call, isSubgraph bool) (*traversal, error) {
	config := apocConfig{entries: c.Args[1]}
	getInt := func(key string) int { return int(config.getValue(key, value.OfInt(-1)).Int()) }
	getBool := func(key string, defaultValue bool) bool {
		return config.getValue(key, value.OfBool(defaultValue)).Bool()
	}
	getString := func(key, defaultValue string) string { return config.getValue(key, value.OfString(defaultValue)).Str() }
	getNodes := func(keys ...string) map[uint32]bool {
		nodes := map[uint32]bool{}
		for _, key := range keys {
			for _, node := range config.getList(key, value.Node) {
				nodes[node.Node()] = true
			}
		}
		return nodes
	}
	t := &traversal{
		call: c, minLevel: getInt("minLevel"), maxLevel: getInt("maxLevel"), limit: getInt("limit"),
		isBreadthFirst: getBool("bfs", true), filtersStart: getBool("filterStartNode", false), isOptional: getBool("optional", false),
		relationshipFilters: strings.Split(getString("relationshipFilter", ""), ","),
		endNodes:            getNodes("endNodes"), terminatorNodes: getNodes("terminatorNodes"),
		allowedNodes: getNodes("allowlistNodes", "whitelistNodes"), deniedNodes: getNodes("denylistNodes", "blacklistNodes"),
		visited: map[int64]bool{},
	}
	for text := range strings.SplitSeq(getString("labelFilter", ""), ",") {
		filter := parseLabelFilter(text)
		t.labelFilters, t.hasEndLabels = append(t.labelFilters, filter), t.hasEndLabels || len(filter['>'])+len(filter['/']) > 0
	}
	ruleName := strings.ToUpper(getString("uniqueness", "RELATIONSHIP_PATH"))
	if isSubgraph {
		ruleName = "NODE_GLOBAL"
	}
	var isKnown bool
	switch t.uniqueness, isKnown = uniquenessRules[ruleName]; {
	case !isKnown:
		config.fail(errs.Argument, "the uniqueness %.40q is not supported: use NODE_GLOBAL, NODE_PATH, RELATIONSHIP_GLOBAL, "+
			"RELATIONSHIP_PATH or NONE",
			ruleName)
	case isSubgraph && t.minLevel > 1:
		config.fail(errs.Argument, "minLevel must be 0 or 1 for a subgraph, but got %d", t.minLevel)
	case getString("sequence", "") != "" || !getBool("beginSequenceAtStart", true):
		config.fail(errs.Argument, "sequence and beginSequenceAtStart are not supported: use commas in labelFilter and relationshipFilter")
	}
	starts := c.Args[:1]
	if c.Args[0].Kind() == value.List {
		starts = c.Args[0].Items()
	}
	for _, start := range starts {
		if start.Kind() == value.Node {
			t.startNodes = append(t.startNodes, start.Node())
		} else if !start.IsNull() {
			config.fail(errs.Type, "startNode must be a node or a list of nodes, but got %s", start.Kind())
		}
	}
	return t, config.err
}

// evaluateStep reports whether the path that ends with s is a result, and whether the traversal continues from it.
func (t *traversal) evaluateStep(s *traversalStep) (isIncluded, isExpanded bool) {
	hasEndNodes, isDeepEnough := len(t.endNodes)+len(t.terminatorNodes) > 0, s.depth >= t.minLevel
	if s.depth == 0 && !t.filtersStart {
		return isDeepEnough && !t.hasEndLabels && !hasEndNodes, true
	}
	table := t.call.Graph.TableOf(s.node)
	labels, filter := table.LabelsAt(s.node-table.Base), t.labelFilters[s.depth%len(t.labelFilters)]
	hasTerminatorLabel := filter.matchLabels('/', labels)
	hasEndLabel, isEndNode := hasTerminatorLabel || filter.matchLabels('>', labels), t.endNodes[s.node] || t.terminatorNodes[s.node]
	if filter.matchLabels('-', labels) || !hasEndLabel && len(filter['+']) > 0 && !filter.matchLabels('+', labels) ||
		t.deniedNodes[s.node] || !isEndNode && len(t.allowedNodes) > 0 && !t.allowedNodes[s.node] {
		return false, false
	}
	isIncluded = isDeepEnough && hasEndLabel == t.hasEndLabels && isEndNode == hasEndNodes
	return isIncluded, !isDeepEnough || !hasTerminatorLabel && !t.terminatorNodes[s.node]
}
