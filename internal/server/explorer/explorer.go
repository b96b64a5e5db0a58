// Package explorer embeds the page that draws the graph. It is plain ES modules with no build step, and loads nothing from outside.
package explorer

import (
	"embed"
	"net/http"
)

//go:embed static
var files embed.FS

// NewHandler returns a handler that serves the page at / and its files under /static/.
func NewHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		path := request.URL.Path
		if path == "/" {
			path = "/static/page.html"
		}
		http.ServeFileFS(w, request, files, path[1:])
	})
}
