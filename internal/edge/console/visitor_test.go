package console_test

import (
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/reknock/reknock/internal/testkit/servertest"
)

// visitor is a browser that runs no script, and so can live in virtual time.
type visitor struct {
	*servertest.Server
	browser *http.Client
	header  http.Header
}

var site = &url.URL{Scheme: "http", Host: "reknock.test"}

func stranger(s *servertest.Server) *visitor {
	jar, err := cookiejar.New(nil)
	s.Check(err)
	return &visitor{s, &http.Client{Transport: s.Transport(), Jar: jar}, http.Header{"Accept": {"text/html"}}}
}

func signIn(s *servertest.Server, token string) *visitor {
	s.Helper()
	v := stranger(s)
	v.open("/sign-in").submit("token", token).is(http.StatusOK, "/")
	return v
}

// shown is the page that a request has led to.
type shown struct {
	*goquery.Document
	v       *visitor
	status  int
	address string
	header  http.Header
	// first is the answer to the request itself, before any redirect.
	first http.Header
}

func (v *visitor) send(method, address string, form url.Values) shown {
	v.Helper()
	request, err := http.NewRequestWithContext(v.Context(), method, site.String()+address, strings.NewReader(form.Encode()))
	v.Check(err)
	maps.Copy(request.Header, v.header)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.browser.Do(request)
	v.Check(err)
	defer response.Body.Close()
	document, err := goquery.NewDocumentFromReader(response.Body)
	v.Check(err)
	first := response
	for first.Request.Response != nil {
		first = first.Request.Response
	}
	return shown{document, v, response.StatusCode, strings.TrimPrefix(response.Request.URL.String(), site.String()), response.Header, first.Header}
}

func (v *visitor) open(address string) shown {
	v.Helper()
	return v.send(http.MethodGet, address, nil)
}

func (v *visitor) signedIn() bool { return v.open("/queues").address == "/queues" }

// formKey is on every page, in the form that signs out.
func (v *visitor) formKey() string {
	return v.open("/queues").Find("[name=form_key]").AttrOr("value", "")
}

func (p shown) is(status int, address string) shown {
	p.v.Helper()
	if p.status != status || address != "" && p.address != address {
		p.v.Fatalf("got %d at %s, want %d at %s: %.600s", p.status, p.address, status, address, p.text("main"))
	}
	return p
}

// texts returns the text of each match, with its white space folded.
func (p shown) texts(selector string) []string {
	return p.Find(selector).Map(func(_ int, s *goquery.Selection) string { return strings.Join(strings.Fields(s.Text()), " ") })
}

func (p shown) text(selector string) string { return strings.Join(p.texts(selector), "|") }

func (p shown) says(words ...string) shown {
	p.v.Helper()
	p.v.Contains(p.text("main"), words...)
	return p
}

func (p shown) labelled(selector, label string) *goquery.Selection {
	p.v.Helper()
	found := p.Find(selector).FilterFunction(func(_ int, s *goquery.Selection) bool { return strings.TrimSpace(s.Text()) == label })
	if found.Length() == 0 {
		p.v.Fatalf("%s has no %s called %q: %.600s", p.address, selector, label, p.text("main"))
	}
	return found.First()
}

func (p shown) follow(label string) shown {
	p.v.Helper()
	return p.v.open(p.labelled("main a", label).AttrOr("href", ""))
}

// submit sends the page's form as it is filled in, but for these names and values.
func (p shown) submit(changes ...string) shown {
	p.v.Helper()
	form := p.Find("main form.action")
	if form.Length() != 1 {
		p.v.Fatalf("%s has no form: %.600s", p.address, p.text("main"))
	}
	values := url.Values{}
	for _, field := range form.Find("input:not([type=checkbox]), input[checked], textarea").EachIter() {
		values.Set(field.AttrOr("name", ""), field.AttrOr("value", field.Text()))
	}
	for i := 0; i < len(changes); i += 2 {
		values.Set(changes[i], changes[i+1])
	}
	return p.v.send(http.MethodPost, form.AttrOr("action", ""), values)
}
