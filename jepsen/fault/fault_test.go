package fault

import (
	"strings"
	"testing"

	"github.com/linkraft/linkraft/jepsen/overlay"
)

func TestEveryPlantedBugNamesAFault(t *testing.T) {
	for _, bug := range overlay.Bugs() {
		if _, err := Named(bug.Fault); err != nil {
			t.Errorf("%s: %v", bug.Name, err)
		}
	}
}

func TestAnUnknownFaultIsRefusedWithTheChoices(t *testing.T) {
	if _, err := Named("kill-leader", "flood"); err == nil || !strings.Contains(err.Error(), `"flood"`) || !strings.Contains(err.Error(), "power-cut") {
		t.Errorf("got %v", err)
	}
}
