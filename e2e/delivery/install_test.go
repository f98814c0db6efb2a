package delivery

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

const pluginDir = "plugins-local/src/" + harness.Module

func TestInstallPage(t *testing.T) {
	t.Parallel()
	for name, install := range map[string]func(*testing.T) string{"archive": unpackArchive, "git clone": cloneCheckout} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, redis := install(t), testbed.StartRedis(t, testbed.RedisOptions{})
			dynamic := strings.Replace(docBlock(t, "install.md", "dynamic.yml"), "http://127.0.0.1:8080", harness.StartBackend(t, nil), 1)
			writeFile(t, dir, "dynamic.yml", dynamic)
			var gateways replicas
			for range 2 {
				gateways.start(t, dir, []string{"RATELIMITER_REDIS_URL=redis://" + patient(redis)}, fromFile(t, docBlock(t, "install.md", "traefik.yml")))
			}
			gateways.wantSharedBucket(t, "alice", exampleBurst)
		})
	}
}

func TestArchive(t *testing.T) {
	t.Parallel()
	archive := buildArchive(t)
	checksum := fmt.Sprintf("%x  ratelimiter.tar.gz\n", sha256.Sum256([]byte(readFile(t, archive))))
	if got := readFile(t, archive+".sha256"); got != checksum {
		t.Errorf("the checksum file holds %q, want %q", got, checksum)
	}
	if again := readFile(t, buildArchive(t)+".sha256"); again != checksum {
		t.Errorf("a second build gives %q, the first gave %q", again, checksum)
	}

	files := readTree(t, filepath.Join(unpackArchive(t), pluginDir))
	for name := range files {
		source := path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && !strings.Contains(name, "testbed")
		if !source && name != ".traefik.yml" && !strings.HasPrefix(path.Base(name), "LICENSE") {
			t.Errorf("Traefik does not need %s", name)
		}
	}
	for _, module := range requiredModules(t) {
		if files["vendor/"+module+"/LICENSE"] == "" {
			t.Errorf("the licence of %s is missing", module)
		}
	}
}

func TestImageHoldsWhatTheArchiveHolds(t *testing.T) {
	t.Parallel()
	image, archive := readTree(t, imageLayer(t)), readTree(t, unpackArchive(t))
	if !maps.Equal(image, archive) {
		t.Errorf("the image holds\n%v\nand the archive\n%v", slices.Sorted(maps.Keys(image)), slices.Sorted(maps.Keys(archive)))
	}
}

func buildArchive(t *testing.T) string {
	out := t.TempDir()
	run(t, testbed.Root(), nil, "make", "dist", "DIST="+out)
	return filepath.Join(out, "ratelimiter.tar.gz")
}

// unpackArchive, cloneCheckout and imageLayer each return a working directory for Traefik.
func unpackArchive(t *testing.T) string {
	dir := t.TempDir()
	run(t, dir, nil, "tar", "-xzf", buildArchive(t))
	return dir
}

// cloneCheckout clones a scratch repository of the checkout as it stands, uncommitted changes included.
func cloneCheckout(t *testing.T) string {
	origin, dir := t.TempDir(), t.TempDir()
	env := []string{"GIT_DIR=" + origin, "GIT_WORK_TREE=" + testbed.Root(), "GIT_INDEX_FILE=" + origin + "/index", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	run(t, testbed.Root(), env, "git", "init")
	run(t, testbed.Root(), env, "git", "add", "--all")
	run(t, testbed.Root(), env, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=test")
	run(t, dir, nil, "git", "clone", "file://"+origin, pluginDir)
	return dir
}

// imageLayer carries out the Dockerfile's COPY without an engine, with Docker's own reader of .dockerignore.
func imageLayer(t *testing.T) string {
	instruction := regexp.MustCompile(`(?m)^COPY \. (\S+)$`).FindStringSubmatch(readFile(t, testbed.Root(), "Dockerfile"))
	if instruction == nil {
		t.Fatal("the Dockerfile does not copy the checkout")
	}
	patterns, err := ignorefile.ReadAll(strings.NewReader(readFile(t, testbed.Root(), ".dockerignore")))
	testbed.Must(t, err)
	matcher, err := patternmatcher.New(patterns)
	testbed.Must(t, err)

	dir := t.TempDir()
	testbed.Must(t, fs.WalkDir(os.DirFS(testbed.Root()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		ignored, err := matcher.MatchesOrParentMatches(name)
		if ignored && entry.IsDir() {
			return fs.SkipDir
		}
		if !ignored && !entry.IsDir() {
			writeFile(t, dir, path.Join(instruction[1], name), readFile(t, testbed.Root(), name))
		}
		return err
	}))
	return dir
}

func readTree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	testbed.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = readFile(t, dir, name)
		}
		return err
	}))
	return files
}
