package httpapi

import "net/http"

func (a *API) serveConsole(c *call) error {
	a.console.ServeHTTP(c.w, c.r)
	return nil
}

// redirectToConsole adds the slash. The address is relative, for a proxy that adds a prefix.
func (a *API) redirectToConsole(c *call) error {
	c.w.Header().Set("Location", "console/")
	c.w.WriteHeader(http.StatusFound)
	return nil
}
