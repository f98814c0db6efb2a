package limits

import (
	"io"
	"net/http"
	"path"
	"sync"
	"testing"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
)

// A backend notes the paths that reach it, and streams on paths that end in /events, /socket or /upload.
type backend struct {
	url     string
	reached sync.Map
}

const uploadStart = 1 << 20

func startBackend(t *testing.T) *backend {
	b := &backend{}
	b.url = harness.StartBackend(t, func(w http.ResponseWriter, request *http.Request) {
		// An upload counts as having arrived once its start has.
		received, _ := io.CopyN(io.Discard, request.Body, uploadStart)
		b.reached.Store(request.URL.Path, true)
		switch path.Base(request.URL.Path) {
		case "events":
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "data: first\n\n")
			_ = http.NewResponseController(w).Flush()
			<-request.Context().Done()
		case "socket":
			if conn, buffered, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
				_, _ = io.Copy(conn, buffered.Reader)
				_ = conn.Close()
			}
		case "upload":
			rest, _ := io.Copy(io.Discard, request.Body)
			_, _ = io.WriteString(w, megabytes(received+rest))
		}
	})
	return b
}

func (b *backend) saw(path string) bool {
	_, saw := b.reached.Load(path)
	return saw
}
