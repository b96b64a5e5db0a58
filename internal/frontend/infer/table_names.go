package infer

import (
	"path"
	"slices"
)

// assignTableWords sets the significant words of each location's name.
func assignTableWords(locations []tableLocation) {
	for i := range locations {
		w := splitWords(locations[i].name).dropStopWords()
		for len(w) > 1 && slices.Contains(prefixWords, w[0]) {
			w = w[1:]
		}
		locations[i].words = w
	}
	for isTrimmed := true; isTrimmed; {
		isTrimmed = trimCommonWord(locations, func(w words) (string, words) { return w[0], w[1:] }) ||
			trimCommonWord(locations, func(w words) (string, words) { return w[len(w)-1], w[:len(w)-1] })
	}
	keepDistinguishingNumbers(locations)
}

// trimCommonWord removes the word that split cuts from most names, such as that of the data set, and reports whether there was one.
// A word that is a whole name stays, as person does beside person_knows_person.
func trimCommonWord(locations []tableLocation, split func(words) (word string, rest words)) bool {
	const minNameCount = 3
	counts, isWholeName := map[string]int{}, map[string]bool{}
	for _, p := range locations {
		if isWholeName[p.words.toNoun()] = true; len(p.words) > 0 {
			word, _ := split(p.words)
			counts[word]++
		}
	}
	isTrimmed := false
	for i, p := range locations {
		if len(p.words) < 2 {
			continue
		}
		if word, rest := split(p.words); counts[word] >= minNameCount && 3*counts[word] >= 2*len(locations) && !isWholeName[toSingular(word)] {
			locations[i].words, isTrimmed = rest, true
		}
	}
	return isTrimmed
}

// keepDistinguishingNumbers restores the numbers in the names that differ only in them, as season2 and season3 do.
func keepDistinguishingNumbers(locations []tableLocation) {
	original := slices.Clone(locations)
	for i, p := range original {
		name := splitWords(p.name).removeWords(graphWords...)
		if len(p.words) > 0 && slices.ContainsFunc(original, func(other tableLocation) bool {
			return slices.Equal(other.words, p.words) && !slices.Equal(splitWords(other.name).removeWords(graphWords...), name)
		}) {
			locations[i].words = name
		}
	}
}

// computeSimilarity returns the Jaccard index of the words in two tables' paths. It pairs season2-edges with season2-nodes.
func (t *table) computeSimilarity(other *table) float64 {
	listWords := func(t *table) words { return splitWords(path.Dir(t.Path) + " " + t.name).removeWords(graphWords...) }
	a, b := listWords(t), listWords(other)
	if t == other || len(a)+len(b) == 0 {
		return 1
	}
	unionSize := len(a) + len(b.removeWords(a...))
	return float64(len(a)-len(a.removeWords(b...))) / float64(unionSize)
}
