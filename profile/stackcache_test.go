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
		key, slot := fmt.Sprint(version, stack), cache.slot(version, stack)
		if slot.row != want[key] {
			t.Fatalf("%s has row %d, want %d", key, slot.row, want[key])
		}
		if slot.row == 0 {
			slot.row = int32(len(want) + 1)
			want[key] = slot.row
		}
	}
}

func TestStackCacheIsBounded(t *testing.T) {
	var cache stackCache
	for version := range uint64(mostSlots) {
		cache.slot(version, rawStack{0, 1}).row = 7
	}
	if len(cache.slots) > mostSlots || cache.used > mostSlots/2 {
		t.Errorf("%d of %d slots are used", cache.used, len(cache.slots))
	}
}
