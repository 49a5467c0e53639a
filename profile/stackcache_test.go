package profile

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestStackCacheAgreesWithAMap(t *testing.T) {
	var cache stackCache
	want, random := map[string]int32{}, rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		version, stack := random.Uint64N(3), make(rawStack, 1+random.IntN(6))
		for i := range stack {
			stack[i] = random.Uint64N(4) << 12
		}
		key := fmt.Sprint(version, stack)
		wantID, known := want[key]
		if id, ok := cache.get(version, stack); ok != known || ok && id != wantID {
			t.Fatalf("%s is %d, %t; want %d, %t", key, id, ok, wantID, known)
		}
		if !known {
			want[key] = int32(len(want))
			cache.put(version, stack, want[key])
		}
	}
}

func TestStackCacheIsBounded(t *testing.T) {
	var cache stackCache
	stack := make(rawStack, 1000)
	for version := range uint64(2 * mostEntryWords / 1000) {
		cache.put(version, stack, 7)
		if id, ok := cache.get(version, stack); !ok || id != 7 || len(cache.entries) > mostEntryWords+2000 {
			t.Fatalf("got %d, %t with %d words", id, ok, len(cache.entries))
		}
	}
}
