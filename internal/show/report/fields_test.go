package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/hwprof/hwprof/internal/analyze/fieldcost"
	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/testkit/pagetest"
	"github.com/hwprof/hwprof/profile"
)

func member(path string, offset, size int64) fields.Field {
	return fields.Field{Path: path, Offset: offset, Size: size, Depth: strings.Count(path, ".")}
}

func newLayout(name string, size, align int64, members ...fields.Field) *fields.Layout {
	l := &fields.Layout{Name: name, Language: fields.CPP, Size: size, Align: align, Fields: members}
	l.ID = l.Sum()
	return l
}

func orderLayout() *fields.Layout {
	l := newLayout("shop::Order", 256, 8, member("id", 0, 8), member("price", 8, 8), member("cust", 16, 4), member("note", 20, 232))
	l.Array = true
	return l
}

// touch adds samples on a field at a line of the function walk.
func (f *fixture) touch(event string, samples int64, kind fields.Kind, l *fields.Layout, path string, line int64) {
	s := f.add(event, samples, f.at("walk", line))
	fields.Access{Kind: kind, Layout: l, Field: fields.Field{Path: path}}.AddLabels(s.Label)
	layouts := fields.Read(f.Pprof)
	layouts.Add(l)
	layouts.Store(f.Pprof)
}

// orders has 1,000 samples: 800 on Order, 120 on a plain array, 50 whose type is lost and 30 that compute.
func orders() *fixture {
	f := newFixture(sampled("L1_MISS", 100), sampled("stores", 100))
	f.run().Threads, f.run().Timeline = 1, 10
	f.touch("L1_MISS", 600, fields.Load, orderLayout(), "price", 2)
	f.touch("L1_MISS", 190, fields.Store, orderLayout(), "price", 3)
	f.touch("L1_MISS", 10, fields.Load, orderLayout(), "id", 3)
	f.touch("stores", 40, fields.Store, orderLayout(), "cust", 3)
	fields.Access{Kind: fields.Load, Data: "xs"}.AddLabels(f.add("L1_MISS", 120, f.at("sum", 5)).Label)
	fields.Access{Kind: fields.Load, Unnamed: fields.TypeLost}.AddLabels(f.add("L1_MISS", 50, f.at("sum", 6)).Label)
	fields.Access{Unnamed: fields.NotMemory}.AddLabels(f.add("L1_MISS", 30, f.at("sum", 7)).Label)
	for n, s := range f.Pprof.Sample {
		labelled(s, schema.LabelTime, 10*int64(n))
	}
	return f
}

func TestByField(t *testing.T) {
	p := orders().Profile
	misses := []string{"L1_MISS"}
	out := asText(t, p, Options{By: fieldcost.ByField, Events: misses})
	says(t, out, "790 60.0% 19.0% 8 8 app.c:2 shop::Order.price", "10* 1.0% 0 8 app.c:3 shop::Order.id",
		"120 12.0% only the variable is known", "50 5.0% type lost", "30 not a memory access")
	lacks(t, out, "cust")
	says(t, asText(t, p, Options{By: fieldcost.ByType, Events: misses}), "800 61.0% 19.0% 256 app.c:2 shop::Order")
	says(t, asText(t, p, Options{By: fieldcost.ByData, Events: misses}), "120 12.0% app.c:5 xs", "800 61.0% 19.0% only the field is known")
	says(t, asText(t, p, Options{By: fieldcost.ByField, Events: []string{"stores"}}), "100.0% 16 4 app.c:3 shop::Order.cust")
	lacks(t, asText(t, p, Options{By: fieldcost.ByField, Focus: regexp.MustCompile("^sum$")}), "price")
	says(t, asText(t, p, Options{By: fieldcost.ByField, Events: misses, Window: &Window{From: 10e6, To: 20e6}}), "190 100.0% 8 8 app.c:3 shop::Order.price")

	both, err := merge.Profiles(p, orders().Profile)
	if err != nil {
		t.Fatal(err)
	}
	says(t, asText(t, both, Options{By: fieldcost.ByField, Events: misses, Layout: new("Order")}), "1,580 60.0% 19.0% 8 8", "shop::Order: 256 bytes")
}

func TestFieldsForScripts(t *testing.T) {
	r := newReport(t, orders().Profile, Options{By: fieldcost.ByField, Events: []string{"L1_MISS"}})
	encoded, _ := json.Marshal(r.FieldData())
	says(t, string(encoded), `"rows":[{"type":"shop::Order","field":"shop::Order.price","offset":8,"size":8,"values":{"L1_MISS":{"estimate":79000,"samples":790,`,
		`"writes":{"L1_MISS":{"estimate":19000,`, `"field":"shop::Order.id","offset":0,`, `{"reason":"type lost","values":{"L1_MISS":{"estimate":5000,`)

	var out strings.Builder
	if err := r.WriteCSV(&out); err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil || len(records) != 6 {
		t.Fatalf("%v in:\n%s", err, &out)
	}
	says(t, out.String(), "type,field,offset,size,unnamed,L1_MISS,", "shop::Order,shop::Order.price,8,8,,79000,790,", ",60000,19000 ", ",,,,type lost,5000,50,")
}

func TestFieldsRefused(t *testing.T) {
	for want, try := range map[string]struct {
		*fixture
		Options
	}{
		"the profile has no fields":             {faults(), Options{By: fieldcost.ByField}},
		"record it again":                       {faults(), Options{Layout: new("")}},
		`"Ordr" (did you mean shop::Order?)`:    {orders(), Options{Layout: new("Ordr")}},
		`.price" (did you mean shop::Order?)`:   {orders(), Options{Layout: new("shop::Order.price")}},
		"leave out one of --cum and --by field": {orders(), Options{By: fieldcost.ByField, Cumulative: true}},
		"--layout draws types":                  {orders(), Options{Layout: new(""), Source: true}},
	} {
		if _, err := tryReport(try.Profile, try.Options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLayoutIsDrawnInOffsetOrder(t *testing.T) {
	out := asText(t, orders().Profile, Options{Layout: new("")})
	says(t, strings.ReplaceAll(out, "─", ""), "shop::Order: 256 bytes, aligned to 8, in an array; 80.0% of L1_MISS",
		"cache line 0 0 8 id 1.0%", "8 8 price 79.0%", "16 4 cust 20 232 note into lines 1–3 252 4 (hole)",
		"8 of each 256 bytes", "about 8 bytes of each 64-byte cache line", "8 times fewer lines", "may still be used")
}

func TestALongTypeOfAMemberKeepsItsName(t *testing.T) {
	next, items := member("next", 0, 8), member("items", 8, 24)
	next.Type, items.Type = "*example.com/shop/internal/lru.Entry[go.shape.string,go.shape.int]", "[]example.com/shop/stock.Item"
	f := newFixture(sampled("cycles", 100))
	f.touch("cycles", 10, fields.Load, newLayout("node", 32, 8, next, items), "next", 2)
	says(t, asText(t, f.Profile, Options{Layout: new("")}), "next *lru.Entry[…]", "items []stock.Item")
}

func simulated(name string) profile.Event {
	e := sampled(name+schema.SimulatedSuffix, 1)
	e.Kind = profile.KindSimulated
	return e
}

func TestASimulationIsNotToldToSimulate(t *testing.T) {
	f := newFixture(simulated("L1_MISS"))
	fields.Access{Unnamed: fields.UnknownInstruction}.AddLabels(f.add("L1_MISS.simulated", 30, f.at("sum", 7)).Label)
	out := asText(t, f.Profile, Options{By: fieldcost.ByField})
	says(t, out, "instruction unknown (counted by line")
	lacks(t, out, "--simulate knows")
}

func TestAssemblyIsNotToldToBuildWithDebugInformation(t *testing.T) {
	f := newFixture(sampled("cycles", 100))
	untyped := fields.Access{Kind: fields.Load, Unnamed: fields.NoDebugInfo}
	memcmp := f.at("memcmp", 7)
	memcmp.Line[0].Function.Filename = "sysdeps/x86_64/multiarch/memcmp-avx2-movbe.S"
	untyped.AddLabels(f.add("cycles", 60, memcmp).Label)
	untyped.AddLabels(f.add("cycles", 40, f.at("sum", 7)).Label)
	says(t, asText(t, f.Profile, Options{By: fieldcost.ByField}), "no debug information (mostly assembly")
	untyped.AddLabels(f.add("cycles", 40, f.at("sum", 8)).Label)
	says(t, asText(t, f.Profile, Options{By: fieldcost.ByField}), "no debug information (build with -g")
}

func TestWhatFollowsFromALayout(t *testing.T) {
	wide := func(align int64) *fields.Layout {
		return newLayout("wide", 192, align, member("a", 0, 8), member("x", 8, 56), member("b", 64, 8), member("y", 72, 56), member("c", 128, 8), member("z", 136, 56))
	}
	counters := newLayout("counter", 64, 8, member("count", 0, 8), member("_pad", 8, 56))
	counters.Array = true
	entry := func(elements int64) *fields.Layout {
		second := member("second", 8, 144)
		second.Count = elements
		return newLayout("entry", 152, 8, member("first", 0, 8), second, member("second.balance", 16, 8))
	}
	type costs map[string]int64
	for name, c := range map[string]struct {
		event       string
		kind        fields.Kind
		threads     int
		layout      *fields.Layout
		costs       costs
		says, lacks []string
	}{
		"aligned": {layout: wide(64), costs: costs{"a": 300, "b": 300, "c": 300},
			says: []string{"The three hot fields lie on three cache lines and would fit in one. That"}},
		"unaligned": {layout: wide(8), costs: costs{"a": 300, "b": 300, "c": 300}, says: []string{"objects were aligned to 32 bytes"}},
		"neighbours that some starts put on one line": {
			layout: newLayout("pair", 72, 8, member("x", 0, 56), member("a", 56, 8), member("b", 64, 8)), costs: costs{"a": 300, "b": 300}, lacks: []string{"would fit"}},
		"too large for a line": {layout: wide(64), costs: costs{"x": 300, "y": 300}, lacks: []string{"would fit"}},
		"few samples":          {layout: wide(64), costs: costs{"a": 33, "b": 33, "c": 33}, says: []string{"not known which fields are hot"}, lacks: []string{"would"}},
		"a field with few":     {layout: wide(64), costs: costs{"a": 200, "b": 20}, lacks: []string{"would fit"}},
		"copies":               {layout: orderLayout(), costs: costs{"price": 300, "": 300}, says: []string{"(no single field)"}, lacks: []string{"would", "of each"}},
		"contended": {kind: fields.Atomic, threads: 2, layout: wide(64), costs: costs{"a": 300, "b": 300},
			says: []string{"Much of the cost of a and b is in writes", "--sharing"}, lacks: []string{"would fit"}},
		"written by threads": {kind: fields.Store, threads: 2, layout: orderLayout(), costs: costs{"price": 300}, lacks: []string{"would"}},
		"padded for threads": {threads: 2, layout: counters, costs: costs{"count": 300}, says: []string{"8 of each 64"}, lacks: []string{"would"}},
		"time":               {event: "cycles", layout: orderLayout(), costs: costs{"price": 300}, says: []string{"only if the data is now missing"}},
		"page faults":        {event: "page-faults", layout: orderLayout(), costs: costs{"price": 300}, says: []string{"8 of each 256"}, lacks: []string{"would"}},
		"nested": {layout: newLayout("item", 24, 8, member("id", 0, 8), member("price", 8, 16), member("price.net", 8, 8), member("price.tax", 16, 8)),
			costs: costs{"price.tax": 300, "price": 100}, says: []string{"8 16 price 100.0%", "16 8 price.tax 75.0%", "16 of its 24 bytes"}, lacks: []string{"price.net"}},
		"a pair's large value": {layout: entry(0), costs: costs{"first": 600, "second.balance": 300},
			says: []string{"on first and second.balance: 16 of its 152 bytes"}},
		"a member of each element": {layout: entry(6), costs: costs{"second.balance": 300}, says: []string{"on second: 144 of its 152 bytes"}},
		"a member of a union's member": {layout: newLayout("slot", 24, 8, member("u", 0, 24), member("v", 0, 16), member("u.key", 16, 8)),
			costs: costs{"u.key": 100, "": 300}, says: []string{"app.c:2 16 8 u.key 25.0%", "app.c:2 0 16 v (no single field)", "75% of its L1_MISS is on no single field"}},
		"holes": {layout: newLayout("loose", 24, 8, member("a", 0, 1), member("b", 8, 8), member("c", 16, 1)), costs: costs{"b": 1},
			says: []string{"1 7 (hole)", "Holes take 14 of its 24 bytes", "would take 16"}},
		"padding that was asked for": {layout: newLayout("padded", 128, 64, member("a", 0, 8), member("b", 64, 8)), costs: costs{"b": 1}, lacks: []string{"Holes"}},
		"a virtual base": {layout: newLayout("derived", 48, 8, member("a", 0, 8)), costs: costs{"a": 1},
			says: []string{"8 40 (not described)"}, lacks: []string{"hole", "Holes"}},
		"a union": {layout: newLayout("value", 8, 8, member("i", 0, 4), member("d", 0, 8)), costs: costs{"": 300}, lacks: []string{"hole", "Holes"}},
		"the library's": {layout: newLayout("std::node", 136, 8, member("a", 0, 8), member("x", 8, 120), member("b", 128, 8)),
			costs: costs{"a": 300, "b": 300}, says: []string{"16 of its 136 bytes"}, lacks: []string{"would"}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.event == "" {
				c.event = "L1_MISS"
			}
			if c.kind == "" {
				c.kind = fields.Load
			}
			f := newFixture(sampled(c.event, 100))
			f.run().Threads = max(c.threads, 1)
			for path, samples := range c.costs {
				f.touch(c.event, samples, c.kind, c.layout, path, 2)
			}
			out := asText(t, f.Profile, Options{Layout: new("")})
			says(t, out, c.says...)
			lacks(t, strings.Join(strings.Fields(out), " "), c.lacks...)
		})
	}
}

func TestAFieldThatNeverMissesIsUsedToo(t *testing.T) {
	f := newFixture(simulated("L1_MISS"), simulated("LOADS"), simulated("STORES"))
	f.run().Caches = "L1=32K:8:128,ICACHE=32K:8:64,LLC=8M:16:64"
	f.touch("L1_MISS.simulated", 5000, fields.Load, orderLayout(), "price", 2)
	f.touch("LOADS.simulated", 5000, fields.Load, orderLayout(), "price", 2)
	for line := range int64(14) { // a constructor
		f.touch("STORES.simulated", 200, fields.Store, orderLayout(), "note", 10+line)
	}
	says(t, asText(t, f.Profile, Options{Layout: new("")}), "8 of each 256 bytes are used", "128-byte cache line")
	f.touch("LOADS.simulated", 5000, fields.Load, orderLayout(), "cust", 2)
	says(t, asText(t, f.Profile, Options{Layout: new("")}), "12 of each 256 bytes are used", "With price and cust in an array")
}

func TestNamesOfTypesStayText(t *testing.T) {
	const name = "=cmd|\x1b[2J\n"
	f := newFixture(sampled("L1_MISS", 100))
	hostile := member(name, 0, 8)
	hostile.Type = name
	f.touch("L1_MISS", 300, fields.Load, newLayout(name, 8, 8, hostile), name, 2)
	lacks(t, asText(t, f.Profile, Options{By: fieldcost.ByField, Layout: new("")}), "\x1b", "J\n")
	var out strings.Builder
	if err := newReport(t, f.Profile, Options{By: fieldcost.ByField}).WriteCSV(&out); err != nil {
		t.Fatal(err)
	}
	lacks(t, out.String(), "\x1b", "\n=", ",=")
}

func TestAHugeLayoutStaysSmall(t *testing.T) {
	members := []fields.Field{member("head", 0, 8)}
	for n := range int64(5000) {
		members = append(members, member(fmt.Sprint("m", n), 8+8*n, 8))
	}
	l := newLayout("huge", fields.MaxSize, 8, append(members, member("rest", 40008, fields.MaxSize-40008))...)
	l.Array = true
	f := newFixture(sampled("L1_MISS", 100))
	f.touch("L1_MISS", 300, fields.Load, l, "head", 2)
	f.touch("L1_MISS", 300, fields.Load, l, "rest", 2)
	says(t, asText(t, f.Profile, Options{Layout: new("huge")}), "8 40000 (5,000 fields)")
	page, err := newReport(t, f.Profile, Options{}).Page(nil)
	if err != nil || len(page.Body) > 50_000 {
		t.Errorf("%v, with %d bytes", err, len(page.Body))
	}
}

func TestLayoutInChromium(t *testing.T) {
	b := pagetest.Start(t)
	f := newFixture(sampled("L1_MISS", 100), sampled("stores", 100))
	f.withSource(t, "void walk(void) {", "\tsum += o[i].price;", "\tp->x = 0;", "}")
	f.touch("L1_MISS", 600, fields.Load, orderLayout(), "price", 2)
	hostile := fields.Field{Path: markup, Type: markup, Size: 8}
	f.touch("stores", 600, fields.Store, newLayout(markup, 8, 8, hostile), markup, 3)
	openPage(t, b, f.Profile)
	shows := func(selector string, want ...string) {
		t.Helper()
		if got := visible(b, selector); !slices.Equal(got, want) {
			t.Errorf("%s shows %q, want %q", selector, got, want)
		}
	}
	shows(".cache-line > span", "line 0", "lines 1–2", "line 3")
	shows(".piece.hot", "price100.0%")
	// Each piece's start and length in bytes, as the browser draws them.
	drawn := pagetest.Eval[[]float64](b, `[...document.querySelectorAll("[data-event='0'] .piece")].flatMap(e => {
		const piece = e.getBoundingClientRect(), line = e.parentElement.getBoundingClientRect();
		return [64 * (piece.left - line.left) / line.width, 64 * piece.width / line.width];
	})`)
	want := []float64{0, 8, 8, 8, 16, 4, 20, 44, 0, 64, 0, 60, 60, 4}
	if !slices.EqualFunc(drawn, want, func(x, y float64) bool { return math.Abs(x-y) < 0.1 }) {
		t.Errorf("the pieces are at %v, want %v", drawn, want)
	}
	b.Do(chromedp.Click(chromedp.CSS("[data-event='0'] .piece.hot a")))
	says(t, strings.Join(visible(b, "tr:target"), ""), "sum += o[i].price;")

	b.Do(chromedp.Click(chromedp.CSS("[name=event][value='1']")))
	shows(".struct h3 code", markup)
	if n := pagetest.Eval[int](b, "document.querySelectorAll('script, img').length"); n != 1 {
		t.Errorf("the page has %d scripts and images, want its own script alone", n)
	}
}
