package report

// kind starts each line of `report --json`.
type kind struct {
	Kind string `json:"kind"`
}

// Lines returns the objects that `report --json` prints.
func (f *Findings) Lines() []any {
	var lines []any
	for _, v := range f.Runs {
		lines = append(lines, struct {
			kind
			Figures
		}{kind{"run"}, v})
	}
	type comparisonLine struct {
		kind
		Comparison
	}
	for _, v := range f.Comparisons {
		lines = append(lines, comparisonLine{kind{"comparison"}, v})
	}
	for _, v := range f.Alone {
		lines = append(lines, struct {
			kind
			Alone
		}{kind{"alone"}, v})
	}
	for _, v := range f.Seeds {
		lines = append(lines, struct {
			kind
			Seeds
		}{kind{"seeds"}, v})
	}
	for _, v := range f.Rankers {
		lines = append(lines, struct {
			kind
			RankerFigures
		}{kind{"ranker"}, v})
	}
	for _, v := range f.RankerComparisons {
		lines = append(lines, comparisonLine{kind{"ranker_comparison"}, v})
	}
	for _, v := range f.Warnings {
		lines = append(lines, struct {
			kind
			Warning
		}{kind{"warning"}, v})
	}
	for _, v := range f.Problems {
		lines = append(lines, struct {
			kind
			Problem
		}{kind{"problem"}, v})
	}
	return lines
}
