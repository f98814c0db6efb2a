package ratelimiter

import (
	"net/http"

	"github.com/ratelimiter/ratelimiter/internal/redis"
	"github.com/ratelimiter/ratelimiter/internal/store"
)

// stack says how the buckets of several limits meet on one node of a Cluster:
// they are grouped by the key sources that all of the limits have.
type stack struct {
	common []*source

	// Trying a limit must not move the enforced buckets. If it would, the dry runs get a group and a call of their own.
	trialsApart bool
	trialCommon []*source
}

func newStack(limits []*limit) *stack {
	var enforced, trials []*limit
	for _, l := range limits {
		if l.dryRun {
			trials = append(trials, l)
		} else {
			enforced = append(enforced, l)
		}
	}
	s := &stack{common: commonSources(limits)}
	if common := commonSources(enforced); len(common) > len(s.common) {
		s.common = common
		s.trialsApart = true
		s.trialCommon = commonSources(trials)
	}
	return s
}

func commonSources(limits []*limit) []*source {
	uses := map[string]int{}
	var common []*source
	for _, l := range limits {
		for _, s := range l.sources {
			n := uses[s.id] + 1
			uses[s.id] = n
			if n == len(limits) {
				common = append(common, s)
			}
		}
	}
	return common
}

func decideStack(p *policy, s *store.Store, r *http.Request, first *store.Charge) store.Verdict {
	group, _ := keyOf(p, p.stack.common, r)
	if p.stack.trialsApart && s.Redis != nil && redis.IsCluster(s.Redis) {
		return decideApart(p, s, r, first, group)
	}
	return store.Decide(s, first, group, store.Now())
}

// decideApart asks about the dry runs only for a request that passes.
func decideApart(p *policy, s *store.Store, r *http.Request, first *store.Charge, group string) store.Verdict {
	var all []*store.Charge
	for c := first; c != nil; c = c.Next {
		all = append(all, c)
	}
	verdict := store.Allowed
	if enforced := relink(all, true, false); enforced != nil {
		verdict = store.Decide(s, enforced, group, store.Now())
	}
	if trials := relink(all, false, true); trials != nil && verdict == store.Allowed {
		trialGroup, _ := keyOf(p, p.stack.trialCommon, r)
		store.Decide(s, trials, trialGroup, store.Now())
	}
	relink(all, true, true)
	return verdict
}

// relink makes a list of the chosen kinds of charges.
func relink(all []*store.Charge, enforced, trials bool) *store.Charge {
	var first *store.Charge
	for i := len(all) - 1; i >= 0; i-- {
		if c := all[i]; c.Plan.DryRun && trials || !c.Plan.DryRun && enforced {
			c.Next = first
			first = c
		}
	}
	return first
}
