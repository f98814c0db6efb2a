// Command dist packs what Traefik needs of the plugin into an archive, and writes its checksum beside it.
// The same source always gives the same archive: it records no times and no owners.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

const archiveName = "ratelimiter.tar.gz"

func main() {
	out := flag.String("out", filepath.Join(testbed.Root(), "dist"), "the folder to write to")
	flag.Parse()
	testbed.Main(func(t testbed.T) {
		files := append(sources(t), ".traefik.yml")
		files = append(files, licences(t)...)
		slices.Sort(files)
		archive := pack(t, files)
		checksum := fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(archive), archiveName)

		target := filepath.Join(*out, archiveName)
		testbed.Must(t, os.MkdirAll(*out, 0o755))
		testbed.Must(t, os.WriteFile(target, archive, 0o644))
		testbed.Must(t, os.WriteFile(target+".sha256", checksum, 0o644))
		fmt.Printf("Wrote %s (%d files, %d kB) and its checksum\n", target, len(files), len(archive)/1000)
	})
}

// sources lists the Go files of the plugin and of every package that it imports. Files that build tags
// leave out are kept, since Yaegi does not read tags as the compiler does.
func sources(t testbed.T) []string {
	list := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.Dir}}{{end}}")
	list.Dir, list.Stderr = testbed.Root(), os.Stderr
	dirs, err := list.Output()
	testbed.Must(t, err)

	var files []string
	for dir := range strings.Lines(string(dirs)) {
		dir, err := filepath.Rel(testbed.Root(), strings.TrimSpace(dir))
		testbed.Must(t, err)
		files = append(files, glob(t, path.Join(dir, "*.go"))...)
	}
	return slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") })
}

func licences(t testbed.T) []string {
	return append(glob(t, "LICENSE*"), glob(t, "vendor/*/*/*/LICENSE*")...)
}

func glob(t testbed.T, pattern string) []string {
	files, err := fs.Glob(os.DirFS(testbed.Root()), pattern)
	testbed.Must(t, err)
	return files
}

// pack writes no entries for folders, so that a user who does not own plugins-local can unpack into it.
func pack(t testbed.T, files []string) []byte {
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressor)
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(testbed.Root(), file))
		testbed.Must(t, err)
		name := path.Join("plugins-local/src", harness.Module, file)
		testbed.Must(t, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}))
		_, err = writer.Write(content)
		testbed.Must(t, err)
	}
	testbed.Must(t, writer.Close())
	testbed.Must(t, compressor.Close())
	return archive.Bytes()
}
