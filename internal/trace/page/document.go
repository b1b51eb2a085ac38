package page

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"probesh/internal/ui/console"
	"probesh/internal/ui/render"
)

//go:embed templates script/*.js
var assets embed.FS

//go:embed style.css
var style string

// document is what templates/document.html puts around a page's content.
type document struct {
	Content tracePage
	Policy  string
	Style   template.CSS
	Script  template.JS
	Data    template.HTML
}

func writeDocument(w io.Writer, content tracePage, data template.HTML) error {
	helpers := template.FuncMap{
		"count": render.Count[int], "plural": render.Plural[int], "percent": percent, "escape": console.Escape,
	}
	templates, err := template.New("").Funcs(helpers).ParseFS(assets, "templates/*.html")
	if err != nil {
		return err
	}
	script, err := joinModules()
	if err != nil {
		return err
	}
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; "+
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", hashOf(script), hashOf(style))
	return templates.ExecuteTemplate(w, "document.html", document{
		Content: content, Policy: policy,
		Style: template.CSS(style), Script: template.JS(script), Data: data,
	})
}

// joinModules makes one module of those in script/, and starts it. They import only
// from each other, and never rename, so the imports can simply be dropped. Their
// top-level names must all differ.
func joinModules() (string, error) {
	imports := regexp.MustCompile(`(?m)^import [^;]*;\n`)
	paths, err := fs.Glob(assets, "script/*.js")
	if err != nil {
		return "", err
	}
	var script strings.Builder
	for _, path := range paths {
		module, err := assets.ReadFile(path)
		if err != nil {
			return "", err
		}
		script.Write(imports.ReplaceAll(module, nil))
	}
	return script.String() + "await main();\n", nil
}

func hashOf(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// pack returns data as gzipped JSON in base64, which cannot hold markup, and the size of that JSON.
func pack(data traceData) (packed template.HTML, size int, err error) {
	text, err := json.Marshal(data)
	if err != nil {
		return "", 0, err
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err = zipper.Write(text)
	err = errors.Join(err, zipper.Close())
	return template.HTML(base64.StdEncoding.EncodeToString(zipped.Bytes())), len(text), err
}

// percent spells a share, in a form that also serves as a width in SVG.
func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func shareOf[N int | int64 | float64](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
