package auth

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func readSecretsOf(t *testing.T, content string) ([]string, error) {
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadSecrets(path, 8)
}

func TestASecretFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	const clean = "first-secret\n#second-secret\n"
	saved := []string{
		clean, "first-secret\r\n#second-secret", "first-secret\r#second-secret\r", "\ufeff" + clean,
		"# rotated in May\n\n\t first-secret \u00a0\n\n#second-secret\u200b\n\x1a",
		"first-secret\n\ufeff#second-secret\n", // two files from Windows, joined
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
			text, _ := unicode.UTF16(order, mark).NewEncoder().String(clean)
			saved = append(saved, text)
		}
	}
	for _, content := range saved {
		if got, err := readSecretsOf(t, content); !slices.Equal(got, []string{"first-secret", "#second-secret"}) {
			t.Errorf("%q reads as %q, %v", content, got, err)
		}
	}
}

func TestABadSecretFileIsRefusedWithoutQuotingIt(t *testing.T) {
	for content, want := range map[string]string{
		"\n# nothing\n":                    "empty",
		"first-secret\r\nhush\r\n":         "line 2 is too short",
		"hush-\x80\x81\x02-hush":           "line 1 is not printable",
		strings.Repeat("hush-hush\n", 1e4): "over 64 KiB",
	} {
		if _, err := readSecretsOf(t, content); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%.30q: got %v, want %q", content, err, want)
		}
	}
}

func TestRacingStartsAgreeOnOnePrivateSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	var seen [8][]string
	var starts sync.WaitGroup
	for i := range seen {
		starts.Go(func() {
			if err := EnsureSecretFile(path); err != nil {
				t.Error(err)
			}
			seen[i], _ = ReadSecrets(path, 32)
		})
	}
	starts.Wait()
	for _, secrets := range seen {
		if len(secrets) != 1 || !slices.Equal(secrets, seen[0]) {
			t.Fatalf("read %q", seen)
		}
	}
	files, _ := os.ReadDir(filepath.Dir(path))
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || len(files) != 1 {
		t.Errorf("left %v; the secret is %v, %v", files, info, err)
	}
}
