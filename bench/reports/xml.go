package reports

import (
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"os"
	"regexp"
	"strings"

	"drydock/internal/text"
)

// xmlReport is a bug element, in Bench4BL's form or in BugLocator's older one.
type xmlReport struct {
	ID          string   `xml:"id,attr"`
	Summary     string   `xml:"buginformation>summary"`
	Description string   `xml:"buginformation>description"`
	Version     string   `xml:"buginformation>version"`
	Files       []string `xml:"fixedFiles>file"`
}

var (
	rootElement = regexp.MustCompile(`<bugrepository\b[^>]*?\bname\s*=\s*["']([^"']+)`)
	// illegal matches the control characters that XML forbids, as they are or by number.
	illegal = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]|&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?:[0-8bcefBCEF]|1[[:xdigit:]]));`)
)

// repositoryName returns the project that a file of reports names, or "" for any other file.
func repositoryName(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 2000)) // What was read decides.
	if m := rootElement.FindStringSubmatch(text.Decode(head)); m != nil {
		return m[1]
	}
	return ""
}

// eachReport decodes each bug of a file by itself, so that a damaged one costs no other.
func eachReport(path string, visit func(place string, r xmlReport, err error)) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	const opening = "<bug "
	pieces := strings.Split(text.Decode(data), opening)
	if !strings.Contains(pieces[0], "<bugrepository") {
		return fmt.Errorf("%s has no bugrepository element", path)
	}
	line := 1 + strings.Count(pieces[0], "\n")
	for i := 1; i < len(pieces); i++ {
		element := opening + pieces[i]
		// Within literal text, the opening is no element's.
		for ; strings.Count(element, "<![CDATA[") > strings.Count(element, "]]>") && i+1 < len(pieces); i++ {
			element += opening + pieces[i+1]
		}
		var r xmlReport
		decoder := xml.NewDecoder(strings.NewReader(illegal.ReplaceAllString(element, "")))
		decoder.Strict = false
		err := decoder.Decode(&r)
		visit(fmt.Sprintf("%s:%d", path, line), r, err)
		line += strings.Count(element, "\n")
	}
	return nil
}

func (r xmlReport) instance(project string) (Instance, error) {
	// The text was escaped twice.
	summary, description := strings.TrimSpace(html.UnescapeString(r.Summary)), strings.TrimSpace(html.UnescapeString(r.Description))
	in := Instance{Repo: project, Report: fmt.Sprintf("Summary: %s\n\nDescription:\n%s", summary, description), Suffixes: []string{".java"}}
	for _, name := range r.Files {
		in.Labels = append(in.Labels, Label{Path: strings.ReplaceAll(strings.TrimSpace(name), "/", "."), Dotted: true})
	}
	if r.ID == "" {
		return in, errors.New("it has no id")
	}
	if in.ID = project + "-" + r.ID; summary+description == "" {
		return in, errors.New("its summary and description are empty")
	}
	return in, nil
}
