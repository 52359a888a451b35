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
	Next    string
	Problem string
	// SignedInAs keeps a link with a token in it from replacing a session unasked.
	SignedInAs string
}

func (c *console) addSignIn() {
	c.open("GET /sign-in", func(v *visit) (page, error) { return signInPage(v, ""), nil })
	c.open("POST /sign-in", c.signIn)
	c.guarded("POST /sign-out", c.signOut)
}

func toSignIn(v *visit) page {
	if v.URL.Path == "/sign-out" || v.URL.RequestURI() == "/" {
		return redirect("/sign-in", "")
	}
	return redirect(link("/sign-in", "next", v.URL.RequestURI()), "")
}

func signInPage(v *visit, problem string) page {
	return page{template: "sign-in", Title: "Sign in", Bare: true, Data: signInForm{v.query.Get("next"), problem, v.who.Name}}
}

func (c *console) signIn(v *visit) (page, error) {
	form, err := v.readForm(limit.Header)
	if err != nil {
		return page{}, err
	}
	secret, err := c.Tokens.SignIn(v.ctx, strings.TrimSpace(form.Get("token")))
	if err != nil {
		problem := c.problem(v, err)
		if problem.Code == client.CodeUnauthenticated {
			problem.Detail = "That token is not this server's, or has been revoked."
		}
		return signInPage(v, problem.Detail).withStatus(problem.Status), nil
	}
	v.setCookie(sessionCookie, secret, limit.Session)
	return redirect(cmp.Or(ownPath(v.query.Get("next")), "/"), ""), nil
}

// ownPath returns an address if it cannot lead to another site. Browsers read a backslash as a slash.
func ownPath(address string) string {
	if _, err := url.Parse(address); err != nil || !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") || strings.Contains(address, `\`) {
		return ""
	}
	return address
}

func (c *console) signOut(v *visit) (page, error) {
	_, err := v.readOwnForm(limit.Header)
	if err == nil {
		err = c.Tokens.SignOut(v.ctx, v.cookie(sessionCookie))
	}
	if err != nil {
		return page{}, err
	}
	v.dropCookie(sessionCookie)
	return redirect("/sign-in", ""), nil
}

// readOwnForm is readForm for a form that must have been given to this session.
func (v *visit) readOwnForm(size int64) (url.Values, error) {
	form, err := v.readForm(size)
	if err == nil && subtle.ConstantTimeCompare([]byte(take(form, formKeyField)), []byte(v.formKey)) != 1 {
		return nil, refuse.With(client.CodeForbidden, "this form is from an earlier session or from another site; load it again")
	}
	return form, err
}
