package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSecretFileBytes = 64 << 10

// readSecretFile returns the secrets or tokens in a file, one a line, each of at
// least minLength characters. Byte-order marks, UTF-16, any line ending, blank
// lines, surrounding space and lines that start with "# " make no difference,
// so that two machines never disagree about a secret because of an editor.
// Errors never quote the file's content.
func readSecretFile(path string, minLength int) ([]string, error) {
	text, err := readSmallText(path)
	if err != nil {
		return nil, err
	}
	var secrets []string
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line = strings.TrimFunc(line, isInvisible)
		switch length := utf8.RuneCountInString(line); {
		case line == "" || line == "#" || strings.HasPrefix(line, "# "):
		case strings.ContainsFunc(line, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) }):
			return nil, fmt.Errorf("line %d of %s is not plain text; make a secret with `linkraft keygen`", i+1, path)
		case length < minLength:
			return nil, fmt.Errorf("line %d of %s is too short, %d characters where %d are needed; make a secret with `linkraft keygen`",
				i+1, path, length, minLength)
		default:
			secrets = append(secrets, line)
		}
	}
	if len(secrets) == 0 {
		return nil, fmt.Errorf("%s is empty; put one secret or token on a line (`linkraft keygen` makes one)", path)
	}
	return secrets, nil
}

// isInvisible covers what editors and pasting leave around a line, the Ctrl-Z of DOS included.
func isInvisible(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == '\x1a'
}

func readSmallText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxSecretFileBytes+1))
	if err != nil {
		return "", err
	}
	if len(raw) > maxSecretFileBytes {
		return "", fmt.Errorf("%s is over %d KiB; it should hold one secret a line", path, maxSecretFileBytes>>10)
	}
	unmarked := textunicode.UTF8
	switch bytes.IndexByte(raw, 0) {
	case 0:
		unmarked = textunicode.UTF16(textunicode.BigEndian, textunicode.IgnoreBOM)
	case 1:
		unmarked = textunicode.UTF16(textunicode.LittleEndian, textunicode.IgnoreBOM)
	}
	text, _, err := transform.Bytes(textunicode.BOMOverride(unmarked.NewDecoder()), raw)
	return string(text), err
}

// ensureSecretFile makes a file with one new secret unless it exists. The file
// appears whole or not at all, and of two racing callers only one makes it.
func ensureSecretFile(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".secret-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, newSecret())
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err = os.Link(draft.Name(), path); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	// Some file systems have no hard links.
	return os.Rename(draft.Name(), path)
}
