package jq

import (
	"strings"
	"testing"
)

func TestRewrite(t *testing.T) {
	for _, c := range []struct{ expression, payload, want string }{
		{`.to |= "+1" + .`, `{"to":"555", "id":9007199254740993123, "price":1.10, "tiny":1e-400, "é":"<&>"}`, `{"id":9007199254740993123,"price":1.10,"tiny":1e-400,"to":"+1555","é":"<&>"}`},
		{`.id += 1`, `{"id":99999999999999999999}`, `{"id":100000000000000000000}`},
		{`.a = 1`, `{"b":2, "a":1}`, ``},
		{`select(.a)`, `{}`, ``},
		{`.a = env.HOME`, `{}`, `{"a":null}`},
		{`.typo`, `{"a":1}`, `whole payload`},
		{`.a`, `{"a":1}`, `whole payload`},
		{`.[]`, `[1,2]`, `more than one`},
		{`.a + 1`, `{"a":"text"}`, `cannot add`},
		{`.b = 1`, `{"a":1,"a":2}`, `key twice`},
		{`.b = 1`, `{"a":"\ud83d"}`, `not Unicode`},
	} {
		program, err := Compile(c.expression)
		if err != nil {
			t.Fatal(err)
		}
		got, err := program.Rewrite(t.Context(), []byte(c.payload))
		if err == nil && string(got) != c.want || err != nil && (c.want == "" || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s on %s gives %s, %v", c.expression, c.payload, got, err)
		}
	}
}

func TestSpacingDoesNotMakeAnotherCorrection(t *testing.T) {
	ids := map[string]bool{}
	for _, expression := range []string{`.a|="x"+.`, " .a |= \"x\" + . # again\n", `.a|="x "+.`} {
		program, err := Compile(expression)
		if err != nil {
			t.Fatal(err)
		}
		ids[program.ID] = true
	}
	if len(ids) != 2 {
		t.Errorf("the ids are %v", ids)
	}
}

func TestExcerptsShowWhereLongPayloadsDiffer(t *testing.T) {
	long := strings.Repeat("é", 5000)
	before, after := Excerpts([]byte(`{"z":"`+long+`", "m":"old", "a":"`+long+`"}`), []byte(`{"a":"`+long+`","m":"new","z":"`+long+`"}`))
	if !strings.Contains(before, `"m":"old"`) || !strings.Contains(after, `"m":"new"`) || len(before) > 210 {
		t.Errorf("got %s and %s", before, after)
	}
}
