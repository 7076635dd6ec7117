package overlay

import (
	"go/parser"
	"go/token"
	"strings"
	"testing"
)

// When this fails, the source has changed under an edit: bring the edit along.
func TestEveryEditFitsTheSource(t *testing.T) {
	s, err := find(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, bug := range Bugs() {
		texts, err := s.apply(bug.Edits)
		if err != nil {
			t.Errorf("%s: %v", bug.Name, err)
		}
		for path, text := range texts {
			if _, err := parser.ParseFile(token.NewFileSet(), path, text, 0); err != nil {
				t.Errorf("%s: %v", bug.Name, err)
			}
		}
	}
	if _, err := s.apply([]Edit{{"go.mod", "no such text", ""}}); err == nil || !strings.Contains(err.Error(), "0 occurrences") {
		t.Errorf("an edit that fits nowhere gave %v", err)
	}
}
