package inflate

import (
	"bytes"
	"compress/zlib"
	"io"
	"math/bits"
	"math/rand/v2"
	"testing"
)

// sample has repeats at all distances, and bytes so unevenly frequent that codes reach 15 bits.
func sample(random *rand.Rand, size int) (data []byte) {
	for len(data) < size {
		if len(data) == 0 || random.IntN(8) > 0 {
			data = append(data, byte(bits.TrailingZeros32(random.Uint32())*8+random.IntN(8)))
			continue
		}
		distance := 1 + random.IntN(min(len(data), 1<<random.IntN(16)))
		for range random.IntN(1 << random.IntN(10)) {
			data = append(data, data[len(data)-distance])
		}
	}
	return data
}

func pack(data []byte, level int) []byte {
	var packed bytes.Buffer
	w, _ := zlib.NewWriterLevel(&packed, level)
	_, _ = w.Write(data[:len(data)/2])
	_ = w.Flush()
	_, _ = w.Write(data[len(data)/2:])
	_ = w.Close()
	return packed.Bytes()
}

func TestUnpacksEveryLevel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for level := zlib.HuffmanOnly; level <= zlib.BestCompression; level++ {
		for _, size := range []int{0, 1, 30, 1000, 200000} {
			want := sample(random, size)
			packed, got := pack(want, level), make([]byte, len(want)+1)
			if err := Zlib(got[:len(want)], packed); err != nil || !bytes.Equal(got[:len(want)], want) {
				t.Fatalf("level %d, %d bytes: wrong content, error %v", level, len(want), err)
			}
			if Zlib(got, packed) == nil || size > 0 && Zlib(got[:len(want)-1], packed) == nil {
				t.Errorf("level %d, %d bytes: a wrong size was accepted", level, len(want))
			}
		}
	}
}

func TestRefusesDamage(t *testing.T) {
	want := sample(rand.New(rand.NewPCG(2, 2)), 2000)
	packed, got := pack(want, zlib.DefaultCompression), make([]byte, len(want))
	for i := range packed {
		if Zlib(got, packed[:i]) == nil {
			t.Fatalf("accepted %d of %d bytes", i, len(packed))
		}
		for bit := range 8 {
			packed[i] ^= 1 << bit
			if Zlib(got, packed) == nil && !bytes.Equal(got, want) {
				t.Fatalf("bit %d of byte %d changed the content unnoticed", bit, i)
			}
			packed[i] ^= 1 << bit
		}
	}
}

func FuzzZlib(f *testing.F) {
	for level := range 4 {
		f.Add(pack(sample(rand.New(rand.NewPCG(3, 3)), 10<<(2*level)), level))
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		var want []byte
		r, err := zlib.NewReader(bytes.NewReader(packed))
		if err == nil {
			want, err = io.ReadAll(r)
		}
		got := make([]byte, len(want))
		ourErr := Zlib(got, packed)
		if hasDictionary := err == nil && packed[1]&0x20 != 0; err == nil && !hasDictionary && (ourErr != nil || !bytes.Equal(got, want)) {
			t.Errorf("differs from compress/zlib, with error %v", ourErr)
		}
	})
}
