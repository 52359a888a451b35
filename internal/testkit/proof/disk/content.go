package disk

import (
	"bytes"
	"math/rand/v2"
	"slices"
)

// sector is the most that a disk writes whole or not at all.
const sector = 512

// content is what the disk has of a file, and what it has yet to be made sure of.
type content struct {
	flushed []byte
	pending []change
	deleted bool // as the last of pending. SQLite takes an empty journal for none
}

// change writes data at an offset or, without any, sets the file's size to that.
type change struct {
	offset int
	data   []byte
}

func (c change) apply(file []byte) []byte {
	if end := c.offset + len(c.data); end > len(file) {
		if end > cap(file) {
			file = slices.Grow(file, end) // append would copy a large file for each quarter that it grows
		}
		file = append(file, make([]byte, end-len(file))...)
	}
	if c.data == nil {
		return file[:c.offset]
	}
	copy(file[c.offset:], c.data)
	return file
}

// torn returns the sectors of a write that made it, a few of them as noise. One that is
// written with the bytes it has comes to no harm: SQLite relies on that with each commit.
func (c change) torn(file []byte, dice *rand.Rand) (parts []change) {
	for at, end := c.offset, c.offset+len(c.data); at < end; at += sector - at%sector {
		part := change{at, c.data[at-c.offset : min(at+sector-at%sector, end)-c.offset]}
		if dice.IntN(8) == 0 && !bytes.HasPrefix(file[min(at, len(file)):], part.data) {
			part.data = slices.Repeat([]byte{byte(dice.Uint32())}, len(part.data))
		}
		if dice.IntN(2) == 0 {
			parts = append(parts, part)
		}
	}
	return parts
}

func (c *content) add(next change) { c.pending, c.deleted = append(c.pending, next), false }

func (c *content) flush() {
	for _, pending := range c.pending {
		c.flushed = pending.apply(c.flushed)
	}
	c.pending = nil
}

// forget is what Linux does after a flush has failed. The writes can still be read, and no later flush retries them.
func (c *content) forget() {
	c.pending = slices.DeleteFunc(c.pending, func(p change) bool { return p.data != nil })
}

func (c *content) clone() *content {
	return &content{slices.Clone(c.flushed), slices.Clone(c.pending), c.deleted}
}

// afterPowerCut keeps none of the pending changes, all, or most or some of them with the rest lost or torn.
func (c *content) afterPowerCut(dice *rand.Rand) []byte {
	file, kept := slices.Clone(c.flushed), []float64{0, 0.5, 0.95, 1}[dice.IntN(4)]
	for _, pending := range c.pending {
		if dice.Float64() < kept {
			file = pending.apply(file)
		} else if kept > 0 && dice.IntN(2) == 0 {
			for _, part := range pending.torn(file, dice) {
				file = part.apply(file)
			}
		}
	}
	return file
}
