package scalar

import (
	"errors"
	"fmt"
	"strings"
)

const longestSuggestible = 64

// Keyword returns the index of text among names, whatever its case.
func Keyword(text string, names []string) (int, error) {
	text = strings.TrimSpace(text)
	for i, name := range names {
		if strings.EqualFold(text, name) {
			return i, nil
		}
	}
	expected := "expected one of " + strings.Join(names, ", ")
	if name := nearest(text, names); name != "" {
		return 0, fmt.Errorf("did you mean %s? (%s)", name, expected)
	}
	return 0, errors.New(expected)
}

// nearest returns the name that text most likely misspells, or "".
func nearest(text string, names []string) string {
	if len(text) > longestSuggestible {
		return ""
	}
	text = strings.ToLower(text)
	best := ""
	bestDistance := len(text)/2 + 1
	for _, name := range names {
		lower := strings.ToLower(name)
		distance := editDistance(text, lower)
		if distance > 3 && len(text) > 2 && strings.HasPrefix(lower, text) {
			distance = 2
		}
		if distance < bestDistance {
			best = name
			bestDistance = distance
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		diagonal := row[0]
		row[0] = i
		for j := 1; j <= len(b); j++ {
			best := diagonal
			if a[i-1] != b[j-1] {
				best++
			}
			if row[j]+1 < best {
				best = row[j] + 1
			}
			if row[j-1]+1 < best {
				best = row[j-1] + 1
			}
			diagonal = row[j]
			row[j] = best
		}
	}
	return row[len(b)]
}
