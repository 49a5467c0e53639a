// Service does a server's usual work, with its variety of call stacks, for the time in its argument.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

type order struct {
	ID    int
	Name  string
	Items map[string]float64
}

var code = regexp.MustCompile(`^order-(\d+)-[a-f]+$`)

func main() {
	length, err := time.ParseDuration(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	for start, request := time.Now(), 0; time.Since(start) < length; request++ {
		packed.Reset()
		packer.Reset(&packed)
		if err := json.NewEncoder(packer).Encode(answer(request)); err != nil || packer.Close() != nil {
			log.Fatal(err)
		}
	}
}

func answer(request int) []order {
	orders := make([]order, 200)
	for i := range orders {
		line := fmt.Sprintf(`{"ID":%d,"Name":"order-%d-%x","Items":{"tea":1.5,"cup":%d}}`, i, request, i*7919%251, i)
		if err := json.Unmarshal([]byte(line), &orders[i]); err != nil {
			log.Fatal(err)
		}
	}
	orders = slices.DeleteFunc(orders, func(o order) bool { return code.MatchString(o.Name) })
	slices.SortFunc(orders, func(a, b order) int { return strings.Compare(a.Name, b.Name) })
	return orders
}
