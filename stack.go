package ratelimiter

import (
	"github.com/ratelimiter/ratelimiter/internal/redis"
	"github.com/ratelimiter/ratelimiter/internal/store"
)

// markSharedSources has the buckets of stacked limits meet on one node of a Cluster: they are
// grouped by the key sources that all limits have. Trying a limit must not move the enforced
// buckets, so if it would, the dry runs are set apart, with a group and a call of their own.
func markSharedSources(limits []*limit) {
	var enforced, trials []*limit
	for _, l := range limits {
		if l.dryRun {
			trials = append(trials, l)
		} else {
			enforced = append(enforced, l)
		}
	}
	amongAll := markCommon(limits)
	if markCommon(enforced) > amongAll {
		markCommon(trials)
		for _, l := range trials {
			l.apart = true
		}
	}
}

// markCommon marks and counts the sources that all of these limits have.
func markCommon(limits []*limit) int {
	uses := map[string]int{}
	for _, l := range limits {
		for _, s := range l.sources {
			n := uses[s.id] + 1
			uses[s.id] = n
		}
	}
	common := map[string]bool{}
	for _, l := range limits {
		for _, s := range l.sources {
			s.shared = uses[s.id] == len(limits)
			if s.shared {
				common[s.id] = true
			}
		}
	}
	return len(common)
}

// setApart keeps a dry run's charge for a later call, if Redis is a Cluster.
func setApart(j *job, c *store.Charge, group string) bool {
	s := j.limiter.store
	if s.Redis == nil || !redis.IsCluster(s.Redis) {
		return false
	}
	if j.trials == nil {
		j.trials = &store.Request{Store: s, Group: group}
		j.trials.Caller = j
		j.unusual = true
	}
	c.Next = j.trials.First
	j.trials.First = c
	j.trials.Charges++
	return true
}

// mergeTrials has the store decide the dry runs of a request that passes, and reports false until it has.
// Then r holds the verdict of the enforced limits and the charges of both kinds.
func mergeTrials(j *job, r *store.Request) bool {
	trials := j.trials.First
	if r == j.trials {
		r.First = j.charges.First
		r.Verdict = store.Allowed
	} else if j.status == 0 && r.Verdict == store.Allowed && store.Follow(j.trials, r) {
		go submitTrials(j) // the stage that calls this must never wait for the store
		return false
	}
	for trials != nil {
		c := trials
		trials = c.Next
		c.Next = r.First
		r.First = c
	}
	return true
}

func submitTrials(j *job) {
	j.limiter.inbox <- j.trials
}
