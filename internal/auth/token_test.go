package auth

import "testing"

func TestAPITokensAreFreshAndRecognisable(t *testing.T) {
	first, second := NewAPIToken(), NewAPIToken()
	if first == second || len(first) != 56 || !IsAPIToken(first) || IsAPIToken("eyJhbGciOiJub25lIn0.e30.") {
		t.Errorf("got %q and %q", first, second)
	}
}

func TestEveryAdminTokenCountsAndNoOther(t *testing.T) {
	admins := NewAdminTokens("the new token", "the old token")
	for token, want := range map[string]bool{"the new token": true, "the old token": true, "the new toke": false, "": false} {
		if got := admins.Contains(HashOf(token)); got != want {
			t.Errorf("Contains(%q) = %v", token, got)
		}
	}
}
