package sqlite

import (
	"cmp"
	"hash/maphash"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

const (
	// misfiled selects the events that the table digests is wrong about. Its look-ups are in random order, and so are slow.
	misfiled = `SELECT seq FROM events e CROSS JOIN filings ON part = max(instr($1, substr(digest, 1, 1)) - 1, 0)
			WHERE (seq <= through) <> EXISTS (SELECT 1 FROM digests WHERE digest = e.digest AND seq = e.seq)
		UNION ALL SELECT seq FROM digests d WHERE NOT EXISTS (SELECT 1 FROM events WHERE seq = d.seq AND digest = d.digest)`
	// unfit selects the events that cannot be filed, because an earlier one has their id or the watermarks are ahead of them.
	unfit = `SELECT last + 1 AS seq FROM ids WHERE last < (SELECT max(through) FROM filings)
		UNION ALL SELECT max(seq) FROM (SELECT digest, seq FROM events WHERE seq > (SELECT min(through) FROM filings)) e GROUP BY digest
			HAVING count(*) > 1 OR max(seq) <> (SELECT seq FROM digests WHERE digest = e.digest)`
)

func (c *conn) wrongDigests() ([]string, error) {
	agree, err := c.digestsAgree()
	if err != nil {
		return nil, err
	}
	wrong, args := unfit, []any(nil)
	if !agree {
		wrong, args = misfiled+` UNION ALL `+unfit, []any{delivery.DigestLetters}
	}
	return dialect.Collect(c, `SELECT 'the digest of event ' || seq || ' is indexed wrongly' FROM (`+wrong+`) LIMIT 20`, args, dialect.Only[string])
}

// digestsAgree reads both tables in their own order, and compares the sums of their entries' hashes.
func (c *conn) digestsAgree() (bool, error) {
	written, err := c.watermarks()
	var entry struct {
		digest string
		seq    int64
	}
	var difference uint64
	row, seed := []any{&entry.digest, &entry.seq}, maphash.MakeSeed()
	err = cmp.Or(err, c.Query(`SELECT digest, seq FROM events`, nil, func(scan dialect.Scanner) error {
		if scan(row...); entry.seq <= written[keyOf(entry.digest).part()] {
			difference += maphash.Comparable(seed, entry)
		}
		return nil
	}))
	err = cmp.Or(err, c.Query(`SELECT digest, seq FROM digests`, nil, func(scan dialect.Scanner) error {
		scan(row...)
		difference -= maphash.Comparable(seed, entry)
		return nil
	}))
	return difference == 0, err
}
