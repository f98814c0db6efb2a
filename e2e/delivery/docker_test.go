//go:build all || engine

package delivery

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

var exampleCompose = filepath.Join(testbed.Root(), "examples", "docker", "compose.yaml")

// Redis and Traefik run as processes, with the commands and the environment that the file gives their containers.
func TestComposeFile(t *testing.T) {
	t.Parallel()
	docker := startDockerAPI(t, exampleCompose, harness.StartBackend(t, nil))
	redis := testbed.StartRedis(t, testbed.RedisOptions{Password: examplePassword, Args: docker.services["redis"].Command[1:]})

	var gateways replicas
	for _, name := range []string{"traefik-1", "traefik-2"} {
		service, env := docker.services[name], docker.env()
		if readFile(t, service.Build.Context, "Dockerfile") != readFile(t, testbed.Root(), "Dockerfile") {
			t.Fatalf("%s is not built from the project's Dockerfile", name)
		}
		for variable, value := range service.Environment {
			env = append(env, variable+"="+strings.Replace(value, harness.ExampleRedis, patient(redis), 1))
		}
		gateways.start(t, imageLayer(t), env, onLoopback(append(service.Command, docker.flag())...))
	}
	gateways.wantSharedBucket(t, "alice", exampleBurst)
	gateways.wantSharedBucket(t, "bob", exampleBurst)
}
