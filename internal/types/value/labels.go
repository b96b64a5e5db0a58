package value

import "strings"

// QuoteNames formats a node's labels as in a pattern, without the first colon.
func QuoteNames(labels []string) string {
	quoted := make([]string, len(labels))
	for i, label := range labels {
		quoted[i] = QuoteName(label)
	}
	return strings.Join(quoted, ":")
}
