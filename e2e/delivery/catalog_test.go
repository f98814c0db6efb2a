package delivery

import (
	"encoding/json"
	"image/png"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

type manifest struct {
	DisplayName           string `yaml:"displayName"`
	Type, Import, Summary string
	IconPath              string         `yaml:"iconPath"`
	TestData              map[string]any `yaml:"testData"`
}

func readManifest(t *testing.T) (m manifest) {
	testbed.Must(t, yaml.Unmarshal([]byte(readFile(t, testbed.Root(), ".traefik.yml")), &m))
	return m
}

func requiredModules(t *testing.T) (paths []string) {
	var goMod struct{ Require []struct{ Path string } }
	testbed.Must(t, json.Unmarshal([]byte(run(t, testbed.Root(), nil, "go", "mod", "edit", "-json")), &goMod))
	for _, module := range goMod.Require {
		paths = append(paths, module.Path)
	}
	return paths
}

func TestCatalogRules(t *testing.T) {
	t.Parallel()
	m := readManifest(t)
	if m.DisplayName == "" || m.Summary == "" || m.Type != "middleware" || len(m.TestData) == 0 {
		t.Errorf("the manifest is incomplete: %+v", m)
	}
	// This listing also fails if a dependency is missing from vendor/.
	packages := strings.Fields(run(t, testbed.Root(), nil, "go", "list", "-mod=vendor", "-deps"))
	if plugin := packages[len(packages)-1]; m.Import != plugin {
		t.Errorf("the manifest imports %s, but the plugin is %s", m.Import, plugin)
	}
	if _, err := png.Decode(strings.NewReader(readFile(t, testbed.Root(), m.IconPath))); err != nil {
		t.Errorf("the icon: %v", err)
	}
	if readFile(t, testbed.Root(), "readme.md") == "" {
		t.Error("the readme is empty")
	}
	forbidden := regexp.MustCompile(`github\.com/(traefik|containous)/(yaegi|traefik|mesh|maesh)`)
	for _, module := range requiredModules(t) {
		if forbidden.MatchString(module) {
			t.Errorf("the catalog refuses a plugin that requires %s", module)
		}
	}
}

func TestCatalogTestDataNeedsNoRedis(t *testing.T) {
	t.Parallel()
	testData, err := json.Marshal(readManifest(t).TestData)
	testbed.Must(t, err)
	options := string(testData[1 : len(testData)-1])
	gateway := harness.StartGateway(t, harness.GatewayOptions{Dynamic: harness.Routes(harness.StartBackend(t, nil), map[string]string{"test": options})})
	if got := gateway.Get("/test"); got.Status != http.StatusOK || got.Remaining() == "" {
		t.Errorf("status %d with headers %v, want 200 from a limiter", got.Status, got.Header)
	}
	if lines := gateway.LogLines("error"); len(lines) > 0 {
		t.Errorf("Traefik logged %v", lines)
	}
}
