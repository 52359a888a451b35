package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/schedule"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/strict"
)

// Config is the config file. The entries of its first three lists have the fields of queue/set, provider/set and schedule/set.
type Config struct {
	Queues     []client.QueueSettings      `json:"queues,omitzero"`
	Providers  []client.ProviderSettings   `json:"providers,omitzero"`
	Schedules  []client.SetScheduleRequest `json:"schedules,omitzero"`
	Connectors []ConnectorSettings         `json:"connectors,omitzero"`
	Sources    []SourceSettings            `json:"sources,omitzero"`
}

// LoadConfig reads and checks a config file, for a server with these --allow-target
// ranges. An error names the line and the key.
func LoadConfig(path string, allowTargets []netip.Prefix) (Config, error) {
	text, err := readText(path)
	if err != nil {
		return Config{}, err
	}
	config, err := parseConfig(path, text, allowTargets)
	return config, withLookalike(err, text)
}

func parseConfig(path, text string, allowTargets []netip.Prefix) (Config, error) {
	root, err := readYAML(path, text)
	if err != nil || root == nil {
		return Config{}, err
	}
	config, err := decodeConfig(root, allowTargets)
	if refusal := refuse.As(err); refusal != nil {
		return config, fmt.Errorf("%s, line %d: %s", path, lineOf(root, refusal.Field), refusal.Detail)
	} else if err != nil {
		return config, yamlError(path, err)
	}
	return config, nil
}

// readYAML returns the file's one document, or nil if it has none.
func readYAML(path, text string) (*yaml.Node, error) {
	var root *yaml.Node
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, yamlError(path, err)
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("%s, line %d: a second document begins; put all queues in one list", path, document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func yamlError(path string, err error) error {
	text := strings.NewReplacer("yaml: ", "", "unmarshal errors:\n  ", "").Replace(err.Error())
	const hint = "; check the indentation near there, and quote any value that begins with * or >, or has ${...} inside [ ] or { }"
	switch {
	case strings.Contains(text, "did not find expected"):
		text += hint
	case strings.Contains(text, "cannot start any token"):
		text += hint + "; indent with spaces, never with tabs"
	}
	return fmt.Errorf("%s, %s", path, text)
}

func decodeConfig(root *yaml.Node, allowTargets []netip.Prefix) (config Config, err error) {
	if err := cmp.Or(quotePayloads(root), expandAll(root, "")); err != nil {
		return config, err
	}
	var tree any
	if err := root.Decode(&tree); err != nil {
		return config, err
	}
	if config, err = strict.DecodeText[Config](tree); err != nil {
		return config, err
	}
	targets, _, err := openEdges(config, allowTargets, slog.New(slog.DiscardHandler))
	if err != nil {
		return config, err
	}
	return config, cmp.Or(
		resolveAll("queue", config.Queues, func(q *client.QueueSettings) (name string, err error) {
			*q, err = catalog.Resolve(*q, targets)
			return q.Name, err
		}),
		resolveAll("provider", config.Providers, func(p *client.ProviderSettings) (name string, err error) {
			*p, err = catalog.ResolveProvider(*p)
			return p.Name, err
		}),
		resolveAll("schedule", config.Schedules, func(s *client.SetScheduleRequest) (name string, err error) {
			if s.Payload, err = unquotePayload(s.Payload); err == nil {
				*s, err = schedule.Resolve(*s)
			}
			return s.Name, err
		}),
	)
}

func resolveAll[Settings any](noun string, list []Settings, resolve func(*Settings) (name string, err error)) error {
	seen := map[string]bool{}
	for i := range list {
		name, err := resolve(&list[i])
		if err == nil && seen[name] {
			err = refuse.Invalid("name", "is %s, like that of an earlier %s", name, noun)
		}
		if err != nil {
			return refuse.Below(fmt.Sprintf("%ss[%d]", noun, i), err)
		}
		seen[name] = true
	}
	return nil
}

// lineOf returns the line of a field such as queues[1].retry.base, or else of its nearest parent.
func lineOf(node *yaml.Node, field string) int {
	for i, child := range node.Content {
		step, value := "["+strconv.Itoa(i)+"]", child
		if node.Kind == yaml.MappingNode {
			if i%2 == 1 {
				continue
			}
			step, value = child.Value, node.Content[i+1]
			if strings.HasPrefix(field, "[") {
				step = "[" + step + "]" // a key of digits is written like an index
			}
		}
		switch rest, ok := strings.CutPrefix(field, step); {
		case ok && rest == "":
			return child.Line
		case ok && (rest[0] == '.' || rest[0] == '['):
			return lineOf(value, strings.TrimPrefix(rest, "."))
		}
	}
	return node.Line
}
