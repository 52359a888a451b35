package postgres

import (
	"cmp"
	"fmt"
	"net"
	"strconv"

	"github.com/reknock/reknock/internal/base/pgurl"
)

const defaultSchema = "reknock"

func parseURL(url string) (*DB, error) {
	config, schema, err := pgurl.Parse(url)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.OnNotice, config.ConnConfig.OnNotification = noteUnreplicated, passToListener
	return &DB{config: config, schema: cmp.Or(schema, defaultSchema)}, nil
}

func (db *DB) String() string {
	c := db.config.ConnConfig
	return fmt.Sprintf("postgres://%s@%s/%s?schema=%s", c.User, net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))), c.Database, db.schema)
}
