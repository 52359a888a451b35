package console

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
)

//go:embed assets templates
var files embed.FS

// parseOnce waits for the first visit, so that a server which nobody looks at starts no slower.
// Each file in templates/pages defines "main", and may use all that the others define.
func (c *console) parseOnce() func() map[string]*template.Template {
	return sync.OnceValue(func() map[string]*template.Template {
		shared := template.Must(template.New("layout.html").Funcs(c.functions()).ParseFS(files, "templates/*.html"))
		names, _ := fs.Glob(files, "templates/pages/*.html") // only a bad pattern fails
		pages := make(map[string]*template.Template, len(names))
		for _, name := range names {
			pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
		}
		return pages
	})
}

// assetVersion changes with any asset, so that browsers may keep them for good.
var assetVersion = sync.OnceValue(func() string {
	digest := sha256.New()
	names, _ := fs.Glob(files, "assets/*")
	for _, name := range names {
		data, _ := files.ReadFile(name) // it was just listed
		digest.Write(data)
	}
	return fmt.Sprintf("%.6x", digest.Sum(nil))
})

func assetLink(name string) string { return link("/assets/"+name, "v", assetVersion()) }

// assetTypes are not left to the system's table, since a browser refuses a script of the wrong type.
var assetTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	data, err := files.ReadFile("assets/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	if r.URL.Query().Get("v") == assetVersion() { // during an upgrade, the page may have come from a node of another release
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	w.Header().Set("Content-Type", assetTypes[path.Ext(name)])
	_, _ = w.Write(data)
}
