package socialgraph

import "strings"

const (
	cities             = 7000
	residenceCityCount = 500 // the cities that people live in
	states             = 66
)

var countries = []struct {
	name, capital string
	lat, lng      float64
}{
	{"United States", "Washington", 39, -98},
	{"United Kingdom", "London", 54, -2},
	{"Canada", "Ottawa", 53, -100},
}

var interests = strings.Split("Archery,Astronomy,Baking,Beekeeping,Birdwatching,Board Games,Bouldering,Calligraphy,Camping,Chess,"+
	"Choir,Cinema,Crosswords,Cycling,Dancing,Fencing,Fine Dining,Fishing,Football,Gardening,Genealogy,Hiking,Jazz,Juggling,Kayaking,"+
	"Knitting,Languages,Opera,Origami,Painting,Photography,Poetry,Pottery,Rowing,Running,Sailing,Skiing,Swimming,Tennis,Theatre,Woodwork", ",")

// Every other name is concatenated from these parts.
var (
	givenStarts = strings.Fields("Ad Bel Cor Dav El Fen Gal Hal Is Jor Kel Lis Mar Nel Or Pel Quin Ros Sel Tam Ul Ver Wil Yar Zel")
	givenEnds   = strings.Fields("a an ara en ia ic in is o on ora us wen")
	placeStarts = strings.Fields("Alder Amber Ash Bar Birch Bram Cald Clay Dun Elder Fair Fern Glen Gor Hart Hazel Ivy Kest Lark Marl " +
		"Moss Nether Oak Pen Quarr Red Rush Stan Tarn Thorn Ulver Wick Wren Yew Zen")
	familyEnds = strings.Fields("by cott den ing ley low man more ner ridge son ston well win worth")
	cityEnds   = strings.Fields("borough bourne bridge brook burn bury combe dale field ford gate haven holm hurst mere minster mouth " +
		"port stead wick")
	cityKinds = []string{"", " Bay", " Cross", " Falls", " Green", " Heath", " Hill", " Park", " Springs", " Vale"}
	stateEnds = []string{"land", "march"}
)

func getState(city int) int { return city % states }

// getCountry gives the first states a country each, for the capitals, and most of the rest to the first country.
func getCountry(state int) int {
	if state < len(countries) {
		return state
	}
	return max(state%7-4, 0)
}

func getStateName(i int) string {
	return placeStarts[i%len(placeStarts)] + stateEnds[i/len(placeStarts)]
}

func getCityName(i int) string {
	if i < len(countries) {
		return countries[i].capital
	}
	start, rest := i%len(placeStarts), i/len(placeStarts)
	return placeStarts[start] + cityEnds[(start+rest)%len(cityEnds)] + cityKinds[rest/len(cityEnds)]
}
