package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drydock/bench/project"
	"drydock/bench/swebench"
	"drydock/internal/text"
)

// selector is one parsed argument or line.
type selector struct {
	// text is what the user wrote, and place its FILE:LINE if it is from a list.
	text, place string
	// kind is nil for a project, which has a path unless it is named by its ID.
	kind *kind
	path string
	// key is the folded leading part of the IDs, and numbers the last segments wanted.
	key     string
	numbers []span
}

type span struct{ first, last int }

func (s selector) locate(err error) error {
	if s.place == "" {
		return err
	}
	return usagef("%s: %w", s.place, err)
}

// fold reduces every spelling of a name to one: lower case, with ":" between words.
func fold(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return strings.ContainsRune(":-_/ \t", r)
	}), ":")
}

// under reports whether a folded key is prefix or goes on from it.
func under(key, prefix string) bool {
	rest, ok := strings.CutPrefix(key, prefix)
	return ok && (rest == "" || rest[0] == ':')
}

var (
	numbered     = regexp.MustCompile(`^(.+?)[:_/\s-]+(\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*),?$`)
	aroundCommas = regexp.MustCompile(`\s*([,-])\s*`)
	dashes       = strings.NewReplacer("–", "-", "—", "-", "‐", "-", "−", "-", "\u00a0", " ")
	nextName     = regexp.MustCompile(`,\s*[A-Za-z]`)
)

// parseName parses a selector of a dataset's bugs.
func parseName(name string) (selector, error) {
	s := selector{text: name}
	name = aroundCommas.ReplaceAllString(strings.TrimSpace(dashes.Replace(name)), "$1")
	if m := numbered.FindStringSubmatch(name); m != nil {
		name = m[1]
		for part := range strings.SplitSeq(m[2], ",") {
			from, to, isRange := strings.Cut(part, "-")
			if !isRange {
				to = from
			}
			first, err1 := strconv.Atoi(from)
			last, err2 := strconv.Atoi(to)
			if err1 != nil || err2 != nil {
				return s, usagef("in %q, %s is too large for a bug's number", s.text, part)
			}
			if first > last {
				return s, usagef("in %q, the range %s runs backwards; write %s-%s", s.text, part, to, from)
			}
			s.numbers = append(s.numbers, span{first, last})
		}
	}
	s.key = fold(name)
	// One dataset's name may go on from an earlier one's.
	for i := range slices.Backward(kinds) {
		if under(s.key, kinds[i].key()) {
			s.kind = &kinds[i]
			return s, nil
		}
	}
	isInstance := swebench.IsInstance(name)
	for i, k := range kinds {
		if k.isShort(s.key, isInstance) || k.isTable && isInstance {
			s.kind, s.key = &kinds[i], k.name+":"+s.key
			return s, nil
		}
	}
	return s, unknownName(s)
}

var nextWord = regexp.MustCompile(`^:[a-z]`)

// isShort reports whether a key names some of k's bugs without their dataset. In a name of an
// instance's form, a project that another word follows is only the owner of a repository.
func (k *kind) isShort(key string, isInstance bool) bool {
	first, _, _ := strings.Cut(key, ":")
	isNamed := func(project string) bool {
		isOwner := isInstance && nextWord.MatchString(strings.TrimPrefix(key, fold(project)))
		return under(key, fold(project)) && !isOwner
	}
	return k.short != nil && k.short.MatchString(first) || slices.ContainsFunc(k.projects, isNamed)
}

func unknownName(s selector) error {
	names := Datasets()
	for _, k := range kinds {
		names = append(names, k.projects...)
	}
	first, _, _ := strings.Cut(s.key, ":")
	if hint := text.Suggest(first, append(names, subfolders(".")...)); hint != "" {
		return usagef("%q is neither a folder nor a bug of a known dataset%s", s.text, hint)
	}
	return usagef("%q is neither a folder nor a bug of a known dataset (%s)", s.text, strings.Join(Datasets(), ", "))
}

func subfolders(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, e := range entries {
		if e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names
}

// parse tells a project from a dataset's bugs. A dataset's own name wins over a
// folder of that name, which is then written ./NAME; any other folder wins.
func parse(word, base string) (selector, error) {
	first, _, _ := strings.Cut(strings.ToLower(word), ":")
	if slices.Contains(Datasets(), first) {
		return parseName(word)
	}
	if path, ok := existing(word, base); ok {
		return selector{text: word, path: path}, nil
	}
	if strings.HasPrefix(strings.ToLower(word), projectPrefix) {
		return selector{text: word}, nil
	}
	s, err := parseName(word)
	if s.kind == nil && strings.ContainsRune(word, '/') {
		dir, name := filepath.Split(filepath.Clean(word))
		var near []string
		if nearest := text.Nearest(name, subfolders(absolute(dir))); nearest != "" {
			near = append(near, dir+nearest)
		}
		return s, usagef("there is no folder %s%s", word, text.Suggest(word, near))
	}
	return s, err
}

// existing finds a path that a list names beside that list, or else from the working directory.
func existing(path, base string) (string, bool) {
	candidates := []string{absolute(path)}
	if base != "" && !filepath.IsAbs(path) {
		candidates = slices.Insert(candidates, 0, filepath.Join(base, path))
	}
	for _, p := range candidates {
		if _, err := os.Stat(p); !errors.Is(err, fs.ErrNotExist) && path != "" {
			return p, true
		}
	}
	return candidates[0], false
}

// expand parses words, reading @FILE. open holds the lists being read, outermost first.
func expand(words []string, base string, open []string) ([]selector, error) {
	var all []selector
	for _, word := range words {
		if name, ok := strings.CutPrefix(word, "@"); ok {
			listed, err := readList(name, base, open)
			if err != nil {
				return nil, err
			}
			all = append(all, listed...)
			continue
		}
		for _, part := range splitNames(word, base) {
			s, err := parse(part, base)
			if err != nil {
				return nil, err
			}
			all = append(all, s.members()...)
		}
	}
	return all, nil
}

// members returns a selector for each bug in a folder of bug folders, and otherwise s itself.
func (s selector) members() []selector {
	var members []selector
	for _, folder := range project.Folders(s.path) {
		members = append(members, selector{text: filepath.Join(s.text, filepath.Base(folder)), path: folder})
	}
	if len(members) == 0 {
		return []selector{s}
	}
	return members
}

// splitNames cuts "tqdm:1,3,black:2" before each name.
func splitNames(word, base string) []string {
	if _, isPath := existing(word, base); isPath {
		return []string{word}
	}
	var parts []string
	start := 0
	for _, m := range nextName.FindAllStringIndex(word, -1) {
		parts = append(parts, word[start:m[0]])
		start = m[1] - 1
	}
	return append(parts, word[start:])
}

// maxSelectors bounds a list with the lists that it names.
const maxSelectors = 100_000

func readList(name, base string, open []string) ([]selector, error) {
	if name == "" {
		return nil, usagef("@ needs a file's name, as in @bugs.txt")
	}
	path, _ := existing(name, base)
	content, err := text.Read(path)
	if err != nil {
		return nil, usagef("read the list of bugs: %w", err)
	}
	identity, err := filepath.EvalSymlinks(path)
	if err != nil {
		identity = path // A pipe, as in @/dev/stdin, has no other name.
	}
	if slices.Contains(open, identity) {
		return nil, usagef("the list %s includes itself", name)
	}
	var all []selector
	for i, line := range strings.Split(content, "\n") {
		if line = strings.Trim(text.Uncomment(line), "\"',;\t \u00a0"); line == "" {
			continue
		}
		here := selector{place: fmt.Sprintf("%s:%d", name, i+1)}
		listed, err := expand([]string{line}, filepath.Dir(path), append(slices.Clip(open), identity))
		if err != nil {
			return nil, here.locate(err)
		}
		for _, s := range listed {
			if s.place == "" {
				s.place = here.place
			}
			all = append(all, s)
		}
		if len(all) > maxSelectors {
			return nil, usagef("the list %s has more than %d entries", name, maxSelectors)
		}
	}
	if len(all) == 0 && len(open) == 0 {
		return nil, usagef("the list %s names no bugs", name)
	}
	return all, nil
}
