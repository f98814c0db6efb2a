package ratelimiter

import (
	"context"
	"io"
	"net/http"

	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/guard"
)

const (
	// What Traefik logs for a client that has left.
	statusClientClosedRequest = 499

	longestReadAhead = 64 << 10
)

// hold waits, and reports whether the client is still there.
func hold(w http.ResponseWriter, r *http.Request, wait float64) bool {
	if r.ProtoMajor == 1 && r.ContentLength > 0 && r.ContentLength <= longestReadAhead && r.Header.Get("Expect") == "" {
		readAhead(r)
	}
	// Not a select statement, which Yaegi shares between goroutines.
	ctx, cancel := context.WithTimeout(r.Context(), clock.Duration(wait))
	<-ctx.Done()
	cancel()
	if r.Context().Err() != nil {
		w.WriteHeader(statusClientClosedRequest)
		return false
	}
	return true
}

// readAhead reads a request's body meanwhile, since net/http notices that an HTTP/1 client has left only after that.
func readAhead(r *http.Request) {
	reader, writer := io.Pipe()
	go relay(r.Body, writer)
	r.Body = reader
	context.AfterFunc(r.Context(), func() { _ = reader.Close() })
}

func relay(body io.Reader, writer *io.PipeWriter) {
	defer guard.Survive()
	content, err := io.ReadAll(body)
	_, _ = writer.Write(content)
	_ = writer.CloseWithError(err)
}
