// Package catalog holds the core events of each CPU: their names, codes and
// limits. The tables are generated, and each is unpacked only when it is used.
package catalog

//go:generate go run ./generate -o tables

import (
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

//go:embed tables
var tables embed.FS

// A CPU is one model of the catalog. The zero CPU is an unknown one, with no events.
type CPU struct {
	Name    string // such as "haswellx"
	ID      string // one of its ids, in perf's form
	Slots   int    // on arm64, what the kernel would give in caps/slots
	pattern string
}

// CPUs returns every model, in the order in which ids are matched. A table
// that serves several Arm designs, or sets of core types, stands once for each.
func CPUs() []CPU {
	index, _ := tables.ReadFile("tables/cpus.tsv")
	var cpus []CPU
	for line := range strings.Lines(string(index)) {
		fields := strings.Fields(line)
		cpus = append(cpus, CPU{Name: fields[0], ID: fields[1], pattern: fields[2], Slots: armSlots[fields[1]]})
	}
	return cpus
}

const (
	neoverseN2   = "0x00000000410fd490"
	neoverseV1   = "0x00000000410fd400"
	neoverseV2   = "0x00000000410fd4f0"
	neoverseN3   = "0x00000000410fd8e0"
	neoverseV3   = "0x00000000410fd840"
	neoverseV3AE = "0x00000000410fd830"

	arrowLakeH = "GenuineIntel-6-C5"
)

var armSlots = map[string]int{neoverseN2: 5, neoverseV1: 8, neoverseV2: 8, neoverseN3: 5, neoverseV3: 10, neoverseV3AE: 10}

// nicknames are the other names that people use for a model, without dashes.
var nicknames = map[string]string{
	"neoversen2": neoverseN2, "neoversev2": neoverseV2, "neoversee1": "0x410fd4a0",
	"cortexa57": "0x410fd070", "cortexa72": "0x410fd080", "cortexa65": "0x410fd060",
	"raptorlake": "GenuineIntel-6-B7", "kabylake": "GenuineIntel-6-8E", "coffeelake": "GenuineIntel-6-9E", "cometlake": "GenuineIntel-6-A5",
	"zen1": "amdzen1", "zen2": "amdzen2", "zen3": "amdzen3", "zen4": "amdzen4", "zen5": "amdzen5", "zen6": "amdzen6",
	"arrowlakeh": arrowLakeH, "arrowlakeu": "GenuineIntel-6-B5", "wildcatlake": "GenuineIntel-6-D5", "neoversev3ae": neoverseV3AE,
	"amdk10": "k10", "amdfam10h": "k10", "knightscorner": "knc", "knl": "knightslanding",
}

// Find returns the model that has the given name, or id in perf's form.
func Find(id string) (CPU, bool) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	name := plain(strings.ToLower(id))
	if other, ok := nicknames[name]; ok {
		return Find(other)
	}
	id, arch := Normalize(id)
	for _, cpu := range CPUs() {
		if plain(cpu.Name) == name || (arch != "" && cpu.matches(id)) {
			return cpu, true
		}
	}
	return CPU{}, false
}

func (c CPU) matches(id string) bool {
	if midr, err := strconv.ParseUint(id, 0, 64); err == nil {
		const variantAndRevision = 0xf0000f
		return fmt.Sprintf("0x%016x", midr&^variantAndRevision) == c.pattern
	}
	// Most rows differ in vendor or family, and need no regular expression.
	parts := strings.Split(id, "-")
	models, ok := strings.CutPrefix(c.pattern, parts[0]+"-"+parts[1]+"-")
	if !ok {
		return false
	}
	pattern := regexp.MustCompile("^(" + models + ")$")
	return pattern.MatchString(parts[2]) || pattern.MatchString(strings.Join(parts[2:], "-"))
}

// Steppings returns the models that share an id which lacks its stepping.
func Steppings(id string) []string {
	var names []string
	for stepping := range 16 {
		if cpu, ok := Find(fmt.Sprintf("%s-%X", id, stepping)); ok && !slices.Contains(names, cpu.Name) {
			names = append(names, cpu.Name)
		}
	}
	return names
}

// Normalize returns an id as perf writes it, and its architecture. Both are
// empty when id is not in perf's form.
func Normalize(id string) (normal, arch string) {
	if hex, ok := strings.CutPrefix(strings.ToLower(id), "0x"); ok {
		if midr, err := strconv.ParseUint(hex, 16, 32); err == nil {
			return fmt.Sprintf("0x%016x", midr), "arm64"
		}
	}
	// perf.data has the same fields with commas, all of them decimal.
	parts, base := strings.Split(id, "-"), 16
	if strings.Contains(id, ",") {
		parts, base = strings.Split(id, ","), 10
	}
	if len(parts) < 3 || len(parts) > 4 {
		return "", ""
	}
	family, err := strconv.ParseUint(parts[1], 10, 16)
	if err != nil {
		return "", ""
	}
	vendor := parts[0]
	for _, known := range []string{"GenuineIntel", "AuthenticAMD", "HygonGenuine"} {
		if strings.EqualFold(vendor, known) {
			vendor = known
		}
	}
	normal = fmt.Sprintf("%s-%d", vendor, family)
	for _, part := range parts[2:] {
		n, err := strconv.ParseUint(part, base, 16)
		if err != nil {
			return "", ""
		}
		normal += fmt.Sprintf("-%X", n)
	}
	return normal, "amd64"
}
