package harness

import (
	"errors"
	"net/http"
	"sync"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// Concurrently sends requests 0 to n-1 from the given number of clients, and returns the answers in that order.
func Concurrently(t testbed.T, n, clients int, request func(i int) *http.Request) []Response {
	t.Helper()
	responses, failures := make([]Response, n), make([]error, clients)
	var running sync.WaitGroup
	for client := range clients {
		running.Add(1)
		go func() {
			defer running.Done()
			for i := client; i < n && failures[client] == nil; i += clients {
				responses[i], failures[client] = Try(request(i))
			}
		}()
	}
	running.Wait()
	testbed.Must(t, errors.Join(failures...))
	return responses
}

// AtOnce sends n requests for one path at the same time, spread evenly over the gateways.
func AtOnce(t testbed.T, gateways []*Gateway, n int, path string, headers ...string) []Response {
	t.Helper()
	return Concurrently(t, n, n, func(i int) *http.Request {
		return NewRequest(http.MethodGet, "http://"+gateways[i%len(gateways)].Addr+path, headers...)
	})
}

// Statuses counts the answers by status.
func Statuses(responses []Response) map[int]int {
	counts := map[int]int{}
	for _, response := range responses {
		counts[response.Status]++
	}
	return counts
}
