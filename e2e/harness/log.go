package harness

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// LogLine is one entry of Traefik's log.
type LogLine struct {
	Level   string // debug, info, warn or error; empty for output that is no log entry, such as a panic
	Message string // followed by the entry's error, if it has one
	Plugin  bool   // printed by a plugin, not by Traefik
}

// LogLines returns the entries with one of the given levels, or all entries if none is given.
func (g *Gateway) LogLines(levels ...string) []LogLine {
	var lines []LogLine
	for text := range strings.Lines(g.Log()) {
		if line := parseLogLine(text); len(levels) == 0 || slices.Contains(levels, line.Level) {
			lines = append(lines, line)
		}
	}
	return lines
}

// Logged returns the messages at a level that hold the given text.
func (g *Gateway) Logged(level, text string) []string {
	var messages []string
	for _, line := range g.LogLines(level) {
		if strings.Contains(line.Message, text) {
			messages = append(messages, line.Message)
		}
	}
	return messages
}

func parseLogLine(text string) LogLine {
	// Traefik 2 writes "msg" and "warning", Traefik 3 "message" and "warn".
	var entry struct{ Level, Message, Msg, Error, Plugin string }
	if json.Unmarshal([]byte(text), &entry) != nil {
		// Traefik 2 logs its first line before it has set the format.
		_, rest, _ := strings.Cut(text, " level=")
		level, _, _ := strings.Cut(rest, " ")
		return LogLine{Level: level, Message: strings.TrimSpace(text)}
	}
	return LogLine{
		Level:   strings.TrimSuffix(entry.Level, "ing"),
		Message: strings.TrimSpace(cmp.Or(entry.Message, entry.Msg) + " " + entry.Error),
		Plugin:  entry.Plugin != "",
	}
}
