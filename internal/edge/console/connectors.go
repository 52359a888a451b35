package console

import (
	"slices"

	"github.com/reknock/reknock/client"
)

// edges is the connectors and the sources. They are as few as a person writes into a config file.
type edges struct {
	Connectors []client.Connector
	Sources    []client.Source
}

func (c *console) connectorsPage(v *visit, _ none) (page, error) {
	view := edges{c.Targets.Health(v.who), c.Intake.Health(v.who)}
	return page{template: "connectors", Title: "Connectors", Section: "/connectors", Refresh: steady, Data: view}, v.who.NeedsEverything()
}

func (c *console) edgesInTrouble(v *visit) edges {
	return edges{
		slices.DeleteFunc(c.Targets.Health(v.who), func(c client.Connector) bool { return c.State != client.SourceDown }),
		slices.DeleteFunc(c.Intake.Health(v.who), func(s client.Source) bool { return s.State != client.SourceDown && s.SetAside == 0 }),
	}
}
