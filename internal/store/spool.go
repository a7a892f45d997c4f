package store

import "os"

// Spool returns a new file in dir that has no name, and so cannot be left behind.
func Spool(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, Explain(err)
	}
	file, err := os.CreateTemp(dir, TempPrefix+"spool-*")
	if err != nil {
		return nil, Explain(err)
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// CheckWritable creates dir if need be, and returns an error if no file can be made in it.
func CheckWritable(dir string) error {
	file, err := Spool(dir)
	if err != nil {
		return err
	}
	return file.Close()
}
