package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
)

// Difference says which settings changed, for the audit trail. Of a target it names
// the fields and never their values, since any of those may be a secret.
func Difference[Settings any](before, after Settings) (string, error) {
	was, wasErr := Flatten(before)
	is, isErr := Flatten(after)
	if err := cmp.Or(wasErr, isErr); err != nil {
		return "", err
	}
	either := maps.Clone(was)
	maps.Copy(either, is)
	var changes []string
	for _, field := range slices.Sorted(maps.Keys(either)) {
		switch {
		case was[field] == is[field]:
		case strings.HasPrefix(field, "push."):
			changes = append(changes, field)
		default:
			changes = append(changes, fmt.Sprintf("%s from %s to %s", field, cmp.Or(was[field], "none"), cmp.Or(is[field], "none")))
		}
	}
	return clean.Line(strings.Join(changes, "; "), limit.Text), nil
}

// Flatten returns each part of some settings that is no object under its path, such as retry.base.
func Flatten(settings any) (map[string]string, error) {
	fields := map[string]string{}
	return fields, flatten(fields, "", settings)
}

func flatten(fields map[string]string, path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil || data[0] != '{' {
		fields[path] = strings.Trim(string(data), `"`)
		return err
	}
	var members map[string]jsontext.Value
	err = json.Unmarshal(data, &members)
	for name, member := range members {
		err = cmp.Or(err, flatten(fields, strings.TrimPrefix(path+"."+name, "."), member))
	}
	return err
}
