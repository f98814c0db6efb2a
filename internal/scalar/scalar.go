// Package scalar reads option values the way people type them. Its errors say what was expected.
package scalar

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// MaxWhole is the largest count that a float64, and so Lua, holds exactly.
const MaxWhole = 1<<53 - 1

const day = 24 * time.Hour

var (
	decimal   = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
	days      = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)d([^+-]*)$`)
	unitSpace = regexp.MustCompile(`([a-zA-Z])\s+|\s+([a-zA-Z]+)\s*`)
	token     = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")
)

// Number reads a decimal number. A leading zero does not make it octal.
func Number(text string) (float64, error) {
	text = strings.TrimSpace(text)
	if decimal.MatchString(text) {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return number, nil
		}
	}
	if strings.Contains(text, ",") {
		return 0, errors.New("expected a number without a comma, which could mark decimals or thousands: write 1.5 or 1500")
	}
	return 0, errors.New("expected a number without a unit or suffix, such as 10, 0.5 or 1e6")
}

// Whole reads a whole number from least to most.
func Whole(text string, least, most float64) (float64, error) {
	number, err := Number(text)
	if err != nil {
		return 0, err
	}
	if number < least || number > most || number != float64(int64(number)) {
		return 0, fmt.Errorf("expected a whole number from %.0f to %.0f", least, most)
	}
	return number, nil
}

// Bool reads true or false. Traefik hands over a typed boolean as 1 or 0.
func Bool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "1", "yes", "on":
		return true, nil
	case "false", "0", "no", "off":
		return false, nil
	}
	return false, errors.New("expected true or false")
}

// Duration reads a Go duration, which may start with days, or a bare number of seconds, from 1 ms to most.
func Duration(text string, most time.Duration) (time.Duration, error) {
	text = unitSpace.ReplaceAllString(strings.TrimSpace(text), "${1}${2}")
	if strings.HasSuffix(text, "M") {
		return 0, errors.New("a capital M could mean minutes or months: expected m for minutes, or days such as 30d")
	}
	nanoseconds, ok := parseDuration(strings.ToLower(text))
	if !ok {
		return 0, errors.New("expected a duration such as 500ms, 10s, 5m, 1h or 7d")
	}
	if nanoseconds < float64(time.Millisecond) || nanoseconds > float64(most) {
		longest := most.String()
		if most >= day {
			longest = fmt.Sprintf("%dd", int64(most/day))
		}
		return 0, fmt.Errorf("expected a duration from 1ms to %s (a bare number is seconds)", longest)
	}
	return time.Duration(nanoseconds).Round(time.Microsecond), nil
}

func parseDuration(text string) (float64, bool) {
	if seconds, err := Number(text); err == nil {
		return seconds * float64(time.Second), true
	}
	nanoseconds := 0.0
	if match := days.FindStringSubmatch(text); match != nil {
		count, _ := Number(match[1])
		nanoseconds = count * float64(day)
		if text = match[2]; text == "" {
			return nanoseconds, true
		}
	}
	rest, err := time.ParseDuration(text)
	ok := err == nil
	return nanoseconds + float64(rest), ok
}

// List splits items at commas, trims them and drops the empty ones.
func List(items []string) []string {
	var list []string
	for _, item := range strings.Split(strings.Join(items, ","), ",") {
		if item = strings.TrimSpace(item); item != "" {
			list = append(list, item)
		}
	}
	return list
}

// IsToken reports whether text can be the name of a header, a cookie or a method.
func IsToken(text string) bool {
	return token.MatchString(text)
}
