package harness

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// Metrics maps each series of a scrape, written as in the text format, to its value.
type Metrics map[string]float64

const metricsPath = "/ratelimiter-metrics"

// ServeMetrics adds a metrics middleware to the entry point "traefik". It stays through reloads.
func (g *Gateway) ServeMetrics() {
	g.t.Helper()
	g.WriteConfig("scrape.yml", fmt.Sprintf(`
http:
  routers:
    scrape: {entryPoints: [traefik], rule: 'Path(%q)', middlewares: [scrape], service: ping@internal}
  middlewares:
    scrape: {plugin: {ratelimiter: {metrics: true}}}
`, metricsPath))
	g.Await("Traefik to serve metrics", func() bool { return g.Admin(metricsPath).Status == http.StatusOK })
}

// MetricsURL returns the address at which ServeMetrics answers.
func (g *Gateway) MetricsURL() string { return "http://" + g.AdminAddr + metricsPath }

// Metrics scrapes a gateway on which ServeMetrics has been called.
func (g *Gateway) Metrics() Metrics {
	g.t.Helper()
	return Scrape(g.t, g.MetricsURL())
}

// Scrape reads metrics in Prometheus's text format.
func Scrape(t testbed.T, url string) Metrics {
	t.Helper()
	response := Do(t, NewRequest(http.MethodGet, url))
	if response.Status != http.StatusOK {
		t.Fatalf("scraping %s: status %d", url, response.Status)
	}
	metrics := Metrics{}
	for line := range strings.Lines(response.Body) {
		gap := strings.LastIndexByte(line, ' ')
		if gap < 0 || line[0] == '#' {
			continue
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(line[gap:]), 64)
		testbed.Must(t, err)
		metrics[line[:gap]] = value
	}
	return metrics
}

// Find returns the series of a name that have all the given labels, each written as "label=value".
func (m Metrics) Find(name string, labels ...string) Metrics {
	found := Metrics{}
	for series, value := range m {
		seriesName, seriesLabels, _ := strings.Cut(series, "{")
		lacks := func(label string) bool {
			key, want, _ := strings.Cut(label, "=")
			return !strings.Contains(","+seriesLabels, fmt.Sprintf(",%s=%q", key, want))
		}
		if seriesName == name && !slices.ContainsFunc(labels, lacks) {
			found[series] = value
		}
	}
	return found
}

// Sum adds up what Find returns: Sum("ratelimiter_requests_total", "middleware=api@file", "outcome=refused").
func (m Metrics) Sum(name string, labels ...string) float64 {
	sum := 0.0
	for _, value := range m.Find(name, labels...) {
		sum += value
	}
	return sum
}
