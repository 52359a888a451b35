package server

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reknock/reknock/internal/base/refuse"
)

// reference matches ${NAME}, the escape $${, and a ${ that begins neither.
var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*\})?`)

// expandAll replaces ${NAME} in the values below node. That happens after parsing,
// so no character in a secret can change the file's structure.
//
// It also marks each scalar as text. The schema knows better than YAML's guesses
// whether 007 is a number, and whether a header of "no" is a boolean.
func expandAll(node *yaml.Node, field string) (err error) {
	if node.Tag == payloadTag {
		return nil
	}
	if node.Kind == yaml.ScalarNode && node.Tag != "!!null" && node.Tag != "!!merge" {
		node.Tag = "!!str"
		node.Value, err = expand(node.Value, field)
	}
	for i := 0; i < len(node.Content) && err == nil; i++ {
		child := fmt.Sprintf("%s[%d]", field, i)
		if node.Kind == yaml.MappingNode {
			child = strings.TrimPrefix(field+"."+node.Content[i-i%2].Value, ".")
		}
		err = expandAll(node.Content[i], child)
	}
	return err
}

func expand(text, field string) (expanded string, err error) {
	expanded = reference.ReplaceAllStringFunc(text, func(match string) string {
		switch match {
		case "$${":
			return "${"
		case "${":
			err = refuse.Invalid(field, "has a ${ that is not ${NAME}; write $${ for the characters themselves")
			return ""
		}
		// An empty secret is a mistake as surely as a missing one.
		name := match[2 : len(match)-1]
		value := os.Getenv(name)
		if value == "" {
			err = refuse.Invalid(field, "needs the environment variable %s, which is not set or is empty", name)
		}
		return value
	})
	return expanded, err
}
