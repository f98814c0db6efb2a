package harness

import (
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// Response is an answer that has been read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Remaining returns the tokens left, as the default header format gives them.
func (r Response) Remaining() string { return r.Header.Get("X-RateLimit-Remaining") }

var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// NewRequest builds a request without a body. Headers are written as "Name: value".
func NewRequest(method, url string, headers ...string) *http.Request {
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		panic(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Add(name, strings.TrimSpace(value))
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	return request
}

// Try sends a request.
func Try(request *http.Request) (Response, error) {
	response, err := client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: string(body)}, err
}

// Do sends a request that must get an answer.
func Do(t testbed.T, request *http.Request) Response {
	t.Helper()
	response, err := Try(request)
	testbed.Must(t, err)
	return response
}
