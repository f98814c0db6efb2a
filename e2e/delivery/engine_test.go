//go:build engine

package delivery

import "testing"

// make test-compose runs this test, which needs a Docker engine and the example's ports.
func TestComposeFileOnEngine(t *testing.T) {
	compose := func(args ...string) string {
		return run(t, "", nil, append([]string{"docker", "compose", "--project-name", "ratelimiter-test", "--file", exampleCompose}, args...)...)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(compose("logs"))
		}
		compose("down", "--volumes", "--rmi", "local")
	})
	compose("up", "--build", "--wait")
	replicas{"127.0.0.1:8081", "127.0.0.1:8082"}.wantSharedBucket(t, "alice", exampleBurst)
}
