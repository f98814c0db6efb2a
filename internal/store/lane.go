package store

import (
	"github.com/ratelimiter/ratelimiter/internal/guard"
	"github.com/ratelimiter/ratelimiter/internal/redis"
)

const batchesInFlight = 1024

// queue holds the requests of all middlewares that wait for one Redis deployment.
type queue struct {
	client  *redis.Client
	lanes   []*lane
	laneOf  []int // by tag; nil unless Redis is known to be a Cluster
	version int   // of laneOf
}

// lane makes the batches for one server, so that a slow one holds up no other.
type lane struct {
	waiting []*Request
	charges int         // of those
	mixed   bool        // they may not all go in one call
	wake    chan bool   // has a value if waiting has; closing it ends the lane
	sent    chan *batch // from the stage that sends to the one that settles
}

var queues = map[*redis.Client]*queue{}

func addQueue(client *redis.Client) *queue {
	q := &queue{client: client, lanes: make([]*lane, redis.TagCount)}
	queues[client] = q
	return q
}

func addLane(q *queue, index int) *lane {
	ln := &lane{wake: make(chan bool, 1), sent: make(chan *batch, batchesInFlight)}
	q.lanes[index] = ln
	go runLaneStage(sendBatches, q, ln)
	go runLaneStage(settleBatches, q, ln)
	return ln
}

// reroute follows a change of topology, and ends the lanes that it leaves without a tag.
func reroute(q *queue, route *redis.Route) {
	lock()
	defer unlock()
	if route.Version <= q.version {
		return
	}
	q.version = route.Version
	q.laneOf = route.Lanes
	for index := 1; index < len(q.lanes); index++ {
		if len(q.laneOf) == 0 || q.laneOf[index] != index {
			endLane(q, index)
		}
	}
}

// endLane lets a lane finish with the requests that it has.
func endLane(q *queue, index int) {
	if ln := q.lanes[index]; ln != nil {
		close(ln.wake)
		q.lanes[index] = nil
	}
}

// DropIdleLanes ends the goroutines that served clients which have been released.
func DropIdleLanes() {
	lock()
	defer unlock()
	for client, q := range queues {
		if !redis.Released(client) {
			continue
		}
		delete(queues, client)
		for index := range q.lanes {
			endLane(q, index)
		}
	}
}

// runLaneStage starts a stage again after a panic, which costs the requests in hand a fallback.
func runLaneStage(stage func(*queue, *lane, *batch), q *queue, ln *lane) {
	for {
		inHand := new(batch)
		attemptLaneStage(stage, q, ln, inHand)
		if len(inHand.requests) == 0 {
			return
		}
		fallBack(inHand.requests)
	}
}

func attemptLaneStage(stage func(*queue, *lane, *batch), q *queue, ln *lane, inHand *batch) {
	defer guard.Survive()
	stage(q, ln, inHand)
	inHand.requests = nil
}
