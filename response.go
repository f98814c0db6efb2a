package ratelimiter

import (
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"strings"
)

const plainText = "text/plain; charset=utf-8"

// answer is what happens to a request that does not pass at once. Its headers have been set.
type answer struct {
	status int // 0 if it passes after a wait
	body   []byte
	wait   float64
}

// refusal is for a request over its limit.
type refusal struct {
	answer      *answer
	contentType []string
	extra       http.Header
}

var (
	controlCharacter = regexp.MustCompile(`[\x00-\x08\x0a-\x1f\x7f]`)
	framingHeaders   = map[string]bool{"Content-Length": true, "Transfer-Encoding": true, "Trailer": true}
)

func (v *validator) refusal(options *Response) *refusal {
	if options == nil {
		options = new(Response)
	}
	v.known("response.", options.Unknown, reflect.TypeOf(Response{}))
	a := &answer{body: []byte("Too Many Requests")}
	out := &refusal{answer: a, extra: http.Header{}}
	a.status = int(v.whole("response.status", options.Status, http.StatusTooManyRequests, 400, 599))
	if options.Body != nil {
		a.body = []byte(*options.Body)
	}
	for name, value := range options.Headers {
		canonical := v.responseHeaderName("response.headers", name)
		if out.extra[canonical] != nil {
			v.reject("response.headers", name, "given twice, in different spellings; expected once")
		}
		out.extra[canonical] = v.headerValue("response.headers."+name, value)
	}

	if len(out.extra) == 2 && out.extra["Name"] != nil && out.extra["Value"] != nil {
		v.fail("response.headers", "got name and value; expected a map, as in {X-Reason: quota}")
	}

	contentType := v.either(given{"response.contentType", options.ContentType},
		given{"response.headers.Content-Type", out.extra.Get("Content-Type")})
	delete(out.extra, "Content-Type")
	if contentType.text == "" {
		contentType.text = plainText
		if json.Valid(a.body) {
			contentType.text = "application/json"
		}
	}
	out.contentType = v.headerValue(contentType.option, contentType.text)
	return out
}

func (v *validator) responseHeaderName(option, text string) string {
	name := v.headerName(option, text)
	if framingHeaders[name] {
		v.reject(option, text, "the server sets this header; expected another")
	}
	return name
}

func (v *validator) headerValue(option, text string) []string {
	value := strings.TrimSpace(text)
	if controlCharacter.MatchString(value) {
		v.reject(option, text, "expected a header value on one line, without control characters")
	}
	return []string{value}
}

// grpcRefusal is RESOURCE_EXHAUSTED, in a response of headers only.
var grpcRefusal = &answer{status: http.StatusOK}

// refuseGRPC reports whether the call is gRPC or gRPC-Web, and if so sets the headers for grpcRefusal.
func refuseGRPC(header http.Header, contentType string) bool {
	if !strings.HasPrefix(contentType, "application/grpc") {
		return false
	}
	header.Set("Content-Type", contentType)
	header.Set("Grpc-Status", "8")
	header.Set("Grpc-Message", "Too Many Requests")
	return true
}

// rejection answers a request that could not be counted.
func rejection(header http.Header, status int) *answer {
	reason := http.StatusText(status)
	if status == http.StatusBadRequest {
		reason += ": a header or query parameter is repeated with different values"
	}
	header.Set("Content-Type", plainText)
	return &answer{status: status, body: []byte(reason + "\n")}
}

// carryOut sends an answer, or holds the request. It reports whether the request goes on.
func carryOut(a *answer, w http.ResponseWriter, r *http.Request) bool {
	if a.status == 0 {
		return hold(w, r, a.wait)
	}
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body)
	return false
}
