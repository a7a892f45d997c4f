package judge

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// What stands in evidence for a value that would be another in the next run.
const varies, thePresent = "<varies>", "<now>"

// steady returns what two runs of a site agree on.
func steady(a, b Activity) Activity {
	n := min(len(a.Calls), len(b.Calls))
	out := Activity{Count: n, More: a.More || b.More || a.Count != b.Count}
	for i := range n {
		out.Calls = append(out.Calls, steadyCall(a.Calls[i], b.Calls[i]))
	}
	return out
}

// steadyCall follows two runs of a call for as long as they take the same way.
func steadyCall(a, b Call) Call {
	out := Call{Number: a.Number, Arguments: steadyVariables(a.Arguments, b.Arguments)}
	for i := range min(len(a.Lines), len(b.Lines)) {
		if a.Lines[i].Line != b.Lines[i].Line {
			break
		}
		out.Lines = append(out.Lines, LineRun{a.Lines[i].Line, steadyVariables(a.Lines[i].Changed, b.Lines[i].Changed)})
	}
	if len(out.Lines) < max(len(a.Lines), len(b.Lines)) {
		out.Lines = append(out.Lines, LineRun{})
	}
	if a.End == b.End {
		out.End, out.Value = a.End, steadyValue(a.Value, b.Value)
	}
	return out
}

func steadyVariables(a, b []Variable) []Variable {
	var out []Variable
	for _, v := range a {
		if i := indexOf(b, v.Name); i >= 0 {
			out = append(out, Variable{v.Name, steadyValue(v.Value, b[i].Value)})
		} else {
			out = append(out, Variable{v.Name, varies})
		}
	}
	for _, v := range b {
		if indexOf(a, v.Name) < 0 {
			out = append(out, Variable{v.Name, varies})
		}
	}
	return out
}

// moment matches a date with its time, as Python's repr or ISO 8601 has it.
const moment = `datetime\.date(?:time)?\(\d+(?:, \d+)*\)?|\d{4}-\d\d-\d\d(?:[T ][\d:.]+)?`

// token matches what varies as a whole: two runs share the first digits of a time.
var token = regexp.MustCompile(moment + `|-?[\d.]+[eE][-+]\d+|-?[\w.]+|(?s:.)`)

func steadyValue(a, b string) string {
	if a == b {
		return a
	}
	first, second := token.FindAllString(a, -1), token.FindAllString(b, -1)
	// Where a long value is cut depends on the length of the parts that vary.
	if len(first) != len(second) || len(a) > 150 && strings.HasSuffix(a, "...") {
		same := 0
		for same < min(len(first), len(second)) && first[same] == second[same] {
			same++
		}
		return strings.Join(first[:same], "") + varies
	}
	for i := range first {
		if first[i] != second[i] {
			first[i] = varies
		}
	}
	return strings.Join(first, "")
}

// present masks the clock's readings, which two runs in one second or on one day would share.
type present struct {
	seconds float64
	// days holds yesterday, today and tomorrow, in each way that moment matches.
	days []string
}

func newPresent(now time.Time) present {
	p := present{seconds: float64(now.Unix())}
	for offset := -1; offset <= 1; offset++ {
		day := now.UTC().AddDate(0, 0, offset)
		numbers := fmt.Sprintf("(%d, %d, %d", day.Year(), day.Month(), day.Day())
		p.days = append(p.days, day.Format(time.DateOnly), numbers+",", numbers+")")
	}
	return p
}

var reading = regexp.MustCompile(moment + `|[\d.]{10,}`)

func (p present) mask(value string) string {
	return reading.ReplaceAllStringFunc(value, func(text string) string {
		for _, day := range p.days {
			if strings.Contains(text, day) {
				return thePresent
			}
		}
		n, err := strconv.ParseFloat(text, 64)
		for _, unit := range []float64{1, 1e3, 1e6, 1e9} {
			if err == nil && math.Abs(n/unit-p.seconds) < 24*60*60 {
				return thePresent
			}
		}
		return text
	})
}
