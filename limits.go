package ratelimiter

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"sort"
	"strings"

	"github.com/ratelimiter/ratelimiter/internal/metrics"
	"github.com/ratelimiter/ratelimiter/internal/store"
)

// algorithms lists what the option can name. The first is the default.
var algorithms = []*store.Algorithm{
	tokenBucket,
	fixedWindow,
	slidingWindow,
	leakyBucket,
}

const (
	defaultLimitName = "default"
	mostLimits       = 32
)

// A limit's name goes into a structured header, which takes printable ASCII only.
var limitName = regexp.MustCompile(`^[ -~]{1,64}$`)

// What Traefik's file provider makes of a map key that is not a string.
var lostName = regexp.MustCompile(`^<[\w.]+ Value>$`)

type limit struct {
	name      string
	sources   []*source
	algorithm int
	dryRun    bool
	own       *store.Plan            // nil if unlimited
	tiers     map[string]*store.Plan // likewise
	outcomes  *metrics.Outcomes

	inputs    []*source // its sources and, if it has tiers, the tier source; read from the end
	lastInput int
	irregular bool // a request may meet no plan, or a burst of 0
	combined  bool // it has several sources
	apart     bool // see markSharedSources
}

// tier is what the HTTP side keeps about a plan.
type tier struct {
	allowed, refused *int64
	enforced         bool
	paced            bool
	turn             float64 // if paced, the time between two requests

	// Header values. Responses share these slices: net/http replaces a header's slice or copies it to append.
	rate, burst, cost []string
	item, policy      string // for the IETF format
}

func (v *validator) limits(p *policy, config *Config, keySource []string) {
	dryRun := v.boolean("dryRun", config.DryRun, false)
	top := config.Limit
	top.KeySource = keySource
	taken := map[string]bool{}
	if len(config.Limits) == 0 || top.Numbers != (Numbers{}) || len(keySource) > 0 || top.Algorithm != "" || len(top.Tiers) > 0 {
		taken[defaultLimitName] = true
		v.limit(p, "", defaultLimitName, &top, dryRun)
	}
	if len(config.Limits) > mostLimits {
		v.fail("limits", fmt.Sprintf("got %d limits: expected at most %d", len(config.Limits), mostLimits))
		return
	}
	var names []string
	for name := range config.Limits {
		names = append(names, name)
	}
	sort.Strings(names)
	for _, name := range names {
		v.intactName("limits", name)
		if !limitName.MatchString(name) {
			v.reject("limits", name, "expected a name of 1 to 64 printable ASCII characters")
		}
		if taken[strings.ToLower(name)] {
			v.reject("limits", name, "the name is taken (letter case aside, and the top-level limit is named default); expected another")
		}
		taken[strings.ToLower(name)] = true
		options := config.Limits[name]
		if options == nil {
			options = new(Limit)
		}
		v.known("limits."+name+".", options.Unknown, reflect.TypeOf(Limit{}))
		v.limit(p, "limits."+name+".", name, options, dryRun)
	}
	markSharedSources(p.limits)
}

func (v *validator) limit(p *policy, path, name string, options *Limit, dryRun bool) {
	var algorithmNames []string
	for _, algorithm := range algorithms {
		algorithmNames = append(algorithmNames, algorithm.Name)
	}
	l := &limit{name: name}
	l.outcomes = outcomesOf(v.previous, v.middleware, name)
	l.algorithm = v.keyword(path+"algorithm", options.Algorithm, algorithmNames)
	l.dryRun = v.boolean(path+"dryRun", options.DryRun, dryRun)
	l.sources = v.sources(path+"keySource", options.KeySource, p.strategy)

	own := v.translateNumbers(path, options.Numbers)
	if own.rate.text == "" {
		v.fail(path+"rate", "missing; expected the tokens added per period, a number above 0")
	}
	l.own = v.plan(l, own)
	if len(options.Tiers) > 0 {
		v.tiers(p, l, path+"tiers", options.Tiers, own)
	}
	if v.err == nil {
		addLimit(p, l, v.middleware)
	}
}

// addLimit completes the plans of a valid limit.
func addLimit(p *policy, l *limit, middleware string) {
	algorithm := algorithms[l.algorithm]
	var plans []*store.Plan
	if l.own != nil {
		plans = append(plans, l.own)
	}
	for _, plan := range l.tiers {
		if plan != nil {
			plans = append(plans, plan)
		}
	}
	// A client may change tier, so its bucket is kept until it would be full under the slowest.
	keep := 0.0
	if len(plans) > 1 && !algorithm.Window {
		for _, plan := range plans {
			keep = math.Max(keep, plan.Burst*plan.Period/plan.Rate)
		}
	}
	scope := []string{middleware, strings.ToLower(l.name), algorithm.Name, sourceNames(l.sources)}
	for _, plan := range plans {
		plan.ID = len(p.tiers)
		plan.Keep = keep
		store.Prepare(plan, algorithm, scope)
		t := &tier{enforced: !l.dryRun, paced: algorithm.Paced, turn: plan.Cost * plan.Period / plan.Rate}
		t.allowed = &l.outcomes.Allowed
		t.refused = &l.outcomes.Refused
		if l.dryRun {
			t.refused = &l.outcomes.WouldRefuse
		}
		describeTier(t, l.name, plan, algorithm.Window)
		p.tiers = append(p.tiers, t)
	}
	l.inputs = append(l.inputs, l.sources...)
	if l.tiers != nil {
		picker := *p.tierSource
		picker.picksTier = true
		l.inputs = append(l.inputs, &picker)
	}
	l.lastInput = len(l.inputs) - 1
	l.combined = len(l.sources) > 1
	l.irregular = l.tiers != nil || l.own == nil || l.own.Burst == 0
	p.exemptCounters = append(p.exemptCounters, &l.outcomes.Exempt)
	p.limits = append(p.limits, l)
}
