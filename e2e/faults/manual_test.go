package faults

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"
	"go.yaml.in/yaml/v3"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// documented returns what the first group of a pattern matches in docs/redis.md.
func documented(t *testing.T, pattern string) string {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(testbed.Root(), "docs", "redis.md"))
	testbed.Must(t, err)
	match := regexp.MustCompile(pattern).FindSubmatch(manual)
	if match == nil {
		t.Fatalf("docs/redis.md holds no %s", pattern)
	}
	return string(match[1])
}

func documentedBlock(t *testing.T, heading string) string {
	t.Helper()
	return documented(t, "(?s)# "+heading+"\n.*?```\\w*\n(.*?)```")
}

// documentedRedis returns the redis option under a heading, with pairs of texts replaced and a patient timeout.
func documentedRedis(t *testing.T, heading string, replacements ...string) string {
	t.Helper()
	var options struct{ Redis map[string]any }
	testbed.Must(t, yaml.Unmarshal([]byte(strings.NewReplacer(replacements...).Replace(documentedBlock(t, heading))), &options))
	if options.Redis["url"] == nil {
		options.Redis["timeout"] = "20s"
	}
	flow, err := json.Marshal(options.Redis)
	testbed.Must(t, err)
	return "redis: " + string(flow)
}

// grant runs the ACL command under a heading, with what the table of additions gives for each set-up.
func grant(t *testing.T, server *testbed.Redis, heading string, setups ...string) {
	t.Helper()
	command := documentedBlock(t, heading)
	for _, setup := range setups {
		command += " " + strings.ReplaceAll(documented(t, `\| `+setup+" \\| `(\\+.*?)` \\|"), `\|`, "|")
	}
	words := strings.Fields(command)
	server.Do(words[0], redis.Args{}.AddFlat(words[1:])...)
}
