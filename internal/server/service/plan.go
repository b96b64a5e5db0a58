package service

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Plan is the output of EXPLAIN or PROFILE.
type Plan struct {
	Text      string
	IsProfile bool
	root      *planStep
}

// planStep is an operator. Its first child produces its input, and the others are its subqueries.
type planStep struct {
	operator, details         string
	estimatedRows, actualRows int64
	milliseconds              float64
	children                  []*planStep
}

var getStepPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((?:│  |   )*)([├└])─ (\S+) ?(.*?) +rows=([\d,]+)(?: actual=([\d,]+) time=([\d.]+)ms)?$`)
})

// parsePlan converts the physical plan in text, which lists steps in execution order, to a tree whose root runs last.
func parsePlan(text string) *Plan {
	plan := &Plan{Text: text, root: &planStep{operator: "ProduceResults"}}
	// lastSteps[depth] is the latest step of the open subplan at that depth. isOpen is false once that subplan has ended.
	lastSteps, isOpen := []*planStep{plan.root}, []bool{true}
	for line := range strings.SplitSeq(text, "\n") {
		fields := getStepPattern().FindStringSubmatch(line)
		if fields == nil {
			continue
		}
		step := &planStep{operator: fields[3], details: fields[4], estimatedRows: parseCount(fields[5]), actualRows: parseCount(fields[6])}
		step.milliseconds, _ = strconv.ParseFloat(fields[7], 64) // empty, and so 0, in EXPLAIN
		plan.IsProfile = plan.IsProfile || fields[7] != ""
		depth := min(len([]rune(fields[1]))/3+1, len(lastSteps))
		parent := lastSteps[depth-1]
		if depth < len(lastSteps) && isOpen[depth] {
			step.children, parent.children = []*planStep{lastSteps[depth]}, parent.children[:len(parent.children)-1]
		}
		parent.children = append(parent.children, step)
		lastSteps, isOpen = append(lastSteps[:depth], step), append(isOpen[:depth], fields[2] == "├")
	}
	if len(plan.root.children) > 0 {
		plan.root.estimatedRows, plan.root.actualRows = plan.root.children[0].estimatedRows, plan.root.children[0].actualRows
	}
	return plan
}

// parseCount parses a number with thousands separators. Empty text is 0.
func parseCount(text string) int64 {
	count, _ := strconv.ParseInt(strings.ReplaceAll(text, ",", ""), 10, 64)
	return count
}

// FormatTree returns the plan as Neo4j's nested maps. Bolt and the Query API differ in the keys of the arguments and the row count.
func (p *Plan) FormatTree(argumentsKey, rowsKey string) map[string]any {
	var formatStep func(*planStep) map[string]any
	formatStep = func(step *planStep) map[string]any {
		children := make([]any, len(step.children))
		for i, child := range step.children {
			children[i] = formatStep(child)
		}
		arguments := map[string]any{"Details": step.details, "EstimatedRows": float64(step.estimatedRows)}
		tree := map[string]any{"operatorType": step.operator, "identifiers": []any{}, "children": children, argumentsKey: arguments}
		if p.IsProfile {
			nanoseconds := int64(step.milliseconds * 1e6)
			arguments["Rows"], arguments["Time"] = step.actualRows, nanoseconds
			tree[rowsKey], tree["time"], tree["dbHits"] = step.actualRows, nanoseconds, int64(0)
		}
		return tree
	}
	tree := formatStep(p.root)
	tree[argumentsKey].(map[string]any)["string-representation"] = p.Text
	return tree
}
