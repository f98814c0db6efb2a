// Command algorithms sends the same traffic through each algorithm, and prints what became of it as an SVG picture.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/ratelimiter/ratelimiter"
)

const (
	rate   = 5
	period = 2 * time.Second
	// Times are rounded to a tick, so that each run draws the same picture.
	tick = 100 * time.Millisecond
)

// traffic is the number of requests at each tick: a burst on either side of a window's edge, a trickle, and another burst.
var traffic = map[int]int{17: 7, 23: 7, 31: 1, 36: 1, 42: 1, 47: 1, 52: 1, 70: 7}

// An event is a request passing or being refused, at a tick.
type event struct {
	tick int
	kind kind
}

type row struct {
	title, note string
	events      []event
}

func main() {
	algorithms := []string{"tokenBucket", "fixedWindow", "slidingWindow", "leakyBucket"}
	rows := make([]row, 1+len(algorithms))
	rows[0] = row{title: "Requests"}
	for at, n := range traffic {
		rows[0].events = append(rows[0].events, slices.Repeat([]event{{at, sent}}, n)...)
	}
	rows[0].note = fmt.Sprintf("%d sent", len(rows[0].events))

	start := time.Now().Truncate(period).Add(period)
	var running sync.WaitGroup
	for i, algorithm := range algorithms {
		running.Go(func() { rows[1+i] = replay(algorithm, start) })
	}
	running.Wait()
	fmt.Print(draw(rows))
}

// replay sends the traffic through the middleware in real time.
func replay(algorithm string, start time.Time) row {
	config := ratelimiter.CreateConfig()
	config.Algorithm, config.Rate, config.Period = algorithm, fmt.Sprint(rate), period.String()
	limiter, err := ratelimiter.New(context.Background(), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), config, algorithm)
	if err != nil {
		log.Fatal(err)
	}

	result, refusals := row{title: algorithm}, 0
	var mu sync.Mutex
	var running sync.WaitGroup
	for at, n := range traffic {
		for range n {
			running.Go(func() {
				time.Sleep(time.Until(start.Add(time.Duration(at) * tick)))
				response := httptest.NewRecorder()
				limiter.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
				e := event{int(time.Since(start).Round(tick) / tick), passed}
				mu.Lock()
				defer mu.Unlock()
				if response.Code != http.StatusOK {
					e.kind = refused
					refusals++
				} else if e.tick > at {
					e.kind = held
				}
				result.events = append(result.events, e)
			})
		}
	}
	running.Wait()
	result.note = fmt.Sprintf("%d passed, %d refused", len(result.events)-refusals, refusals)
	return result
}
