package relrepair

import (
	"drydock/agents/prompt"
	"drydock/internal/retrieve"
)

// Options are the method's numbers. The JSON keys are those of the settings, which
// docs/relrepair.md describes.
type Options struct {
	Prompts prompt.Overrides `json:"prompts"`

	BasePatches int `json:"base_patches"`

	SigRounds           int      `json:"sig_rounds"`
	SigPatches          int      `json:"sig_patches"`
	SigTop              int      `json:"sig_top"`
	SigPools            []string `json:"sig_pools"`
	SigCauses           int      `json:"sig_causes"`
	SigNames            int      `json:"sig_names"`
	SigQueryTemperature float64  `json:"sig_query_temperature"`

	SnipSameFile   int     `json:"snip_same_file"`
	SnipOtherFiles int     `json:"snip_other_files"`
	SnipPatches    int     `json:"snip_patches"`
	SnipFiles      int     `json:"snip_files"`
	SnipFileChoice string  `json:"snip_file_choice"`
	SnipWeight     float64 `json:"snip_weight"`
	SnipPasses     int     `json:"snip_passes"`
	SnipRate       float64 `json:"snip_rate"`
	SnipTarget     float64 `json:"snip_target"`
}

// Defaults returns budgets that suit a local model: 1 + 3 + 10 patches.
func Defaults() Options {
	return Options{
		BasePatches: 1,
		SigRounds:   3, SigPatches: 1, SigTop: 25, SigPools: []string{retrieve.File, retrieve.Variable},
		SigCauses: 2, SigNames: 5, SigQueryTemperature: 0.7,
		SnipSameFile: 5, SnipOtherFiles: 5, SnipPatches: 1, SnipFiles: 5, SnipFileChoice: retrieve.ByWords,
		SnipWeight: 0.5, SnipPasses: 7, SnipRate: 0.01, SnipTarget: 0.9,
	}
}

// Paper returns the published budgets: 1 + 20 + 300 patches.
func Paper() Options {
	o := Defaults()
	o.SigRounds, o.SnipSameFile, o.SnipOtherFiles, o.SnipPatches = 20, 15, 15, 10
	return o
}

func (o Options) sigAttempts() int { return o.SigRounds * o.SigPatches }

func (o Options) snipAttempts() int { return (o.SnipSameFile + o.SnipOtherFiles) * o.SnipPatches }
