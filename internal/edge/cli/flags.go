package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/pgurl"
)

const variableKey = "variable"

// fromEnvironment gives flags a REKNOCK_* variable each, which a given flag overrides.
func fromEnvironment(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		variable := "REKNOCK_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		f := flags.Lookup(name)
		f.Usage += " [$" + variable + "]"
		cobra.CheckErr(flags.SetAnnotation(name, variableKey, []string{variable}))
	}
}

func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		for _, variable := range f.Annotations[variableKey] {
			if value := os.Getenv(variable); value != "" && !f.Changed {
				if setErr := flags.Set(f.Name, value); setErr != nil {
					err = fmt.Errorf("%s: %w", variable, setErr)
				}
			}
		}
	})
	return err
}

// parsed is a flag that has no default to show, and hands its text to a function.
type parsed struct {
	kind  string
	parse func(string) error
}

func (p parsed) Set(text string) error { return p.parse(text) }
func (p parsed) Type() string          { return p.kind }
func (parsed) String() string          { return "" }

func durationFlag(d *client.Duration) pflag.Value {
	return parsed{"duration", func(text string) error { return d.UnmarshalText([]byte(text)) }}
}

func timeFlag(t *client.Time) pflag.Value {
	return parsed{"time", func(text string) error { return t.UnmarshalText([]byte(text)) }}
}

func rateFlag(r *client.Rate) pflag.Value {
	return parsed{"rate", func(text string) error { return r.UnmarshalText([]byte(text)) }}
}

// headersFlag takes one each time that it is given.
func headersFlag(headers *map[string]string) pflag.Value {
	return parsed{"header", func(text string) error {
		name, value, found := strings.Cut(text, ":")
		if !found {
			return errors.New("must look like 'Name: value'")
		}
		if *headers == nil {
			*headers = map[string]string{}
		}
		(*headers)[strings.TrimSpace(name)] = strings.TrimSpace(value)
		return nil
	}}
}

// Which way a duration leads from now.
const ago, fromNow = -1, 1

// relativeFlag is timeFlag, which also takes a duration.
func relativeFlag(t *client.Time, direction time.Duration) pflag.Value {
	return parsed{"time", func(text string) error {
		if d, err := client.ParseDuration(text); err == nil {
			*t = client.Time(time.Now().Add(direction * d.Std()))
		} else if err := t.UnmarshalText([]byte(text)); err != nil {
			return fmt.Errorf("%w, or a duration such as 2h", err)
		}
		return nil
	}}
}

// A request leaves out a zero, which would then mean the default. These two refuse one.

func spanFlag(d *client.Duration) pflag.Value {
	return parsed{"duration", func(text string) error {
		err := d.UnmarshalText([]byte(text))
		if err == nil && *d == 0 {
			return errors.New("must be above zero")
		}
		return err
	}}
}

func countFlag(n *int) pflag.Value {
	return parsed{"number", func(text string) (err error) {
		if *n, err = strconv.Atoi(text); err != nil || *n < 1 {
			return errors.New("must be a whole number, 1 or more")
		}
		return nil
	}}
}

func allowTargetFlag(flags *pflag.FlagSet, ranges *[]netip.Prefix) {
	flags.Var(parsed{"CIDR", func(text string) error {
		for part := range strings.SplitSeq(text, ",") {
			part = strings.TrimSpace(part)
			prefix, err := netip.ParsePrefix(part)
			if address, notOne := netip.ParseAddr(part); notOne == nil {
				prefix, err = address.Prefix(address.BitLen())
			}
			if err != nil {
				return errors.New("must be a range of addresses such as 10.0.0.0/8, or one address")
			}
			*ranges = append(*ranges, prefix)
		}
		return nil
	}}, "allow-target", "let pushes reach these addresses, over plain HTTP too; repeatable")
	fromEnvironment(flags, "allow-target")
}

// database is a flag that takes a URL as it was pasted. A path stays as it is, since to trim one could open another file.
type database struct{ location *string }

func (d database) Set(text string) error { *d.location = pgurl.Normalize(text); return nil }
func (d database) String() string        { return *d.location }
func (database) Type() string            { return "string" }

func dbFlag(flags *pflag.FlagSet, db *string, usage string) {
	*db = "reknock.db"
	flags.Var(database{db}, "db", usage)
	fromEnvironment(flags, "db")
}
