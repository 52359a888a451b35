package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// Events are found by the digest of their id. An index would take each on another page, and to write a page for every
// event costs more than all else about it. So the digests of new events wait in memory, and are filed in the table
// digests a part at a time. With a million events that is some 15 to a page, and with ten million 2.
//
// Memory only ever holds what was read back from committed rows. So a rollback or a crash has nothing to undo or to lose.

const (
	digestParts = 64
	// mostUnfiled bounds the memory. A start reads about twice as many events.
	mostUnfiled = 1 << 16
)

type digestKey [16]byte

func keyOf(digest string) (key digestKey) {
	copy(key[:], digest)
	return key
}

// part gives each of the 64 letters that a digest may begin with its own. It is a piece of the stored format.
func (key digestKey) part() int {
	return max(strings.IndexByte(delivery.DigestLetters, key[0]), 0)
}

// filings has, for each part, the seq up to which its events are in the table.
type filings [digestParts]int64

func (c *sqliteConn) filings() (f filings, err error) {
	err = c.query(`SELECT part, through FROM filings`, nil, func(scan scanner) error {
		var part int
		var through int64
		scan(&part, &through)
		f[part] = through
		return nil
	})
	return f, err
}

// unfiled is the digests of the events after filed, up to the seq through. Only the writer changes it, and so needs no lock to read.
type unfiled struct {
	most int

	mu      sync.RWMutex
	filed   filings
	through int64
	seqs    [digestParts]map[digestKey]int64
	current bool // no filing may have been committed since filed was read
}

func newUnfiled(most int) *unfiled {
	u := &unfiled{most: cmp.Or(most, mostUnfiled)}
	for part := range u.seqs {
		u.seqs[part] = map[digestKey]int64{}
	}
	return u
}

// keepUp must come first in a transaction of the writer, while all that it can see is committed.
func (u *unfiled) keepUp(c *sqliteConn) error {
	if err := u.forgetFiled(c); err != nil {
		return err
	}
	// A filing that has failed waits for another event, so that on a full disk it keeps no ack or removal from a try of its own.
	before := u.through
	if err := u.readNew(c); err != nil || u.through == before {
		return err
	}
	return u.fileExcess(c)
}

func (u *unfiled) forgetFiled(c *sqliteConn) error {
	if u.current {
		return nil
	}
	filed, err := c.filings()
	if err != nil {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for part := range filed {
		if filed[part] != u.filed[part] {
			clear(u.seqs[part])
		}
	}
	u.filed, u.through, u.current = filed, max(u.through, slices.Min(filed[:])), true
	return nil
}

func (u *unfiled) readNew(c *sqliteConn) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	var seq int64
	var digest string
	row := []any{&seq, &digest}
	return c.query(`SELECT seq, digest FROM events WHERE seq > $1 ORDER BY seq`, []any{u.through}, func(scan scanner) error {
		scan(row...)
		if key := keyOf(digest); seq > u.filed[key.part()] {
			u.seqs[key.part()][key] = seq
		}
		u.through = seq
		return nil
	})
}

// fileExcess takes the parts that have waited longest. It goes by way of events, since retention may have removed some.
// Two events with one id are for a check to find: to refuse them here would fail every write from then on.
func (u *unfiled) fileExcess(c *sqliteConn) error {
	excess := -u.most
	for _, part := range u.seqs {
		excess += len(part)
	}
	for filed := u.filed; excess > 0; {
		part := slices.Index(filed[:], slices.Min(filed[:]))
		seqs := slices.Collect(maps.Values(u.seqs[part]))
		u.current, filed[part], excess = false, u.through, excess-len(seqs)
		if err := c.exec(`INSERT OR IGNORE `+intoDigests+` WHERE seq `+c.oneOf("$1")+` ORDER BY digest`, seqs); err != nil {
			return err
		}
		if err := c.exec(`UPDATE filings SET through = $1 WHERE part = $2`, u.through, part); err != nil {
			return err
		}
	}
	return nil
}

const intoDigests = `INTO digests (digest, seq) SELECT digest, seq FROM events`

// endLoad files the digests of all events.
func (c *sqliteConn) endLoad(lastID int64) error {
	if err := c.exec(`INSERT ` + intoDigests + ` ORDER BY digest`); err != nil {
		return err
	}
	return c.exec(`UPDATE filings SET through = $1`, lastID)
}

// find returns what memory has of some digests, and the seq after which a transaction with these filings must look for itself.
func (u *unfiled) find(digests []string, filed *filings) (seqs []int64, knownThrough int64) {
	u.mu.RLock()
	defer u.mu.RUnlock()
	knownThrough = max(u.through, slices.Min(filed[:]))
	for _, digest := range digests {
		key := keyOf(digest)
		if part := key.part(); filed[part] < u.filed[part] { // memory has let go of what this snapshot's table lacks
			knownThrough = min(knownThrough, filed[part])
		} else if seq, found := u.seqs[part][key]; found {
			seqs = append(seqs, seq)
		}
	}
	return seqs, knownThrough
}

func (c *sqliteConn) withDigests(digests []string) (condition string, args []any, _ error) {
	filed, err := c.filings()
	if err != nil {
		return "", nil, err
	}
	seqs, knownThrough := c.unfiled.find(digests, &filed)
	return `seq IN (SELECT seq FROM json_each($1) CROSS JOIN digests ON digest = value UNION ALL ` + c.listed("$2") +
		` UNION ALL SELECT seq FROM events WHERE seq > $3 AND digest ` + c.oneOf("$1") + `)`, []any{digests, seqs, knownThrough}, nil
}

// misfiled names the events that the table digests is wrong about, and those whose id an earlier one has.
func (c *sqliteConn) misfiled() ([]string, error) {
	return collect(&View{conn: c}, `SELECT 'the digest of event ' || seq || ' is misfiled' FROM (
		SELECT seq FROM events e JOIN filings ON part = max(instr($1, substr(digest, 1, 1)) - 1, 0)
			WHERE (seq <= through) <> EXISTS (SELECT 1 FROM digests WHERE digest = e.digest AND seq = e.seq)
		UNION ALL SELECT last + 1 FROM ids WHERE last < (SELECT max(through) FROM filings)
		UNION ALL SELECT seq FROM digests d WHERE NOT EXISTS (SELECT 1 FROM events WHERE seq = d.seq AND digest = d.digest)
		UNION ALL SELECT max(seq) FROM (SELECT digest, seq FROM events WHERE seq > (SELECT min(through) FROM filings)) e GROUP BY digest
			HAVING count(*) > 1 OR max(seq) <> (SELECT seq FROM digests WHERE digest = e.digest)) LIMIT 20`, []any{delivery.DigestLetters}, only[string])
}
