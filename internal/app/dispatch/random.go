package dispatch

import (
	secure "crypto/rand"
	"encoding/binary"
	"math/rand/v2"
)

// random draws the tokens of receipts, which must not be guessed, and the jitter of waits. Its source has no
// state, so writers may share it, and it is the one that testing/cryptotest can seed, so a simulation replays.
var random = rand.New(secureSource{})

type secureSource struct{}

func (secureSource) Uint64() uint64 {
	var b [8]byte
	secure.Read(b[:])
	return binary.LittleEndian.Uint64(b[:])
}
