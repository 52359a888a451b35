package sqlite

import (
	"encoding/binary"
	"math/bits"
)

// filter is a Bloom filter of digests. Nearly every id that is published is new, and this tells so without reading a page.
// The zero filter knows nothing, and so may have any.
type filter struct {
	words []uint64 // all bits of a digest are in one
	room  int      // for further digests, before too many false ones pass
}

const (
	digestsPerWord = 8 // 3% of false digests pass then
	// mostWords bounds the filters of all parts at 16 MB. Beyond 16 million events they let more pass.
	mostWords = 1 << 15
)

func newFilter(room int) filter {
	return filter{words: make([]uint64, min(room/digestsPerWord+1, mostWords)), room: room}
}

func (f *filter) place(key digestKey) (word *uint64, mask uint64) {
	const golden = 0x9e3779b97f4a7c15 // spreads the six bits of each letter over the word
	index, _ := bits.Mul64(binary.LittleEndian.Uint64(key[:8])*golden, uint64(len(f.words)))
	for n, h := 0, binary.LittleEndian.Uint64(key[8:])*golden; n < 4; n, h = n+1, h<<6 {
		mask |= 1 << (h >> 58)
	}
	return &f.words[index], mask
}

func (f *filter) add(key digestKey) {
	word, mask := f.place(key)
	*word |= mask
	f.room--
}

func (f *filter) mayHave(key digestKey) bool {
	if f.words == nil {
		return true
	}
	word, mask := f.place(key)
	return *word&mask == mask
}
