package eventname

import "strings"

// Alias returns the usual spelling of a name that may be a portable alias: L3_MISS for llc-miss.
func Alias(name string) string {
	name = strings.ReplaceAll(strings.ToUpper(name), "-", "_")
	if name == "LLC_MISS" {
		return "L3_MISS"
	}
	return name
}

// simulatedAs has the other names that the simulator takes for its events, as Alias spells them.
var simulatedAs = map[string]string{
	"L1_DCACHE_LOAD_MISSES": "L1_MISS", "L1_DCACHE_STORE_MISSES": "L1_STORE_MISS", "L1_ICACHE_LOAD_MISSES": "ICACHE_MISS",
	"L3_MISS": "LLC_MISS", "LLC_LOAD_MISSES": "LLC_MISS", "LLC_STORE_MISSES": "LLC_STORE_MISS",
	"L1_DCACHE_LOADS": "LOADS", "L1_DCACHE_STORES": "STORES",
	"BRANCH_INSTRUCTIONS": "BRANCHES", "BRANCH_MISSES": "BRANCH_MISS",
}

// SimulatedAs returns what the simulator would call an event, without ".simulated": LLC_MISS for LLC-load-misses.
func SimulatedAs(name string) string {
	name = Alias(new(Name).cutSimulated(name))
	if own, ok := simulatedAs[name]; ok {
		return own
	}
	return name
}
