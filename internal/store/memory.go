package store

func decideInMemory(s *Store, first *Charge, now float64) Verdict {
	t := s.Table
	t.mu.Lock()
	defer t.mu.Unlock()
	verdict := Allowed
	allFit := true
	for c := first; c != nil; c = c.Next {
		find(t, c)
		c.Refused = !step(s, c, now, c.Plan.Cost)
		if c.Refused {
			allFit = false
			if !c.Plan.DryRun {
				verdict = Refused
			}
		}
	}
	for c := first; c != nil; c = c.Next {
		if c.Refused {
			if c.entry != nil && c.entry.id != "" {
				protect(t, c.entry, now+c.Retry)
			}
		} else if allFit || verdict == Allowed && !c.Plan.DryRun {
			save(t, c, now)
		} else {
			step(s, c, now, 0) // what the client is told must not show a charge
		}
	}
	return verdict
}

// step runs the algorithm on a copy of the stored bucket.
func step(s *Store, c *Charge, now, take float64) bool {
	e := c.entry
	if e == nil || e.fullAt <= now {
		c.Amount = 0
		c.Stamp = 0
		c.Past = nil
	} else {
		if e.view != nil {
			inherit(s, e)
		}
		c.Amount = e.amount
		c.Stamp = e.stamp
		c.Past = e.past
		// Another request may have read the clock later and taken the lock first.
		if now < c.Stamp {
			now = c.Stamp
		}
	}
	taken := s.Algorithms[c.Plan.Algorithm].Step(c, now, take)
	c.Stamp = now
	return taken
}

func save(t *Table, c *Charge, now float64) {
	e := c.entry
	if e == nil || e.id == "" {
		e = obtain(t, c.id, now)
	}
	e.amount = c.Amount
	e.stamp = c.Stamp
	e.past = c.Past
	e.view = nil
	e.fullAt = c.Stamp + c.Reset
	if c.Reset < c.Plan.Keep {
		e.fullAt = c.Stamp + c.Plan.Keep
	}
}

// inherit carries on from what Redis last said of a bucket, so that an outage grants no fresh burst.
func inherit(s *Store, e *entry) {
	v := e.view
	c := new(Charge)
	c.Plan = v.plan
	s.Algorithms[v.plan.Algorithm].Step(c, v.heardAt, v.plan.Burst-v.left)
	e.amount = c.Amount
	e.stamp = v.heardAt
	e.past = c.Past
	e.view = nil
}
