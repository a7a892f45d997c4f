package agents

import "regexp"

// noise is what differs between two runs of the same failing test.
var noise = []struct {
	pattern *regexp.Regexp
	with    string
}{
	// Object addresses and identities.
	{regexp.MustCompile(`\bat 0x[0-9a-fA-F]{6,16}\b`), "at 0x..."},
	{regexp.MustCompile(`\b0x0*(?:7[0-9a-f]|5[56]|ff|aa)[0-9a-f]{8,10}\b`), "0x..."},
	{regexp.MustCompile(`(\.\.\.)(?:[0x]?[0-9a-f]{4,12}|x[0-9a-f]{12})>`), "$1>"},
	{regexp.MustCompile(`\bid='\d{8,}'`), "id='...'"},
	{regexp.MustCompile(`(\b(?:started|stopped)(?: daemon)?) \d{12,}`), "$1 ..."},
	{regexp.MustCompile(`([A-Z][\w$]*;?|\[[A-Z]|0x\.\.\.)@[0-9a-f]{5,8}\b`), "$1@..."},
	{regexp.MustCompile(`\$\$Lambda(?:\$\d+)?/(?:0x[0-9a-f]+|\d+)(?:@[0-9a-f]+)?`), "$$$$Lambda"},
	// Temporary folders and random identifiers.
	{regexp.MustCompile(`/pytest-of-[^/\s]+/pytest-\d+`), "/pytest"},
	{regexp.MustCompile(`\b[0-9a-f]{8}-[0-9a-f]{4}-[14][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}\b`), "<uuid>"},
	// Ports that the system chose, and process IDs.
	{regexp.MustCompile(`((?:127\.0\.0\.1|localhost)(?::|', port=|', ))[3-6]\d{4}\b`), "$1<port>"},
	{regexp.MustCompile(`(?i)(\bpid[ =:]+)\d+`), "$1<pid>"},
	// Timings.
	{regexp.MustCompile(`(?i)(\b(?:in|took|after|elapsed:?|time:) +)\d+\.\d+ ?(?:ms|s|sec|seconds)\b`), "$1<time>"},
	{regexp.MustCompile(`(?i)(\b(?:took|elapsed:?) +)\d+ ?ms\b`), "$1<time>"},
}

// tempPath matches a path in the temporary folder, and tempName the part of it that
// Python's or Java's library drew at random.
var (
	tempPath = regexp.MustCompile(`/tmp/[\w./-]+`)
	tempName = regexp.MustCompile(`tmp[a-z0-9_]{8}|\d{6,}`)
)

// Scrub takes addresses, temporary names, ports and timings out of a test's output,
// so that a prompt that quotes it is the same in every run.
func Scrub(text string) string {
	for _, n := range noise {
		text = n.pattern.ReplaceAllString(text, n.with)
	}
	return tempPath.ReplaceAllStringFunc(text, func(path string) string { return tempName.ReplaceAllString(path, "...") })
}
