package metrics_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/connector/outbox"
	"github.com/reknock/reknock/internal/edge/connector/smtp"
	"github.com/reknock/reknock/internal/server"
	"github.com/reknock/reknock/internal/testkit/manual"
	"github.com/reknock/reknock/internal/testkit/sandbox"

	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// These hold what is shipped for Prometheus and Grafana, and the page about it, against a real scrape.

func scrape(t *testing.T) (metrics string) {
	t.Helper()
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		nowhere := outbox.Settings{URL: "postgres:///app?host=/nonexistent"}
		s.Options.Config.Sources = []server.SourceSettings{{Name: "app", Outbox: nowhere}}
		s.Options.Config.Connectors = []server.ConnectorSettings{{Name: "mail", SMTP: &smtp.Settings{Endpoint: connector.Endpoint{URL: "smtp://" + sandbox.Nowhere(t)}, From: "a@example.com"}}}
		s.Restart()
		incident(s)
		metrics = s.Metrics()
	})
	return metrics
}

func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(manual.Read(t, "monitoring/grafana-dashboard.json")), &dashboard); err != nil {
		t.Fatal(err)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

var (
	metricName = regexp.MustCompile(`reknock_[a-z_]+`)
	grouping   = regexp.MustCompile(`by \(([^)]+)\)`)
	matcher    = regexp.MustCompile(`(\w+)(=~?|!=)"([^"]*)"`)
	ruleQuery  = regexp.MustCompile(`expr: (.*)`)
)

func TestEachQueryAsksForSeriesThatExist(t *testing.T) {
	metrics, queries := scrape(t), dashboardQueries(t)
	for _, found := range ruleQuery.FindAllStringSubmatch(manual.Read(t, "monitoring/prometheus-rules.yaml"), -1) {
		queries = append(queries, found[1])
	}
	for _, query := range queries {
		for _, name := range metricName.FindAllString(query, -1) {
			series := strings.Join(regexp.MustCompile(`(?m)^`+name+`[{ ].*`).FindAllString(metrics, -1), "\n")
			for _, part := range append(labelsIn(query), name) {
				if !regexp.MustCompile(`\b` + part).MatchString(series) {
					t.Errorf("%s: the metrics have no %s for %s", query, part, name)
				}
			}
		}
	}
}

// labelsIn returns a pattern for each label that a query needs, other than those that Prometheus adds.
func labelsIn(query string) (patterns []string) {
	for _, found := range grouping.FindAllStringSubmatch(query, -1) {
		for label := range strings.SplitSeq(found[1], ", ") {
			if label != "job" && label != "instance" {
				patterns = append(patterns, label+"=")
			}
		}
	}
	for _, found := range matcher.FindAllStringSubmatch(query, -1) {
		if label, value := found[1], found[3]; label != "job" {
			patterns = append(patterns, label+`="(`+strings.ReplaceAll(value, "$queue", ".*")+`)"`)
		}
	}
	return patterns
}

func TestThePageListsEachMetric(t *testing.T) {
	page, metrics := manual.Read(t, "docs/reference/metrics.md"), scrape(t)
	for _, found := range regexp.MustCompile(`# TYPE reknock_(\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !strings.Contains(page, "`"+found[1]+"`") {
			t.Errorf("the page lacks %s", found[1])
		}
	}
	for _, found := range regexp.MustCompile("(?m)^\\| `(\\w+)`").FindAllStringSubmatch(page, -1) {
		if !strings.Contains(metrics, "# TYPE reknock_"+found[1]+" ") {
			t.Errorf("there is no metric %s", found[1])
		}
	}
}

func TestPromtoolPassesTheMetricsTheRulesAndTheDashboard(t *testing.T) {
	promtool := sandbox.Promtool.OrSkip(t)
	asRules, text := filepath.Join(t.TempDir(), "dashboard.yaml"), "groups:\n- name: dashboard\n  rules:\n"
	for i, query := range dashboardQueries(t) {
		text += fmt.Sprintf("  - {record: panel_%d, expr: %q}\n", i, query)
	}
	if err := os.WriteFile(asRules, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	metrics := scrape(t)
	for _, args := range [][]string{
		{"check", "metrics"},
		{"check", "rules", manual.Path(t, "monitoring/prometheus-rules.yaml"), asRules},
		{"test", "rules", "testdata/rules.yaml"},
	} {
		cmd := exec.Command(promtool, args...)
		cmd.Stdin = strings.NewReader(metrics)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}
