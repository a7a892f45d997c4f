package images

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"drydock/internal/clean"
	"drydock/internal/store"
	"drydock/sandbox/docker"
)

const (
	// maxLogSection bounds what one step can write to a log.
	maxLogSection = 32 << 20
	tailBytes     = 16 << 10
	tailLines     = 6
)

// buildLog is the path of the file that keeps the output of one bug's builds.
type buildLog string

// logSection appends one step's output to a log, and remembers its end.
type logSection struct {
	*os.File
	step    string
	written int
	tail    string
}

func (l buildLog) section(step string) (*logSection, error) {
	if err := os.MkdirAll(filepath.Dir(string(l)), 0o755); err != nil {
		return nil, store.Explain(err)
	}
	file, err := os.OpenFile(string(l), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, store.Explain(err)
	}
	fmt.Fprintf(file, "\n== %s, %s\n", step, time.Now().Format(time.RFC3339))
	return &logSection{File: file, step: step}, nil
}

// credentials matches the user and password in a proxy's or an index's URL.
var credentials = regexp.MustCompile(`://[^/@\s]+@`)

func (s *logSection) Write(p []byte) (int, error) { return s.WriteString(string(p)) }

func (s *logSection) WriteString(raw string) (int, error) {
	text := credentials.ReplaceAllString(clean.Text(raw), "://")
	s.tail += text
	s.tail = s.tail[max(len(s.tail)-tailBytes, 0):]
	if s.written += len(text); s.written > maxLogSection {
		return len(raw), nil
	}
	_, err := s.File.WriteString(text)
	return len(raw), store.Explain(err)
}

// engineChatter matches the builder's own lines, which say nothing of a failure's cause.
var engineChatter = regexp.MustCompile(`^[\s.]*$|^Step \d+/\d+ :|^ ---> |^Removing intermediate container`)

// explain adds the step's last words and the log's path to its error.
func (s *logSection) explain(err error) error {
	if !errors.As(err, new(*docker.StepError)) {
		return fmt.Errorf("build %s: %w", s.step, err)
	}
	if strings.Contains(s.tail, "No space left on device") {
		return fmt.Errorf("build %s: %w; free some space for the engine and try again", s.step, store.ErrDiskFull)
	}
	lines := slices.DeleteFunc(strings.Split(s.tail, "\n"), engineChatter.MatchString)
	words := clean.Line(strings.Join(lines[max(len(lines)-tailLines, 0):], " | "), 900)
	return &buildError{fmt.Sprintf("cannot build %s: %s (the log is %s)%s", s.step, words, s.Name(), advice(words)), err}
}

// testLacksName matches javac's error for a name that a test uses and nothing defines.
var testLacksName = regexp.MustCompile(`/tests?/\S+\.java:\S* (error: )?(cannot find symbol|package \S+ does not exist)`)

// advice returns the next step for a failure whose cause is known, as a further sentence.
func advice(lastWords string) string {
	if !testLacksName.MatchString(lastWords) {
		return ""
	}
	return ". A test uses a name that the source does not have yet, and Java tests must compile without the fix: " +
		"declare the new class or method, with a body that throws, and try again"
}

// buildError is a failure of the bug's own build steps, which another runtime may not have.
type buildError struct {
	message string
	cause   error
}

func (e *buildError) Error() string { return e.message }
func (e *buildError) Unwrap() error { return e.cause }
