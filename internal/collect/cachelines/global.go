package cachelines

import (
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/object/binaries"
)

// globalsAt returns the code whose files may have variables at an address. They
// lie beside it, and have the same load bias. The result is never nil.
func globalsAt(space *addrspace.Space, addr uint64) []*addrspace.Mapping {
	next := space.Code.Search(addr)
	return append([]*addrspace.Mapping{}, space.Code[max(next-1, 0):min(next+1, len(space.Code))]...)
}

func (l *line) globalAt(offset uint8) binaries.Global {
	for _, code := range l.globals {
		addr := l.key.addr + uint64(offset) - code.Bias()
		if _, ok := code.File.Variable(addr); ok {
			return binaries.Global{File: code.File, Addr: addr}
		}
	}
	return binaries.Global{}
}
