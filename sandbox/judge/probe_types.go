package judge

// Coverage says which tests ran the lines that the trigger tests run.
type Coverage struct {
	// Failed and Passed count the tests that were observed.
	Failed int `json:"failed"`
	Passed int `json:"passed"`
	// Files holds, in order, the lines that some failing test ran.
	Files map[string][]CoveredLine `json:"files,omitempty"`
	// Note says why there are no lines, or why tests are missing from the counts.
	Note string `json:"note,omitempty"`
}

// CoveredLine counts the failing and the passing tests that ran a line.
type CoveredLine struct {
	Line   int `json:"line"`
	Failed int `json:"failed"`
	Passed int `json:"passed"`
	// Loading is set, in place of the counts, if it ran only while a module or class was loaded.
	Loading bool `json:"loading,omitempty"`
}

// Site is a function, or a block of code outside functions, to be watched.
type Site struct {
	File  string `json:"file"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	// Name is the function's own, or that of the class whose block this is.
	Name string `json:"name"`
}

// Evidence is what some sites did while one trigger test failed. Its text comes from
// untrusted code; it is bounded, on single lines and free of terminal escapes.
type Evidence struct {
	Test string `json:"test,omitempty"`
	// Sites has an entry for each site that was asked for, or none if nothing was observed.
	Sites []Activity `json:"sites,omitempty"`
	// Note says why there are no sites, or that the test did not come to its end.
	Note string `json:"note,omitempty"`
}

// Activity is what one site did.
type Activity struct {
	// Count is how often it was entered, and More says that counting stopped there.
	Count int  `json:"count"`
	More  bool `json:"more,omitempty"`
	// Calls are a few of those times, in order: the first, the last, and some that went other ways.
	Calls []Call `json:"calls,omitempty"`
}

// Call is one run of a site.
type Call struct {
	// Number counts from 1.
	Number    int        `json:"number"`
	Arguments []Variable `json:"arguments,omitempty"`
	Lines     []LineRun  `json:"lines,omitempty"`
	// End is "returned" or "raised", with the Value if there is one, or "" if no end was seen.
	End   string `json:"end,omitempty"`
	Value string `json:"value,omitempty"`
}

// LineRun is a line that ran, and the variables that it changed. Line 0 stands for
// lines that are not listed, since they were too many.
type LineRun struct {
	Line    int        `json:"line"`
	Changed []Variable `json:"changed,omitempty"`
}

// Variable is a name with a short rendering of its value.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}
