package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/strict"
)

// action is something that an operator can do. It has the address of its route in the API, without /v1
// and with ?id= for what it is done to. GET gives its form, and POST does it.
type action struct {
	route     string
	api       string // the route in the API, if that serves another action too
	label     string
	primary   bool // it gets work moving
	grave     bool // it ends work for good
	unlimited bool // the use case refuses a token with limits, so such a token is not offered it
	// home is the page of what it is done to.
	home func(name string) string
	// prepare adds to the form.
	prepare func(*visit, *form) error
	run     func(v *visit, fields url.Values) (page, error)

	// These come from the OpenAPI document.
	scope         client.Scope
	title, detail string
}

// button leads to the form of an action.
type button struct {
	Route, Label, URL string
	Grave, Primary    bool
}

// form asks for an action's reason, and whatever else it takes.
type form struct {
	button
	Title, Detail string
	Subject       string
	Warnings      []string
	Forcible      bool              // force would make a difference
	Selector      client.Selector   // of an action on the DLQ
	Named         []client.Delivery // those that Selector picks, or the latest of them
	Unnamed       int               // the rest
	DeadBefore    client.Time       // of a dismissal: just after the last death that Subject counts
	Values        url.Values
	FormKey, Back string
	Problem       *client.Error

	// Shown stands for the facts on which the operator decides. It comes back with the form, which is refused if they are others by then.
	Shown string
	now   string // says those facts, for that refusal
}

// shownField is the hidden field that has a form's Shown.
const shownField = "shown"

func (c *console) addActions() {
	for _, a := range slices.Concat(c.deliveryActions(), c.eventActions(), c.dlqActions(), c.redriveActions(), c.catalogActions(), c.tenantActions()) {
		op := c.operation(strings.ReplaceAll(cmp.Or(a.api, a.route), "/", "-"))
		a.scope, a.title, a.detail = client.Scope(scopeOf(op)), cmp.Or(a.title, op.Summary), cmp.Or(a.detail, op.Description)
		c.actions[a.route] = a
		c.guarded("GET /"+a.route, c.authorised(a, a.ask))
		c.open("POST /"+a.route, c.submitted(c.authorised(a, func(v *visit) (page, error) { return c.perform(v, a) })))
	}
}

func (c *console) authorised(a *action, h handler) handler {
	return func(v *visit) (page, error) {
		if err := v.who.Needs(a.scope); err != nil && v.earlierSession { // another token may still get the form back
			return signInPage(v, new(c.problem(v, err))), nil
		} else if err != nil {
			return page{}, err
		}
		v.name = take(v.query, "id")
		return h(v)
	}
}

func (a *action) ask(v *visit) (page, error) {
	f, err := a.form(v)
	return f.page(), err
}

func (a *action) form(v *visit) (form, error) {
	f := form{button: a.button(v.name), Title: a.title, Detail: a.detail, Subject: v.name, Values: url.Values{}, FormKey: v.formKey, Back: a.home(v.name)}
	err := a.prepare(v, &f)
	return f, err
}

func (f form) page() page { return page{template: "action", Title: f.Title, Data: f} }

// perform gives the form back if the action is refused, so that nothing which was typed is lost.
func (c *console) perform(v *visit, a *action) (page, error) {
	shown := take(v.posted, shownField)
	f, err := a.form(v)
	switch {
	case err != nil || v.earlierSession:
		f.Shown = shown // what has changed meanwhile is still to be found out
		err = cmp.Or(err, errEarlierSession)
	case shown != "" && shown != f.Shown:
		err = refuse.With(client.CodeWrongState, "nothing was done, since this has changed after the form was opened. %s", f.now)
	default:
		var done page
		v.shown = f.Shown
		if done, err = a.run(v, maps.Clone(v.posted)); err == nil {
			return done, nil
		}
	}
	f.Values, f.Problem = v.posted, new(c.problem(v, err))
	return f.page().withStatus(f.Problem.Status), nil
}

func (a *action) button(name string) button {
	return button{Route: a.route, Label: a.label, URL: link("/"+a.route, "id", name), Grave: a.grave, Primary: a.primary}
}

// offer is an action, and whether the state of things allows it.
type offer struct {
	route   string
	allowed bool
}

// buttons returns those of the offers that the caller may take up.
func (c *console) buttons(v *visit, name string, offers ...offer) (list []button) {
	for _, o := range offers {
		if a := c.actions[o.route]; o.allowed && v.who.Has(a.scope) && (!a.unlimited || v.unlimited()) {
			list = append(list, a.button(name))
		}
	}
	return list
}

// taking reads an action's fields as the API reads its body.
func taking[In any](run func(*visit, In) (page, error)) func(*visit, url.Values) (page, error) {
	return func(v *visit, fields url.Values) (page, error) {
		in, err := strict.DecodeValues[In](fields)
		if err != nil {
			return page{}, err
		}
		return run(v, in)
	}
}

// under is the home of things that are named in a path.
func under(section string) func(string) string {
	return func(name string) string { return section + "/" + url.PathEscape(name) }
}
