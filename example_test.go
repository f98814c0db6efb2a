package ratelimiter_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/ratelimiter/ratelimiter"
)

// Compiled, the plugin is an ordinary net/http middleware.
func ExampleNew() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	config := ratelimiter.CreateConfig()
	config.Rate = "2"
	config.Period = "1h"
	config.Store = "memory" // or: config.Redis = &ratelimiter.Redis{URL: "redis://localhost:6379"}

	api := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	limited, err := ratelimiter.New(ctx, api, config, "api")
	if err != nil {
		log.Print(err)
		return
	}

	for i := 0; i < 3; i++ {
		response := httptest.NewRecorder()
		limited.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
		fmt.Println(response.Code, response.Header().Get("X-RateLimit-Remaining"))
	}
	// Output:
	// 204 1
	// 204 0
	// 429 0
}
