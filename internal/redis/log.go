package redis

import (
	"log"
	"regexp"
	"strings"
	"time"
)

const (
	linesPerMinute = 20
	maxCauseLength = 300
)

// Redis repeats the arguments of a command that it does not know, and names a key that it forbids.
var echoed = regexp.MustCompile(`(?s), with args beginning with.*|\S+:1:\S+:[0-9A-Za-z+/]{12}\S*`)

// logBudget keeps a lasting or flapping fault from flooding the log.
type logBudget struct {
	since time.Time
	last  time.Time
	lines int
}

// spend reports whether a change of state may be logged.
func spend(b *logBudget) bool {
	if time.Since(b.since) > time.Minute {
		b.since = time.Now()
		b.lines = 0
	}
	if b.lines >= linesPerMinute {
		return false
	}
	b.lines++
	b.last = time.Now()
	return true
}

// due reports whether it is time to mention a lasting fault again.
func due(b *logBudget) bool {
	if time.Since(b.last) < time.Minute {
		return false
	}
	return spend(b)
}

// reportError records a fault that cost some calls but leaves the server in use.
func reportError(c *Client, s *server, what string, cause error) {
	s.stats.Errors++
	if due(&c.notices) {
		log.Printf("ratelimiter: Redis %s %s: %s", s.addr, what, redact(c, cause))
	}
}

func redact(c *Client, cause error) string {
	text := echoed.ReplaceAllString(cause.Error(), "...")
	for _, password := range []string{c.settings.Login.Password, c.settings.SentinelLogin.Password} {
		if password != "" {
			text = strings.ReplaceAll(text, password, "***")
		}
	}
	if len(text) > maxCauseLength {
		text = text[:maxCauseLength]
	}
	return strings.Join(strings.Fields(text), " ")
}
