// Package overlay builds variants of the program with `go build -overlay`: one
// whose clock can be set wrong, and one for each planted bug. The changes exist
// only here, as search-and-replace rules, so no release can contain them.
package overlay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

const module = "github.com/linkraft/linkraft"

// Edit replaces the one occurrence of Old in File, a path from the root of the
// repository or, after "$GOROOT/", of the Go distribution.
type Edit struct{ File, Old, New string }

// source is a checkout of the project and the Go distribution that builds it.
type source struct{ root, goroot string }

// find finds the checkout that holds the working directory.
func find(ctx context.Context) (source, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return source{}, errors.New("building linkraft needs Go, and a working directory inside the project's source")
	}
	goroot, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	return source{strings.TrimSpace(string(root)), strings.TrimSpace(string(goroot))}, err
}

// apply returns the new text of each edited file, by absolute path.
func (s source) apply(edits []Edit) (map[string]string, error) {
	texts := map[string]string{}
	for _, e := range edits {
		path := filepath.Join(s.root, e.File)
		if rest, ok := strings.CutPrefix(e.File, "$GOROOT/"); ok {
			path = filepath.Join(s.goroot, rest)
		}
		if _, loaded := texts[path]; !loaded {
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			texts[path] = string(text)
		}
		if n := strings.Count(texts[path], e.Old); n != 1 {
			return nil, fmt.Errorf("%s has %d occurrences of %q, and the overlay needs one", e.File, n, e.Old)
		}
		texts[path] = strings.Replace(texts[path], e.Old, e.New, 1)
	}
	return texts, nil
}

// Build builds the program at output, as it is released but for the edits.
func Build(ctx context.Context, output string, edits ...Edit) error {
	s, err := find(ctx)
	if err != nil {
		return err
	}
	texts, err := s.apply(edits)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "jepsen-overlay-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	replace := map[string]string{}
	for path, text := range texts {
		replace[path] = filepath.Join(dir, strconv.Itoa(len(replace))+".go")
		err = errors.Join(err, os.WriteFile(replace[path], []byte(text), 0o600))
	}
	index, encodeErr := json.Marshal(map[string]any{"Replace": replace})
	indexPath := filepath.Join(dir, "overlay.json")
	if err := errors.Join(err, encodeErr, os.WriteFile(indexPath, index, 0o600)); err != nil {
		return err
	}
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-overlay", indexPath, "-o", output, "./cmd/linkraft")
	build.Dir = s.root
	build.Env = append(os.Environ(), "GOTMPDIR="+dir)
	if text, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build linkraft: %w: %s", err, strings.TrimSpace(string(text)))
	}
	return nil
}
