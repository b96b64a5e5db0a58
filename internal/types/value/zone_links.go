package value

import (
	"sync"
	"time"
)

// The IANA database (public domain) links locations whose clocks have agreed since 1970 to one zone, and Neo4j follows it.
// Go's copy and some systems' keep a separate earlier history for them. Following the links makes results machine-independent.
var linkedZones = sync.OnceValue(func() map[string]string {
	targets := map[string]string{}
	for target, links := range map[string][]string{
		"Africa/Abidjan": {
			"Africa/Accra", "Africa/Bamako", "Africa/Banjul", "Africa/Conakry", "Africa/Dakar", "Africa/Freetown",
			"Africa/Lome", "Africa/Nouakchott", "Africa/Ouagadougou", "Atlantic/Reykjavik", "Atlantic/St_Helena",
		},
		"Africa/Johannesburg": {"Africa/Maseru", "Africa/Mbabane"},
		"Africa/Lagos": {
			"Africa/Bangui", "Africa/Brazzaville", "Africa/Douala", "Africa/Kinshasa", "Africa/Libreville",
			"Africa/Luanda", "Africa/Malabo", "Africa/Niamey", "Africa/Porto-Novo",
		},
		"Africa/Maputo": {
			"Africa/Blantyre", "Africa/Bujumbura", "Africa/Gaborone", "Africa/Harare", "Africa/Kigali",
			"Africa/Lubumbashi", "Africa/Lusaka",
		},
		"Africa/Nairobi": {
			"Africa/Addis_Ababa", "Africa/Asmara", "Africa/Dar_es_Salaam", "Africa/Djibouti", "Africa/Kampala",
			"Africa/Mogadishu", "Indian/Antananarivo", "Indian/Comoro", "Indian/Mayotte",
		},
		"America/Panama":  {"America/Atikokan", "America/Cayman"},
		"America/Phoenix": {"America/Creston"},
		"America/Puerto_Rico": {
			"America/Anguilla", "America/Antigua", "America/Aruba", "America/Blanc-Sablon", "America/Curacao",
			"America/Dominica", "America/Grenada", "America/Guadeloupe", "America/Montserrat", "America/Port_of_Spain",
			"America/St_Kitts", "America/St_Lucia", "America/St_Thomas", "America/St_Vincent", "America/Tortola",
		},
		"America/Toronto":      {"America/Nassau"},
		"Asia/Bangkok":         {"Asia/Phnom_Penh", "Asia/Vientiane", "Indian/Christmas"},
		"Asia/Dubai":           {"Asia/Muscat", "Indian/Mahe", "Indian/Reunion"},
		"Asia/Kuching":         {"Asia/Brunei"},
		"Asia/Qatar":           {"Asia/Bahrain"},
		"Asia/Riyadh":          {"Antarctica/Syowa", "Asia/Aden", "Asia/Kuwait"},
		"Asia/Singapore":       {"Asia/Kuala_Lumpur"},
		"Asia/Yangon":          {"Indian/Cocos"},
		"Europe/Belgrade":      {"Europe/Ljubljana", "Europe/Sarajevo", "Europe/Skopje", "Europe/Zagreb"},
		"Europe/Berlin":        {"Europe/Copenhagen", "Europe/Oslo", "Europe/Stockholm"},
		"Europe/Brussels":      {"Europe/Amsterdam", "Europe/Luxembourg"},
		"Europe/London":        {"Europe/Guernsey", "Europe/Isle_of_Man", "Europe/Jersey"},
		"Europe/Paris":         {"Europe/Monaco"},
		"Europe/Zurich":        {"Europe/Vaduz"},
		"Indian/Maldives":      {"Indian/Kerguelen"},
		"Pacific/Auckland":     {"Antarctica/McMurdo"},
		"Pacific/Guadalcanal":  {"Pacific/Pohnpei"},
		"Pacific/Guam":         {"Pacific/Saipan"},
		"Pacific/Pago_Pago":    {"Pacific/Midway"},
		"Pacific/Port_Moresby": {"Antarctica/DumontDUrville", "Pacific/Chuuk"},
		"Pacific/Tarawa":       {"Pacific/Funafuti", "Pacific/Majuro", "Pacific/Wake", "Pacific/Wallis"},
	} {
		for _, link := range links {
			targets[link] = target
		}
	}
	return targets
})

// resolveZoneBefore1970 returns the zone whose rules apply to zone before 1970.
func resolveZoneBefore1970(zone *time.Location) *time.Location {
	target, linked := linkedZones()[zone.String()]
	if !linked {
		return zone
	}
	if rules, err := loadNamedZone(target); err == nil {
		return rules
	}
	return zone
}
