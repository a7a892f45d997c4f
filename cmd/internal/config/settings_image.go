package config

// ImageSettings say which images are used and kept.
type ImageSettings struct {
	Lock       string `json:"lock"`
	Bundle     string `json:"bundle"`
	AptSources string `json:"apt_sources"`
	MaxDisk    int64  `json:"max_disk"`
}

func (s *Settings) imageOptions() []option {
	return []option{
		{"bundle", Paths, free, "", "take bugs and their images from the bundle at `PATH`, with no dataset and no import", folder(&s.Bundle)},
		// A resumed run holds each bug to its image in any case.
		{"lock", Build, free, "", "use exactly the images in the lock `FILE`, or refuse", folder(&s.Lock)},
		{"apt_sources", Build, free, "", "rebuild locked images from the apt sources in `FILE`, such as a dated archive's", folder(&s.AptSources)},
		{"max_disk", Build, free, "", "keep Drydock's images within `SIZE`, such as 20g, by removing those unused longest", size(&s.MaxDisk, 1<<20)},
	}
}
