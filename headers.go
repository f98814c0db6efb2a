package ratelimiter

import (
	"fmt"
	"math"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/store"
)

// The header formats, in the order of their keywords.
const (
	spring = iota
	github
	ietf
	hidden
)

// The largest integer of a structured header (RFC 9651).
const largestInteger = 999999999999999

// Header names are in Go's canonical form, so that they can index an http.Header directly.
type headerStyle struct {
	format    int
	counts    bool // it has a header for the tokens remaining
	remaining string
	rate      string
	burst     string
	cost      string
}

// limitHeaders holds every name under which some middleware of this plugin describes a limit.
var (
	limitHeadersMu sync.RWMutex
	limitHeaders   = map[string]bool{"X-Ratelimit-Limit": true, "X-Ratelimit-Reset": true, "Ratelimit": true, "Ratelimit-Policy": true}
)

func (v *validator) headerStyle(options *Headers) *headerStyle {
	if options == nil {
		options = new(Headers)
	}
	v.known("headers.", options.Unknown, reflect.TypeOf(Headers{}))
	style := &headerStyle{format: v.keyword("headers.format", options.Format, []string{"spring", "github", "ietf-draft-10"})}
	style.counts = style.format != ietf
	taken := map[string]bool{"Retry-After": true, "Content-Type": true}
	style.remaining = v.springName(style, taken, given{"headers.remaining", options.Remaining}, "X-Ratelimit-Remaining")
	style.rate = v.springName(style, taken, given{"headers.replenishRate", options.ReplenishRate}, "X-Ratelimit-Replenish-Rate")
	style.burst = v.springName(style, taken, given{"headers.burstCapacity", options.BurstCapacity}, "X-Ratelimit-Burst-Capacity")
	style.cost = v.springName(style, taken, given{"headers.requestedTokens", options.RequestedTokens}, "X-Ratelimit-Requested-Tokens")
	return style
}

func (v *validator) springName(style *headerStyle, taken map[string]bool, rename given, name string) string {
	if rename.text != "" {
		name = v.responseHeaderName(rename.option, rename.text)
		if style.format != spring {
			v.reject(rename.option, rename.text, "only spring headers can be renamed; expected headers.format to be spring")
		}
	}
	if taken[name] {
		v.reject("headers", name, "another header has this name; expected one of its own")
	}
	taken[name] = true
	limitHeadersMu.Lock()
	defer limitHeadersMu.Unlock()
	limitHeaders[name] = true
	return name
}

func describeTier(t *tier, limitName string, plan *store.Plan, window bool) {
	span := plan.Period
	if !window && plan.Burst > 0 {
		span = math.Max(1, math.Round(plan.Burst*plan.Period/plan.Rate))
	}
	t.item = strconv.Quote(limitName)
	t.rate = []string{strconv.FormatFloat(plan.Rate*clock.Second/plan.Period, 'f', -1, 64)}
	t.burst = []string{strconv.FormatInt(int64(plan.Burst), 10)}
	t.cost = []string{strconv.FormatInt(int64(plan.Cost), 10)}
	t.policy = fmt.Sprintf("%s;q=%.0f;w=%d", t.item, math.Min(plan.Burst, largestInteger), seconds(span))
}

// seconds rounds a span of the clock up to whole seconds.
func seconds(span float64) int64 {
	if span <= 0 {
		return 0
	}
	if span >= largestInteger*clock.Second {
		return largestInteger
	}
	return int64(math.Ceil(span / clock.Second))
}

func describeGitHub(header http.Header, t *tier, c *store.Charge) {
	reset := float64(time.Now().UnixMicro()) + c.Reset
	if algorithms[c.Plan.Algorithm] == fixedWindow {
		// The reset was worked out a moment ago and on Redis's clock, which must not move the window's end.
		windows := math.Round(reset / c.Plan.Period)
		if c.Reset == 0 { // no store was asked
			windows = math.Ceil(reset / c.Plan.Period)
		}
		reset = windows * c.Plan.Period
	}
	header["X-Ratelimit-Limit"] = t.burst
	header["X-Ratelimit-Reset"] = []string{strconv.FormatInt(seconds(reset), 10)}
}

func describeIETF(p *policy, header http.Header, first, tightest *store.Charge) {
	policies := ""
	states := ""
	for c := first; c != nil; c = c.Next {
		if c.Plan.DryRun {
			continue
		}
		t := p.tiers[c.Plan.ID]
		policies += ", " + t.policy
		if c.Left < 0 {
			continue // not known
		}
		left := int64(c.Left)
		if left > largestInteger {
			left = largestInteger
		}
		// The draft wants no reset later than Retry-After.
		reset := c.Reset
		if tightest.Refused && reset > tightest.Retry {
			reset = tightest.Retry
		}
		states += ", " + t.item + ";r=" + strconv.FormatInt(left, 10)
		if c.Plan.Burst > 0 {
			states += ";t=" + strconv.FormatInt(seconds(reset), 10)
		}
	}
	header["Ratelimit-Policy"] = []string{policies[2:]}
	if states != "" {
		header["Ratelimit"] = []string{strings.TrimPrefix(states, ", ")}
	}
}

// dropLimitHeaders removes what an earlier middleware said of its own limit.
func dropLimitHeaders(header http.Header) {
	limitHeadersMu.RLock()
	defer limitHeadersMu.RUnlock()
	for name := range header {
		if limitHeaders[name] {
			delete(header, name)
		}
	}
}
