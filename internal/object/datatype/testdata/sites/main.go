// Sites has access sites whose data the program knows: see truth_linux_amd64_test.go.
//
//nolint:revive // the tests find the sites by the prefix site_, which is the same in every language
package main

import (
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"unsafe"
)

const n = 19

type price struct{ net, tax float64 }

type stamp struct{ created, updated int64 }

type item struct {
	id int64
	stamp
	price price
	kind  uint8
	code  [10]byte
	stock int32
	next  *item
}

type meter struct {
	sent     atomic.Int64
	received atomic.Int32
	rows     [4]price
	weights  []float64
	items    []item
	name     string
}

type slot[T any] struct {
	key   uint64
	value T
}

type valuer interface{ value() float64 }

// Only its middle is used, since the runtime's threads use the pages at its ends.
var catalog [256]item

//go:noinline
func site_walk(p *item) (s int64) {
	for ; p != nil; p = p.next {
		s += p.id + int64(p.stock)
	}
	return s
}

//go:noinline
func site_index(items []item) (s float64) {
	for i := range items {
		s += items[i].price.tax + float64(items[i].updated)
	}
	return s
}

//go:noinline
func site_range(items []item) (s int64) {
	for _, it := range items {
		s += it.id * int64(it.kind)
	}
	return s
}

//go:noinline
func site_stores(items []item, i int) {
	items[i].kind, items[i+1].stock, items[i-1].price.net = 1, 2, 3
	items[i].code[i]++
	items[i].stamp = stamp{}
}

//go:noinline
func site_reslice(items []item) (s int32) {
	for len(items) > 1 {
		s += items[0].stock - items[1].stock
		items = items[2:]
	}
	return s
}

//go:noinline
func site_plain(ys, xs []float64, step int) {
	for i := 0; i < len(ys); i += step {
		ys[i] += xs[i]
	}
}

//go:noinline
func site_meter(m *meter, i int) float64 {
	m.sent.Add(1)
	m.received.Store(int32(len(m.name)))
	return m.rows[i].tax + m.weights[i] + m.items[i].price.net
}

//go:noinline
func site_second(p *item) (int, *item) { return 1, p.next }

//go:noinline
func site_tail(items []item) []item { return items[1:] }

//go:noinline
func site_returned(items []item) int64 {
	_, p := site_second(&items[0])
	return p.created + site_tail(items)[3].id + int64(items[2].kind)
}

//go:noinline
func site_generic[T any](slots []slot[T], key uint64) (value T) {
	for i := range slots {
		if slots[i].key == key {
			return slots[i].value
		}
	}
	return value
}

func (p *price) value() float64 { return p.net * p.tax }

//go:noinline
func site_inlined(p *item) float64 { return p.price.value() + p.next.price.value() }

//go:noinline
func site_interface(v valuer) float64 { return v.(*price).net + v.value() }

//go:noinline
func site_either(p *item, which bool) int64 {
	at := &p.created
	if which {
		at = &p.id
	}
	return *at
}

//go:noinline
func site_unsafe(s *stamp) int64 {
	return (*item)(unsafe.Add(unsafe.Pointer(s), -8)).id + int64((*item)(unsafe.Add(unsafe.Pointer(s), -8)).stock)
}

//go:noinline
func site_copy(to, from *item) { to.price, to.stamp, to.code = from.price, from.stamp, from.code }

//go:noinline
func site_link(to, from *item) int64 {
	to.next = from.next
	return to.id
}

// A pointer is stored only after a check for nil, which loads the first byte of the object.
//
//go:noinline
func site_setNext(to, next *item) { to.next = next }

//go:noinline
func site_setFirst(to, next *link) { to.next = next }

// Each move of the copy is as long as a field.
//
//go:noinline
func site_copyWhole(to, from *segment) { *to = *from }

type segment struct{ From, To [2]float64 }

//go:noinline
func site_firstIfAsked(p *link, asked bool) (*link, **link) {
	previous := &p.previous
	if asked {
		return p.next, previous
	}
	return nil, previous
}

type link struct{ next, previous *link }

//go:noinline
func site_global(i int) int64 { return catalog[i].id + int64(catalog[128].stock) }

// know prints where each member of a value lies, under each name that it may go by.
func know(v reflect.Value, names ...string) {
	switch t := v.Type(); {
	case t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Struct:
		for i := range v.Len() {
			know(v.Index(i), names...)
		}
	case t.Kind() == reflect.Struct && t.PkgPath() == "main":
		for i := range t.NumField() {
			var longer []string
			for _, name := range append(names, t.String()) {
				longer = append(longer, name+"."+t.Field(i).Name)
			}
			know(v.Field(i), longer...)
		}
	default:
		for _, name := range names {
			fmt.Printf("%#x %d %s\n", v.UnsafeAddr(), t.Size(), name)
		}
	}
}

func knowArray[T any](list []T, variables ...string) []T {
	for i := range list {
		know(reflect.ValueOf(&list[i]).Elem())
	}
	for _, name := range variables {
		fmt.Printf("%p %d @%s\n", &list[0], unsafe.Sizeof(list[0])*uintptr(len(list)), name)
	}
	return list
}

// outside makes an array that is not on the heap, whose pages other threads use.
func outside[T any](variables ...string) []T {
	memory, err := syscall.Mmap(-1, 0, 1<<16, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		panic(err)
	}
	return knowArray(unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n), variables...)
}

func init() { runtime.LockOSThread() }

func signal() { _ = syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGUSR1) }

var sink float64 //nolint:unused // writing it keeps the work from being optimised away

func main() {
	debug.SetGCPercent(-1)
	items, m := outside[item]("items", "main.meter.items[]", "at"), &outside[meter]()[0]
	xs, ys, slots := outside[float64]("xs", "main.meter.weights[]"), outside[float64]("ys"), outside[slot[int32]]("slots")
	knowArray(catalog[120:136], "main.catalog")
	for i := range slots {
		know(reflect.ValueOf(&slots[i]).Elem(), "main.slot[go.shape.int32]")
		slots[i].key = uint64(i)
	}
	for i := range n - 1 {
		items[i].next = &items[i+1]
	}
	m.items, m.weights = items, xs
	links, segments := outside[link](), outside[segment]()

	signal()
	sink += float64(site_walk(&items[0])+site_range(items)+site_returned(items)+site_unsafe(&items[1].stamp)) + site_index(items)
	sink += float64(site_reslice(items)+site_generic(slots, 5)) + site_meter(m, 2) + site_inlined(&items[0])
	sink += float64(site_either(&items[0], true)+site_either(&items[0], false)+site_global(125)) + site_interface(&items[0].price)
	site_stores(items, 2)
	site_plain(ys, xs, 2)
	site_copy(&items[0], &items[1])
	site_link(&items[0], &items[1])
	site_setNext(&items[0], &items[1])
	site_setFirst(&links[0], &links[1])
	site_firstIfAsked(&links[0], true)
	site_copyWhole(&segments[0], &segments[1])
	signal()
}
