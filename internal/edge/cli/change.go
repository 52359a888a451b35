package cli

import (
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
)

// changeFlags are those of a set command that put settings back to their defaults.
type changeFlags struct{ client.Change }

func (c *changeFlags) addFlags(flags *pflag.FlagSet, example string) {
	flags.BoolVar(&c.Replace, "reset", false, "put all settings that no flag names back to their defaults")
	flags.StringSliceVar(&c.Unset, "unset", nil, "put one `setting` back to its default, named as in the API, such as "+example+"; repeatable")
}

func (c *changeFlags) unsetIf(asked bool, setting string) {
	if asked {
		c.Unset = append(c.Unset, setting)
	}
}

func (c *changeFlags) options() []client.SetOption {
	options := []client.SetOption{client.Unset(c.Unset...)}
	if c.Replace {
		options = append(options, client.Replace())
	}
	return options
}
