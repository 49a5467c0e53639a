package simulate

import (
	"slices"

	"github.com/hwprof/hwprof/sampler/record"
)

// announce describes the process as the kernel's records would.
func (c *collector) announce(pid int32, name string, l *layout) {
	const longestComm = 15
	c.yield(&record.Comm{PID: pid, TID: pid, Exec: true, Name: name[:min(len(name), longestComm)]})
	for _, m := range l.mappings {
		m.PID, m.TID = pid, pid
		c.yield(&m)
	}
}

// emit yields one sample for each instruction, event and call chain, repeated as often as the event happened.
func (c *collector) emit(d *dump, pid int32, l *layout) {
	sample := &record.Sample{PID: pid, TID: pid, CPU: -1, Mode: record.ModeUser, Exact: true, Period: 1}
	yield := func(chain []uint64, n uint64) {
		if n == 0 {
			return
		}
		sample.Truncated = chain[len(chain)-1] == truncated
		if sample.Truncated {
			chain = chain[:len(chain)-1]
		}
		sample.IP, sample.Callchain, sample.Repeats = chain[0], chain, n-1
		c.yield(sample)
	}
	// After a goroutine switch, callgrind's idea of the stack is wrong.
	callers := c.callers && !l.isGo
	var least costs
	if callers {
		c.sawCallers, least = true, leastWithCallers(d, c.counted)
	}
	chains, buffer := newChainer(d, l.locate), make([]uint64, 0, deepestChain+1)
	var rest siteSums
	for _, context := range d.contexts {
		bias := l.locate(context, 0)
		for _, s := range context.code {
			s.address += bias
			left := s.costs
			for attr, q := range c.counted {
				if n := s.costs[q]; callers && n >= least[q] {
					sample.Attr, left[q] = attr, 0
					chains.climb(chains.above(context), q, n, append(buffer, s.address), yield)
				}
			}
			rest.add(s.address, &left)
		}
	}
	for _, s := range rest.sites {
		chain := append(buffer, s.address)
		if callers {
			chain = append(chain, truncated)
			c.callerless.add(&s.costs)
		}
		for attr, q := range c.counted {
			sample.Attr = attr
			if s.costs[q] > 0 {
				yield(chain, s.costs[q])
			}
		}
	}
}

// emitLines yields one sample for each line of cachegrind's and each event.
func (c *collector) emitLines(lines []countedLine, files []loadedFile, pid int32, l *layout) {
	for i, p := range findPlaces(lines, files) {
		address := p.address + l.biases[p.object]
		for attr, q := range c.counted {
			if n := lines[i].costs[q]; n > 0 {
				c.yield(&record.Sample{
					Attr: attr, PID: pid, TID: pid, CPU: -1, Mode: record.ModeUser, Period: 1, Repeats: n - 1,
					IP: address, Callchain: []uint64{address}, Exact: p.match == sameInstruction,
				})
			}
		}
	}
}

// siteSums adds costs up by address, in order of arrival.
type siteSums struct {
	sites   []site
	indexes map[uint64]int
}

func (s *siteSums) add(address uint64, c *costs) {
	i, ok := s.indexes[address]
	if !ok {
		if s.indexes == nil {
			s.indexes = map[uint64]int{}
		}
		i, s.sites = len(s.sites), append(s.sites, site{address: address})
		s.indexes[address] = i
	}
	s.sites[i].costs.add(c)
}

// leastWithCallers returns the counts from which an instruction gets its
// callers. A large program runs millions of pairs of instruction and context,
// most of them a few times. Keeping the heaviest, and more of them for a longer
// run, keeps our work in proportion to valgrind's.
func leastWithCallers(d *dump, counted []quantity) (least costs) {
	const fewest, most, instructionsEach = 5000, 200_000, 10_000
	kept := int(min(fewest+d.total[instructions]/instructionsEach/uint64(len(counted)), most))
	// Nearly all counts are small, so those are tallied and only the others sorted.
	const small = 1024
	var (
		tallies [quantityCount][small]int
		large   [quantityCount][]uint64
	)
	for _, context := range d.contexts {
		for i := range context.code {
			for _, q := range counted {
				if n := context.code[i].costs[q]; n < small {
					tallies[q][n]++
				} else {
					large[q] = append(large[q], n)
				}
			}
		}
	}
	for _, q := range counted {
		above := len(large[q])
		if above > kept {
			slices.Sort(large[q])
			least[q] = large[q][above-kept-1] + 1
			continue
		}
		for least[q] = small; least[q] > 1 && above+tallies[q][least[q]-1] <= kept; least[q]-- {
			above += tallies[q][least[q]-1]
		}
	}
	return least
}
