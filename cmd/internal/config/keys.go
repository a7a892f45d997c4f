package config

// Incidental lists the settings that change no result of a bug and a model: those that a
// resumed run may be given anew, those that only choose the bugs and models, and the seed.
func Incidental() []string {
	keys := []string{"model", "seed", "strategy"}
	for _, o := range new(Settings).options() {
		if o.is(free) || o.group&(Filters|Shards) != 0 {
			keys = append(keys, o.key)
		}
	}
	return keys
}

// Key describes a setting for the manual.
type Key struct {
	Name, Help string
	// Flag is "" for a setting that has none. Variable is its name in other tools, if any.
	Flag, Variable string
	// Harmless is set if a file in a bug's tree may give it, and Free if --resume may.
	Harmless, Free bool
}

// Keys lists every setting.
func Keys() []Key {
	var keys []Key
	for _, o := range new(Settings).options() {
		k := Key{Name: o.key, Help: o.help, Variable: o.variable, Harmless: o.is(harmless), Free: o.is(free)}
		if !o.is(flagless) {
			k.Flag = flagName(o.key)
		}
		keys = append(keys, k)
	}
	return keys
}
