package console

import (
	"cmp"
	"crypto/subtle"
	"net/url"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
)

// formKeyField is the hidden field of each form that changes something.
const formKeyField = "form_key"

type signInForm struct {
	URL     string
	Problem string
	// SignedInAs keeps a link with a token in it from replacing a session unasked.
	SignedInAs string
	// Carried is the form of an action that was sent without a session.
	Carried url.Values
}

func (c *console) addSignIn() {
	c.open("GET /sign-in", func(v *visit) (page, error) { return signInPage(v, nil), nil })
	c.open("POST /sign-in", c.signIn)
	c.guarded("POST /sign-out", c.signOut)
}

func toSignIn(v *visit) page {
	if v.URL.Path == "/sign-out" || v.URL.RequestURI() == "/" {
		return redirect("/sign-in", "")
	}
	return redirect(link("/sign-in", "next", v.URL.RequestURI()), "")
}

// signInPage takes a problem, or nil. With the form of an action, it is sent to that action.
func signInPage(v *visit, problem *client.Error) page {
	form := signInForm{URL: link("/sign-in", "next", v.query.Get("next")), SignedInAs: v.who.Name, Carried: v.posted}
	if v.posted != nil {
		form.URL = v.URL.RequestURI()
	}
	p := page{template: "sign-in", Title: "Sign in", Bare: true, Data: &form}
	if problem != nil {
		form.Problem, p.status = problem.Detail, problem.Status
	}
	return p
}

func (c *console) signIn(v *visit) (page, error) {
	form, err := v.readForm(limit.Header)
	if err != nil {
		return page{}, err
	} else if problem := c.beginSession(v, form.Get("token")); problem != nil {
		return signInPage(v, problem), nil
	}
	return redirect(cmp.Or(ownPath(v.query.Get("next")), "/"), ""), nil
}

func (c *console) beginSession(v *visit, token string) *client.Error {
	secret, err := c.Tokens.SignIn(v.ctx, strings.TrimSpace(token))
	if err == nil {
		c.enter(v, secret)
		err = v.signedOut
	}
	if err == nil {
		v.setCookie(sessionCookie, secret, limit.Session)
		return nil
	}
	problem := c.problem(v, err)
	if problem.Code == client.CodeUnauthenticated {
		problem.Detail = "That token is not this server's, or has been revoked."
	}
	return &problem
}

var (
	errEarlierSession = refuse.With(client.CodeForbidden, "nothing was done yet, since this form is from an earlier session; look it over, and send it again")
	errSignedOut      = refuse.With(client.CodeUnauthenticated, "your session has ended, and nothing was done; sign in, and the form comes back as you had filled it in")
	errTooLargeToKeep = refuse.With(client.CodeUnauthenticated, "your session has ended, and nothing was done; sign in in another tab, and then reload this one to get the form back")
)

// submitted reads the form of an action. If the session has ended, the form goes through the sign-in and back to its action.
func (c *console) submitted(h handler) handler {
	return func(v *visit) (page, error) {
		if err := v.readPosted(); err != nil {
			return page{}, err
		}
		v.earlierSession = !v.hasOwnKey(v.posted) || v.signedOut != nil
		if token := take(v.posted, "token"); token != "" {
			if problem := c.beginSession(v, token); problem != nil {
				return signInPage(v, problem), nil
			}
			v.earlierSession = true
		} else if v.signedOut != nil {
			return signInPage(v, new(c.problem(v, errSignedOut))), nil
		}
		return h(v)
	}
}

// readPosted reads little of a form from someone who has not signed in.
func (v *visit) readPosted() (err error) {
	if v.signedOut == nil {
		v.posted, err = v.readForm(limit.Request)
		return err
	} else if client.CodeOf(v.signedOut) != client.CodeUnauthenticated {
		return v.signedOut
	} else if v.posted, err = v.readForm(limit.Carried); client.CodeOf(err) == client.CodeTooLarge {
		return errTooLargeToKeep
	}
	return err
}

// ownPath returns an address if it cannot lead to another site. Browsers read a backslash as a slash.
func ownPath(address string) string {
	if _, err := url.Parse(address); err != nil || !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") || strings.Contains(address, `\`) {
		return ""
	}
	return address
}

func (c *console) signOut(v *visit) (page, error) {
	form, err := v.readForm(limit.Header)
	if err == nil && !v.hasOwnKey(form) {
		err = refuse.With(client.CodeForbidden, "this form is from an earlier session or from another site; load it again")
	}
	if err == nil {
		err = c.Tokens.SignOut(v.ctx, v.cookie(sessionCookie))
	}
	if err != nil {
		return page{}, err
	}
	v.dropCookie(sessionCookie)
	return redirect("/sign-in", ""), nil
}

// hasOwnKey takes the key out of a form, and reports whether it was given to this session.
func (v *visit) hasOwnKey(form url.Values) bool {
	return subtle.ConstantTimeCompare([]byte(take(form, formKeyField)), []byte(v.formKey)) == 1
}
