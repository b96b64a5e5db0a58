package infer

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// words is a name split into lower-case tokens at punctuation, case changes and digits.
type words []string

var (
	// idWords end the name of a column that holds keys.
	idWords = words{"id", "ids", "key", "uuid", "guid", "uid", "pk", "fk", "code", "no", "nr", "num", "number", "nummer", "ref", "sku"}
	// strictIDWords are those of idWords that end no attribute's name, as code and number do in zip_code and phone_number.
	strictIDWords = words{"id", "key", "uuid", "guid", "uid", "fk"}
	// genericWords name a key without naming an entity.
	genericWords = words{
		"id", "key", "uuid", "guid", "code", "no", "num", "number", "name", "title", "label", "description", "value", "row", "record",
		"index", "column",
	}
	// wordsEndingInID are not a name and one of idWords written together.
	wordsEndingInID = words{
		"valid", "invalid", "solid", "liquid", "fluid", "rapid", "humid", "hybrid", "android", "covid", "unpaid", "prepaid", "monkey",
		"turkey", "hockey", "jockey",
	}
	nodeWords = words{"node", "nodes", "nodelist", "vertex", "vertices"}
	edgeWords = words{"edge", "edges", "edgelist", "rel", "rels", "relationship", "relationships"}
	// graphWords, fileWords and prefixWords are stop words: they say nothing about a table's content.
	graphWords  = slices.Concat(nodeWords, edgeWords, words{"graph"})
	fileWords   = words{"list", "table", "data", "dataset", "export", "sheet", "part", "copy", "final", "dat", "tbl", "tab", "psv"}
	prefixWords = words{"dim", "fact", "fct", "raw", "stg", "tbl"}
	// measureWords occur in the names of amounts and times.
	measureWords = words{
		"count", "total", "num", "amount", "quantity", "qty", "units", "per", "price", "cost", "salary", "weight", "size", "length",
		"score", "rating", "rank", "sort", "display", "sequence", "age", "date", "time", "timestamp", "datetime", "year", "month", "day",
		"hour", "valid", "duration", "distance", "min", "max",
	}
	// proseWords end the name of a column that explains its row.
	proseWords = words{"description", "definition", "meaning", "summary", "explanation", "remarks", "notes"}
	// labelWords end the name of a column that holds labels.
	labelWords   = words{"type", "label", "kind"}
	prepositions = words{"in", "of", "to", "by", "at", "on", "for", "with", "from", "via"}
	// peerWords name another instance of any entity.
	peerWords = words{"parent", "child", "neighbor", "neighbour", "related", "similar", "next", "previous", "reply", "reports"}
	// hierarchyWords do so before "of", as in part_of.
	hierarchyWords = words{"part", "subclass", "subtype", "subset", "variant", "version", "duplicate"}
	// classWords are interchangeable names for a classification.
	classWords = words{"type", "class", "category", "kind"}
	// personalPeerWords name a person in relation to another, as friend_id does beside user_id.
	personalPeerWords = words{
		"friend", "follower", "followee", "following", "colleague", "spouse", "referrer", "mentor", "father", "mother", "manager", "boss",
		"supervisor",
	}
	// personRoles holds the roles of people, and the names of the tables in which people with those roles are found.
	personRoles = []struct{ roles, tables words }{
		{
			words{"manager", "boss", "supervisor", "rep", "representative", "salesperson", "agent", "clerk"},
			words{"employee", "emp", "staff", "personnel", "worker"},
		},
		{
			slices.Concat(personalPeerWords, words{"owner", "author", "creator", "moderator", "assignee", "reviewer"}),
			words{"person", "user", "member", "customer", "employee", "staff"},
		},
		{words{"user", "customer", "client", "buyer"}, words{"user", "customer", "client"}},
	}
	// directions holds the word pairs that distinguish a relationship's start from its end.
	directions = [][2]string{
		{"src", "dst"}, {"src", "dest"}, {"src", "tgt"}, {"src", "target"}, {"source", "target"}, {"source", "destination"},
		{"source", "dest"}, {"from", "to"}, {"origin", "destination"}, {"origin", "dest"},
		{"sender", "receiver"}, {"sender", "recipient"},
		{"payer", "payee"}, {"follower", "followee"}, {"follower", "followed"}, {"caller", "callee"}, {"citing", "cited"},
		{"parent", "child"}, {"subject", "object"}, {"head", "tail"}, {"von", "nach"}, {"von", "an"},
		{"source", "sink"}, {"departure", "arrival"}, {"exporter", "importer"}, {"follower", "following"},
	}
	// weakDirections also occur in ranges and alternatives, as in start_year and address_2.
	weakDirections = [][2]string{
		{"start", "end"}, {"1", "2"}, {"a", "b"}, {"u", "v"}, {"left", "right"}, {"x", "y"}, {"home", "away"}, {"winner", "loser"},
	}
	irregularPlurals = map[string]string{
		"people": "person", "children": "child", "movies": "movie", "series": "series", "species": "species", "news": "news",
	}
)

func splitWords(name string) (w words) {
	var word []rune
	flushWord := func() {
		if len(word) > 0 {
			w, word = append(w, strings.ToLower(string(word))), nil
		}
	}
	previous := ' '
	for _, r := range norm.NFC.String(name) {
		isWordRune := unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
		if !isWordRune || unicode.IsUpper(r) && unicode.IsLower(previous) || unicode.IsDigit(r) != unicode.IsDigit(previous) {
			flushWord()
		}
		if previous = r; isWordRune {
			word = append(word, r)
		}
	}
	flushWord()
	return w
}

// splitColumnName is splitWords that also separates the id or key of a name such as userid.
func splitColumnName(name string) words {
	const minStemBytes = 3
	w := splitWords(name)
	for _, suffix := range []string{"id", "key"} {
		if last := len(w) - 1; last >= 0 && !w.endsIn(wordsEndingInID) {
			if stem, found := strings.CutSuffix(w[last], suffix); found && len(stem) >= minStemBytes {
				return append(w[:last], stem, suffix)
			}
		}
	}
	return w
}

func isNumber(word string) bool { return strings.TrimFunc(word, unicode.IsDigit) == "" }

func (w words) removeWords(excluded ...string) words {
	return slices.DeleteFunc(slices.Clone(w), func(word string) bool { return slices.Contains(excluded, word) })
}

// dropStopWords removes numbers, graphWords and trailing fileWords. A leading file word is significant, as in part_of.
func (w words) dropStopWords() words {
	w = slices.DeleteFunc(w.removeWords(graphWords...), isNumber)
	for w.endsIn(fileWords) {
		w = w[:len(w)-1]
	}
	return w
}

func (w words) endsIn(choices words) bool { return len(w) > 0 && slices.Contains(choices, w[len(w)-1]) }

// isID reports whether a column is named like one that holds keys.
func (w words) isID() bool {
	w = slices.DeleteFunc(slices.Clone(w), isNumber)
	return w.endsIn(idWords) || len(w) > 1 && (w[0] == "id" || w[0] == "fk")
}

// isStrictID is isID for the names that no attribute has.
func (w words) isStrictID() bool {
	return w.dropStopWords().endsIn(strictIDWords) || w.endsIn(words{"ids"})
}

func (w words) containsAny(choices words) bool {
	return slices.ContainsFunc(w, func(word string) bool { return slices.Contains(choices, word) })
}

// isPeer reports whether an endpoint is named like another instance of the opposite endpoint's entity.
func (w words) isPeer() bool { return w.containsAny(peerWords) || w.containsAny(personalPeerWords) }

// getHeadWord returns the last word that is neither in idWords nor a preposition: rep, for support_rep_id.
func (w words) getHeadWord() string {
	w = w.removeWords(idWords...).removeWords(prepositions...)
	if len(w) == 0 {
		return ""
	}
	return w[len(w)-1]
}

// namesPeer reports whether a column is named like a reference to its own table, whatever that holds.
func (w words) namesPeer() bool {
	head := w.getHeadWord()
	return slices.Contains(peerWords, head) || slices.Contains(peerWords, toSingular(head)) ||
		slices.Contains(hierarchyWords, head) && slices.Contains(w, "of")
}

// isPredicate reports whether a column is named like a relationship, as has_type and created_by are.
func (w words) isPredicate() bool {
	return len(w) > 1 && (w[0] == "has" || w.endsIn(words{"of", "by", "in", "to"}))
}

// namesRoleOf reports whether a column is named like a role of the people in the table called tableName.
func (w words) namesRoleOf(tableName words) bool {
	return slices.ContainsFunc(personRoles, func(group struct{ roles, tables words }) bool {
		return slices.Contains(group.roles, toSingular(w.getHeadWord())) && slices.Contains(group.tables, tableName.toNoun())
	})
}

// formsPair reports whether two column names differ in one of pairs, and otherwise are equal or both name identifiers.
func formsPair(from, to words, pairs [][2]string) bool {
	return slices.ContainsFunc(pairs, func(pair [2]string) bool {
		return slices.Contains(from, pair[0]) && slices.Contains(to, pair[1]) &&
			(from.isID() && to.isID() || slices.Equal(from.removeWords(pair[0]), to.removeWords(pair[1])))
	})
}

// isDirectedPair reports whether two column names are certainly those of a relationship's start and end.
func isDirectedPair(from, to words) bool {
	return formsPair(from, to, directions) || from.isID() && formsPair(from, to, [][2]string{{"start", "end"}})
}

// extractEntity returns the entity that a key column names: account, for from_account_id.
func (w words) extractEntity() words {
	w = w.dropStopWords().removeWords(idWords...).removeWords("column", "name", "via")
	for _, pair := range slices.Concat(directions, weakDirections) {
		w = w.removeWords(pair[:]...)
	}
	return w
}

// toNoun joins the words and makes the result singular, so that TagClasses becomes tagclass.
func (w words) toNoun() string { return toSingular(strings.Join(w, "")) }

func toSingular(word string) string {
	hasSuffix := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(word, suffix) })
	}
	switch {
	case irregularPlurals[word] != "":
		return irregularPlurals[word]
	case len(word) < 4 || !hasSuffix("s") || hasSuffix("ss", "us", "is"):
		return word
	case hasSuffix("ies"):
		return word[:len(word)-3] + "y"
	case hasSuffix("sses", "xes", "ches", "shes", "tuses"):
		return word[:len(word)-2]
	}
	return word[:len(word)-1]
}

// matchesName reports whether w equals name or abbreviates each of its words, as dept does departments and part_cat does part_categories.
func (w words) matchesName(name words) bool {
	if len(name) == 1 {
		w = words{strings.Join(w, "")}
	}
	return w.toNoun() != "" && (w.toNoun() == name.toNoun() || slices.EqualFunc(w, name, isAbbreviation))
}

// isAbbreviation reports whether short is word, or has its first letter and at least two others in order.
func isAbbreviation(short, word string) bool {
	if short = toSingular(short); len(short) < 3 || short[0] != word[0] {
		return short == toSingular(word)
	}
	found := true
	for i := 0; i < len(short) && found; i++ {
		_, word, found = strings.Cut(word, short[i:i+1])
	}
	return found
}

// matchPrefix returns the number of leading words that spell noun, or 0.
func (w words) matchPrefix(noun string) int {
	for n := range w {
		if w[:n+1].toNoun() == noun {
			return n + 1
		}
	}
	return 0
}

// matchSuffix returns the number of trailing words that spell noun, or 0.
func (w words) matchSuffix(noun string) int {
	for n := range w {
		if w[n:].toNoun() == noun {
			return len(w) - n
		}
	}
	return 0
}

// toLabel formats the words as a label, such as TagClass.
func (w words) toLabel() string {
	var label strings.Builder
	for i, word := range w {
		if i == len(w)-1 {
			word = toSingular(word)
		}
		first, size := utf8.DecodeRuneInString(word)
		label.WriteString(string(unicode.ToTitle(first)) + word[size:])
	}
	return cmp.Or(label.String(), "Node")
}

// toRelationshipType formats the words as a relationship type, such as LIVES_IN.
func (w words) toRelationshipType() string {
	return cmp.Or(strings.ToUpper(strings.Join(w, "_")), "RELATED_TO")
}
