package sums

import (
	"math/rand/v2"
	"testing"
)

func TestStackCacheAgreesWithAMap(t *testing.T) {
	var cache stackCache
	want, random := map[uint64]int32{}, rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		hash := random.Uint64N(12_000) * 24 // many share a slot
		slot := cache.slot(hash)
		if slot.row != want[hash] {
			t.Fatalf("%v has row %d, want %d", hash, slot.row, want[hash])
		}
		if slot.row == 0 {
			slot.row = int32(len(want) + 1)
			want[hash] = slot.row
		}
	}
}

func TestStackCacheIsBounded(t *testing.T) {
	var cache stackCache
	for sum := range uint64(mostSlots) {
		cache.slot(sum).row = 7
	}
	if len(cache.slots) > mostSlots || cache.used > mostSlots/2 {
		t.Errorf("%d of %d slots are used", cache.used, len(cache.slots))
	}
}
